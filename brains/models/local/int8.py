"""Eight-bit linear layers, which make a model several times faster on a CPU."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import torch

from brains.models.local.products import BLOCK, Products, Rounded, round_matrices, safe_levels
from brains.models.local.weight_cache import WeightCache
from ltm import heap

_FORMAT = 1  # Raise it with any change to how weights are rounded, so that cached ones are made again.
_GROUP = 16  # Layers that share a session. Larger groups need fewer threads, and more memory to convert.
_AT_ONCE = 4  # Groups converted at a time.


def quantise(model: torch.nn.Module, folder: Path) -> None:
    """Replace the linear layers of the model that was loaded from this folder, and compute in float32."""
    groups = _groups(model)
    rounded = _round(model, folder, groups)
    replacements = [[_replace(model, name) for name in names] for names in groups]
    _spare_embeddings(model)
    model.float()
    # Only now, when the original weights are let go, so that the two are not in memory at once.
    for layers in replacements:
        products = Products(rounded.pop(0), torch.get_num_threads())
        for number, layer in enumerate(layers):
            layer.multiply = partial(products.multiply, number)
        heap.trim()  # A session copies its weights before it packs them.


class _Linear(torch.nn.Module):
    multiply: partial[torch.Tensor]

    def __init__(self, bias: torch.Tensor | None) -> None:
        super().__init__()
        self.bias = bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        outputs = self.multiply(inputs)
        return outputs if self.bias is None else outputs + self.bias


def _groups(model: torch.nn.Module) -> list[list[str]]:
    """The names of the linear layers that can be converted, in groups of one width."""
    by_width = defaultdict[int, list[str]](list)
    for name, layer in model.named_modules():
        if type(layer) is torch.nn.Linear and layer.in_features % BLOCK == 0:
            by_width[layer.in_features].append(name)
    return [names[at : at + _GROUP] for names in by_width.values() for at in range(0, len(names), _GROUP)]


def _round(model: Any, folder: Path, groups: list[list[str]]) -> list[Rounded]:
    """Each group's rounded weights, from the cache if it has them."""
    levels, threads = safe_levels(), torch.get_num_threads()
    cache = WeightCache(folder, recipe=[_FORMAT, levels, groups])

    def fetch(number: int) -> Rounded:
        matrices = [model.get_submodule(name).weight for name in groups[number]]
        return cache.get(number, partial(round_matrices, matrices, levels))

    torch.set_num_threads(1)  # Each core takes whole groups.
    with ThreadPoolExecutor(min(threads, _AT_ONCE)) as pool:
        rounded = list(pool.map(fetch, range(len(groups))))
    torch.set_num_threads(threads)
    return rounded


def _replace(model: Any, name: str) -> _Linear:
    layer = _Linear(model.get_submodule(name).bias)
    model.set_submodule(name, layer)
    return layer


def _spare_embeddings(model: torch.nn.Module) -> None:
    """Keep the tables as they are stored, usually at half the size, and widen the rows that are looked up."""
    for layer in model.modules():
        if type(layer) is torch.nn.Embedding:
            table = layer.weight.detach().clone()  # A copy, so that the model's file can be closed.
            del layer.weight
            layer.weight = table  # No longer a parameter, so `float` passes it over.
            layer.register_forward_hook(lambda _layer, _tokens, rows: rows.float())
