"""One corpus in memory, as arrays with a row for each passage, so that a filter costs no SQL."""

from typing import Self

import numpy as np

from ltm.db.database import Transaction
from ltm.search import bulk
from ltm.search.embedders import Floats
from ltm.search.index import Ints
from ltm.search.passages import Cursor
from ltm.search.sources import Corpus
from ltm.search.sqlite import chunks
from ltm.search.sqlite.ann import AnnIndex
from ltm.search.sqlite.column import GrowingArray
from ltm.timeline.blocks import END

EXACT = 5000
"""Up to this many vectors are all compared with the query."""

_PAGE = 8192
_REPLACED = (
    "CASE WHEN v.version = 1 THEN 0 ELSE coalesce("
    "(SELECT o.id FROM versions o WHERE o.memory = v.memory AND o.version = v.version - 1), 0) END"
)
_ROWS = {
    "memory": (
        ["p.id", "p.item", "p.size", "v.memory", "v.committed_at", _REPLACED],
        "memory_passages p JOIN versions v ON v.id = p.item",
    ),
    "turn": (
        ["p.id", "p.item", "p.size * (b.id IS NOT NULL)", "0", "coalesce(b.committed_at, 0)", "0"],
        "turn_passages p LEFT JOIN blocks b ON b.id = p.item",
    ),
}


class Mirror:
    """Row n is passage n + 1. A version is the latest from `since` until `until`."""

    def __init__(self, corpus: Corpus, epoch: str) -> None:
        self.corpus = corpus
        self.epoch = epoch
        self.items, self.sizes, self.memories, self.since, self.until = (
            GrowingArray("<i8") for _ in range(5)
        )
        self.ann = AnnIndex()
        self._vectors = GrowingArray("<i2")
        self._dimension = GrowingArray("<i8")

    def __len__(self) -> int:
        return len(self.items)

    @classmethod
    def from_parts(cls, corpus: Corpus, epoch: str, parts: list[bytearray]) -> Self:
        mirror = cls(corpus, epoch)
        for column, part in zip(mirror._columns(), parts[:-1], strict=True):
            column.data = part
        mirror.ann = AnnIndex(parts[-1])
        return mirror

    def parts(self) -> list[bytes | bytearray]:
        return [*(column.data for column in self._columns()), self.ann.to_bytes()]

    @property
    def dimension(self) -> int:
        return int(self._dimension.values[0]) if len(self._dimension) else 0

    @property
    def embedded(self) -> int:
        return len(self._vectors) // (self.dimension or 1)

    def vectors(self, rows: Ints | slice) -> Floats:
        vectors = self._vectors.values.reshape(-1, self.dimension)[rows].astype(np.float32)
        vectors *= np.float32(1 / chunks.SCALE)
        return vectors

    def cosines(self, rows: Ints, vector: Floats) -> Floats:
        """Times `chunks.SCALE`. Taken a few rows at a time, which stay in the processor's cache."""
        stored = self._vectors.values.reshape(-1, self.dimension)
        pieces = (stored[rows[start : start + 256]] for start in range(0, len(rows), 256))
        return np.concatenate([np.einsum("nd,d->n", piece.astype(np.float32), vector) for piece in pieces])

    def follow_passages(self, tx: Transaction, at: Cursor) -> None:
        columns, source = _ROWS[self.corpus]
        for start in range(len(self), at.passages, _PAGE):
            stop = min(start + _PAGE, at.passages)
            page = bulk.select(tx, columns, f"{source} WHERE p.id > ? AND p.id <= ?", start, stop)
            if len(page) != stop - start:
                raise chunks.damaged(tx)
            _, items, sizes, memories, since, replaced = np.array(page, np.int64).T
            new = (items, sizes, memories, since, np.full(len(page), END))
            for column, values in zip(self._columns(), new, strict=False):
                column.extend(values)
            replaced, first = np.unique(replaced, return_index=True)  # Each passage of a version names it.
            rows, which = self.rows_of(replaced)
            self.until.values[rows] = since[first][which]

    def follow_vectors(self, tx: Transaction, at: Cursor) -> None:
        for chunk in chunks.read(tx, at, self.embedded, self.dimension):
            if not self.dimension:
                self._dimension.extend(np.array([chunk.shape[1]]))
            self._vectors.extend(chunk)

    def follow_ann(self) -> None:
        if len(self.ann) < self.embedded:
            self.fill(self.ann, np.arange(self.embedded))

    def fill(self, ann: AnnIndex, rows: Ints) -> None:
        """Add the rows that it lacks. It starts again each time that they have doubled, as texts drift."""
        if (len(ann) // EXACT).bit_length() != (len(rows) // EXACT).bit_length():
            ann.start(self.vectors(rows[AnnIndex.sample_of(len(rows))]), len(rows))
        for start in range(len(ann), len(rows), _PAGE):
            ann.add(self.vectors(rows[start : start + _PAGE]))

    def rows_of(self, items: Ints) -> tuple[Ints, Ints]:
        """The rows of these items, and for each row, the place of its item among them."""
        first = np.searchsorted(self.items.values, items, "left")
        counts = np.searchsorted(self.items.values, items, "right") - first
        which = np.repeat(np.arange(len(items)), counts)
        return first[which] + np.arange(len(which)) - (np.cumsum(counts) - counts)[which], which

    def _columns(self) -> list[GrowingArray]:
        return [self.items, self.sizes, self.memories, self.since, self.until, self._vectors, self._dimension]
