"""Eight-bit linear layers, which make a model several times faster on an x86 CPU.

Torch's own dynamic quantisation has one scale for a whole batch, and the few huge activations of a
language model then round all others to zero. Here each token has its own scale, and inputs and weights
are first turned by the same Hadamard rotation, which spreads an outlier and leaves their product as it was.
"""

import warnings

import torch

_BLOCK = 64
_LEVELS = 127
_KERNEL = "linear_with_input_q_dq_qweight_dq_output_fp32"


def available() -> bool:
    return "fbgemm" in torch.backends.quantized.supported_engines and hasattr(torch.ops.quantized, _KERNEL)


def quantise(model: torch.nn.Module) -> None:
    """Replace the model's linear layers, one at a time to spare memory, and make the rest float32."""
    rotation = _hadamard(_BLOCK)
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if type(child) is torch.nn.Linear and child.in_features % _BLOCK == 0:
                setattr(parent, name, _Linear(child, rotation))
                del child.weight
    model.float()


class _Linear(torch.nn.Module):
    def __init__(self, linear: torch.nn.Linear, rotation: torch.Tensor) -> None:
        super().__init__()
        self.rotation = rotation
        self.bias = linear.bias
        # Slices that fit the CPU's cache convert several times faster than the whole matrix.
        slices = [_round(self._rotate(rows.float())) for rows in linear.weight.detach().split(128)]
        weights, scales = (torch.cat(parts) for parts in zip(*slices, strict=True))
        with warnings.catch_warnings(action="ignore"):  # Deprecated, with no successor as fast on AVX2.
            zeros = torch.zeros(len(scales), dtype=torch.long)
            quantised = torch._make_per_channel_quantized_tensor(weights, scales.double(), zeros, 0)
            self.packed = torch.ops.quantized.linear_prepack(quantised, None)
        self.kernel = getattr(torch.ops.quantized, _KERNEL)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rotated = self._rotate(inputs)
        peaks = _peaks(rotated)
        outputs: torch.Tensor = self.kernel(rotated.div_(peaks), 1 / _LEVELS, _LEVELS + 1, self.packed)
        outputs.mul_(peaks)
        return outputs if self.bias is None else outputs + self.bias

    def _rotate(self, rows: torch.Tensor) -> torch.Tensor:
        return (rows.reshape(-1, _BLOCK) @ self.rotation).view(rows.shape)


def _peaks(rows: torch.Tensor) -> torch.Tensor:
    return rows.abs().amax(-1, keepdim=True).clamp_(min=1e-12)


def _round(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    scales = _peaks(rows) / 63  # Seven bits: with eight, AVX2 overflows as it sums pairs of products.
    return rows.div_(scales).round_().to(torch.int8), scales.flatten()


def _hadamard(size: int) -> torch.Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix) / 2**0.5
    return matrix
