"""The rows of a mirror by namespace, so that a search within one does not pay for all the others."""

import numpy as np

from ltm.db.database import Transaction
from ltm.namespaces import SHARED, Reach
from ltm.search.embedders import Floats
from ltm.search.index import Flags, Ints
from ltm.search.sources import below_facet, namespace_facet
from ltm.search.sqlite.ann import AnnIndex
from ltm.search.sqlite.mirror import Mirror
from ltm.search.sqlite.postings import Postings, token

_LARGE = 0.25
"""A partition with this share of all rows uses the mirror's ANN index. A smaller one gets its own."""


class Partitions:
    """A partition is known by its facet, and its rows are in rising order."""

    def __init__(self, mirror: Mirror, postings: Postings) -> None:
        self._mirror = mirror
        self._postings = postings
        self._shared: tuple[int, Ints] = 0, np.empty(0, np.int32)
        self._anns: dict[str, AnnIndex] = {}

    def within(self, tx: Transaction, reach: Reach) -> dict[str, Ints] | None:
        """The partitions that make up a reach, or None if that is all of the mirror."""
        if reach.visible is None:
            facet = below_facet(reach.home)
            return {facet: self._having(tx, facet)} if reach.home else None
        private = self._having(tx, below_facet(SHARED))
        if not len(private) and SHARED in reach.visible:
            return None
        return {
            namespace_facet(path): self._having(tx, namespace_facet(path)) if path else self._rest(private)
            for path in reach.visible
        }

    def nearest(self, facet: str, rows: Ints, vector: Floats, mask: Flags, limit: int) -> Ints:
        """Roughly the nearest of a partition's `rows`, which all have vectors, among those in the mask."""
        mirror = self._mirror
        if len(rows) >= _LARGE * mirror.embedded:
            allowed = np.zeros(mirror.embedded, bool)
            allowed[rows] = mask.take(rows)
            return mirror.ann.nearest(vector, allowed, limit)
        ann = self._anns.setdefault(facet, AnnIndex())
        if len(ann) < len(rows):
            mirror.fill(ann, rows)
        return rows[ann.nearest(vector, mask.take(rows), limit)]

    def _having(self, tx: Transaction, facet: str) -> Ints:
        return self._postings.rows(tx, token(facet), len(self._mirror))

    def _rest(self, private: Ints) -> Ints:
        """Shared passages have no facet, as those of format 1 could not."""
        known, rows = self._shared
        if known < len(self._mirror):
            new = np.ones(len(self._mirror) - known, bool)
            new[private[private.searchsorted(np.int32(known)) :] - known] = False
            rows = np.concatenate([rows, np.flatnonzero(new).astype(np.int32) + known])
            self._shared = len(self._mirror), rows
        return rows
