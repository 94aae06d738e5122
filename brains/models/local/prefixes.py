"""What the model has already read, kept so that a prompt costs only its new tokens."""

import copy
from dataclasses import dataclass
from typing import Any

from transformers import DynamicCache, DynamicLayer

_KEPT = 6
_KEPT_TOKENS = 6000


@dataclass(eq=False)
class CachedPrefix:
    """Some tokens, and the model's keys and values for them."""

    tokens: list[int]
    cache: Any

    def rewind(self, length: int) -> None:
        if length < len(self.tokens):
            self.cache.crop(length - len(self.tokens))
            del self.tokens[length:]

    def fork(self) -> "CachedPrefix":
        # Layers replace their tensors and never write into them, so the tensors can be shared.
        cache = copy.copy(self.cache)
        cache.layers = [copy.copy(layer) for layer in cache.layers]
        return CachedPrefix(list(self.tokens), cache)


class Prefixes:
    """The latest few readings. Nothing is kept for models with sliding or recurrent layers."""

    def __init__(self, config: Any) -> None:
        self._config = config
        self._kept: list[CachedPrefix] = []
        self.rewindable = all(type(layer) is DynamicLayer for layer in DynamicCache(config=config).layers)

    def take(self, prompt: list[int]) -> CachedPrefix:
        """The longest known start of the prompt, short of its last token."""
        if not self._kept:
            return CachedPrefix([], DynamicCache(config=self._config))
        best = max(self._kept, key=lambda reading: _shared(reading.tokens, prompt))
        shared = _shared(best.tokens, prompt[:-1])
        if shared > len(best.tokens) * 0.6:
            self._kept.remove(best)
        else:
            best = best.fork()  # Another kind of prompt, which will be back for the rest.
        best.rewind(shared)
        return best

    def keep(self, reading: CachedPrefix) -> None:
        if self.rewindable and reading.tokens:
            self._kept = [*self._kept, reading][-_KEPT:]
            while len(self._kept) > 1 and sum(len(kept.tokens) for kept in self._kept) > _KEPT_TOKENS:
                del self._kept[0]


def _shared(one: list[int], other: list[int]) -> int:
    differences = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))
