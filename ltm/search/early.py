"""The vectors of people's messages that were embedded ahead of a backlog.

The store keeps vectors in the order of their passages, so these wait in memory until their turn comes, and
searches use them meanwhile. If the process ends first, they are only embedded again.
"""

from typing import NamedTuple

import numpy as np

from ltm.search.embedders import Floats
from ltm.search.index import Evidence

MOST = 5_000
"""With this many, the backlog has to move on before more are taken out of it."""


class Early(NamedTuple):
    """It is never changed, so a search needs no lock. `found` has each passage's turn and vector, by its id.

    It holds for one `epoch` of the index, whose passages up to the id `looked_at` have been considered.
    """

    epoch: str = ""
    looked_at: int = 0
    found: dict[int, tuple[int, Floats]] = {}  # noqa: RUF012 (it is never changed)

    def of_epoch(self, epoch: str) -> "Early":
        return self if epoch == self.epoch else Early(epoch)

    def after(self, passage: int) -> "Early":
        return self._replace(found={id: pair for id, pair in self.found.items() if id > passage})

    def nearest(self, vector: Floats | None, limit: int) -> set[int]:
        """The turns that are closest to a query's vector."""
        if vector is None or not self.found:
            return set()
        turns, vectors = zip(*self.found.values(), strict=True)
        return {turns[row] for row in np.argsort(-np.einsum("nd,d->n", np.array(vectors), vector))[:limit]}

    def fill_in(self, evidence: Evidence) -> None:
        for row, id in enumerate(evidence.ids.tolist() if self.found and evidence.vectors.size else ()):
            if id in self.found:
                evidence.vectors[row] = self.found[id][1]
