"""The memories and queries that every contestant gets, and their vectors."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
OWNERS = 100
SENTENCE_END = re.compile(r"(?<=[.!?]) ")


class Note(NamedTuple):
    number: int
    text: str

    @property
    def owner(self) -> str:
        return owner(self.number)


def owner(number: int) -> str:
    """Each owner has 1% of the notes."""
    return f"Owner{number % OWNERS}"


class Data:
    """A note is a real sentence and one of those that follow it. Its vector is the mean of their two.

    This is also the look-up embedder. It knows the notes and the queries, and raises for any other text.
    """

    name = MODEL
    dimension = 384

    def __init__(self, folder: Path) -> None:
        texts = json.loads((folder / "texts.json").read_text(encoding="utf-8"))
        self.sentences: list[str] = texts["sentences"]
        self.queries: list[str] = texts["queries"]
        self._vectors: Floats = np.load(folder / "vectors.npy")
        self._rows = {text: row for row, text in enumerate(self.sentences + self.queries)}

    def notes(self, start: int, stop: int) -> list[Note]:
        firsts, seconds = self._pairs(np.arange(start, stop))
        return [
            Note(number, f"{self.sentences[first]} {self.sentences[second]}")
            for number, first, second in zip(range(start, stop), firsts, seconds, strict=True)
        ]

    def batches(self, start: int, stop: int, size: int) -> Iterator[list[Note]]:
        return (self.notes(at, min(at + size, stop)) for at in range(start, stop, size))

    def encode(self, texts: Sequence[str]) -> Floats:
        parts = [SENTENCE_END.split(text) for text in texts]
        sums = self._vectors[[self._rows[part[0]] for part in parts]]
        sums += self._vectors[[self._rows[part[-1]] for part in parts]]
        vectors: Floats = sums / np.sqrt(np.einsum("nd,nd->n", sums, sums))[:, None]
        return vectors

    def cosines(self, queries: Sequence[str], count: int) -> Iterator[Floats]:
        """For each query, its exact cosine with each of the first `count` notes."""
        firsts, seconds = self._pairs(np.arange(count))
        lengths = np.concatenate(
            [
                np.linalg.norm(self._vectors[firsts[rows]] + self._vectors[seconds[rows]], axis=1)
                for rows in np.array_split(np.arange(count), count // 10_000 + 1)
            ]
        )
        for products in self.encode(queries) @ self._vectors.T:
            yield (products[firsts] + products[seconds]) / lengths

    def _pairs(self, numbers: Ints) -> tuple[Ints, Ints]:
        laps, places = np.divmod(numbers, len(self.sentences))
        firsts = self._shuffled[places]
        return firsts, (firsts + laps + 1) % len(self.sentences)

    @cached_property
    def _shuffled(self) -> Ints:
        """Neither the order of arrival nor the owner says what a note is about."""
        return np.random.RandomState(0).permutation(len(self.sentences))
