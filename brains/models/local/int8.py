"""Eight-bit linear layers, which make a model several times faster on an x86 CPU.

Torch's own dynamic quantisation has one scale for a whole batch, and the few huge activations of a
language model then round all others to zero. Here each token has its own scale, and inputs and weights
are first turned by the same Hadamard rotation, which spreads an outlier and leaves their product as it was.
"""

import warnings
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch

_BLOCK = 64
_ROWS = 32  # Slices that fit the CPU's cache convert several times faster than a whole matrix.
_LEVELS = 127
_WEIGHT_LEVELS = 63  # Seven bits: with eight, AVX2 overflows as it sums pairs of products.
_KERNEL = "linear_with_input_q_dq_qweight_dq_output_fp32"


def available() -> bool:
    return "fbgemm" in torch.backends.quantized.supported_engines and hasattr(torch.ops.quantized, _KERNEL)


def quantise(model: torch.nn.Module) -> None:
    """Replace the model's linear layers, and make the rest float32."""
    rotation = _hadamard(_BLOCK)

    def replace(name: str) -> None:
        model.set_submodule(name, _Linear(model.get_submodule(name), rotation))

    names = [
        name
        for name, layer in model.named_modules()
        if type(layer) is torch.nn.Linear and layer.in_features % _BLOCK == 0
    ]
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # Packing a layer uses one core, so each core takes whole layers.
    # Quantised tensors are deprecated, with no successor that is as fast on AVX2.
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(threads) as pool:
        list(pool.map(replace, names))
    torch.set_num_threads(threads)
    model.float()


class _Linear(torch.nn.Module):
    def __init__(self, linear: Any, rotation: torch.Tensor) -> None:
        super().__init__()
        self.rotation = rotation
        self.bias = linear.bias
        weights = torch.empty(linear.weight.shape, dtype=torch.int8)
        scales = torch.empty(len(weights), 1)
        for start in range(0, len(weights), _ROWS):
            rows = slice(start, start + _ROWS)
            rotated = self._rotate(linear.weight.detach()[rows].float())
            scales[rows] = _peaks(rotated) / _WEIGHT_LEVELS
            weights[rows] = rotated.div_(scales[rows]).round_()
        zeros = torch.zeros(len(weights), dtype=torch.long)
        quantised = torch._make_per_channel_quantized_tensor(weights, scales.flatten().double(), zeros, 0)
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


def _hadamard(size: int) -> torch.Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix) / 2**0.5
    return matrix
