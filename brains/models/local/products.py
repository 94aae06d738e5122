"""Products of float inputs and eight-bit weights, computed by ONNX Runtime.

With one scale for a whole batch, the few huge activations of a language model would round all others to
zero. So each token has its own scale, and inputs and weights are first turned by the same Hadamard
rotation, which spreads an outlier and leaves their product as it was.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import onnx
import onnxruntime
import torch

BLOCK = 64  # The rotation's size. A matrix's width must be a multiple of it.
_ROTATION = reduce(torch.kron, [torch.tensor([[1.0, 1.0], [1.0, -1.0]])] * 6) / BLOCK**0.5
_ROWS = 64  # Slices that fit the CPU's cache convert several times faster than a whole matrix.

_GRAPH = """
<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
products (float[tokens, width] inputs, int64[matrices] shares) => (float[tokens, 1] peaks, {outputs})
<int64[2] in_blocks = {{-1, {block}}}, int64[1] across = {{1}}, float least = {{1e-12}},
 float step = {{{step}}}, uint8 zero = {{128}}>
{{
    blocks = Reshape(inputs, in_blocks)
    rotated_blocks = MatMul(blocks, rotation)
    shape = Shape(inputs)
    rotated = Reshape(rotated_blocks, shape)
    sizes = Abs(rotated)
    largest = ReduceMax(sizes, across)
    peaks = Max(largest, least)
    scaled = Div(rotated, peaks)
    rounded = QuantizeLinear(scaled, step, zero)
    {parts} = Split(rounded, shares)
    {products}
}}
"""
_PRODUCT = "product{0} = com.microsoft.MatMulIntegerToFloat(part{0}, weights{0}, step, scales{0}, zero)"


Rounded = dict[str, torch.Tensor]  # Each matrix's whole numbers and scales, by their names in the graph.


def round_matrices(matrices: Sequence[torch.Tensor], levels: int) -> Rounded:
    """Matrices of one width, as whole numbers from `-levels` to `levels`."""
    rounded: Rounded = {}
    for number, matrix in enumerate(matrices):
        rounded[f"weights{number}"], rounded[f"scales{number}"] = _round(matrix, levels)
    return rounded


def safe_levels() -> int:
    """The largest weight for this CPU. One with AVX2 and no VNNI overflows as it sums pairs of products."""
    worst = _ROTATION.sum(0).repeat(BLOCK, 1)  # Rotated, this is all ones.
    product = Products(round_matrices([worst], 127), threads=1).multiply(0, worst)
    return 127 if (product.round() == BLOCK).all() else 63


class Products:
    """Rounded matrices, any one of which can multiply an input.

    They share a session, because each session has threads of its own and a model has hundreds of matrices.
    A run gives all of the input's rows to one matrix, and none to the others.
    """

    def __init__(self, rounded: Rounded, threads: int) -> None:
        self._count = len(rounded) // 2
        self._session = _session(_graph(self._count), rounded | {"rotation": _ROTATION}, threads)

    def multiply(self, number: int, inputs: torch.Tensor) -> torch.Tensor:
        """`inputs @ matrices[number].T`, nearly."""
        rows = inputs.numpy().reshape(-1, inputs.shape[-1])
        shares = np.zeros(self._count, np.int64)
        shares[number] = len(rows)
        product, peaks = self._session.run([f"product{number}", "peaks"], {"inputs": rows, "shares": shares})
        product *= peaks
        return torch.from_numpy(product.reshape(*inputs.shape[:-1], product.shape[1]))


def _round(matrix: torch.Tensor, levels: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The matrix rotated, rounded and transposed, and each row's scale."""
    weights = torch.empty(matrix.shape[::-1], dtype=torch.int8)
    scales = torch.empty(len(matrix))
    for start in range(0, len(matrix), _ROWS):
        rows = slice(start, start + _ROWS)
        blocks = matrix[rows].float().reshape(-1, matrix.shape[1] // BLOCK, BLOCK).permute(1, 2, 0)
        rotated = _ROTATION.expand(len(blocks), -1, -1).bmm(blocks).flatten(0, 1)
        scales[rows] = rotated.abs().amax(0).clamp_(min=1e-12) / levels
        weights[:, rows] = rotated.div_(scales[rows]).round_()
    return weights, scales


def _graph(count: int) -> onnx.ModelProto:
    text = _GRAPH.format(
        block=BLOCK,
        step=1 / 127,
        parts=", ".join(f"part{number}" for number in range(count)),
        products="\n".join(map(_PRODUCT.format, range(count))),
        outputs=", ".join(f"float[?, ?] product{number}" for number in range(count)),
    )
    return onnx.parser.parse_model(text)


def _session(
    model: onnx.ModelProto, constants: dict[str, torch.Tensor], threads: int
) -> onnxruntime.InferenceSession:
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(tensor.numpy()) for tensor in constants.values()]
    for name, value in zip(constants, values, strict=True):  # Only declared: the file format would copy them.
        declared = model.graph.initializer.add(name=name, dims=value.shape(), data_type=value.element_type())
        declared.data_location = onnx.TensorProto.EXTERNAL
        declared.external_data.add(key="location", value="memory")
    options = onnxruntime.SessionOptions()
    options.add_external_initializers(list(constants), values)
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = False  # It would plan anew for each number of tokens.
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Torch needs the cores next.
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
