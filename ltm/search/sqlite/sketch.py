"""One bit for each dimension of each vector, which FAISS scans for a short list of the nearest."""

from typing import Any

import numpy as np

from ltm.search.embedders import Floats
from ltm.search.index import Flags, Ints


class Sketch:
    """RaBitQ codes, in the order of the rows. They need next to no training, so never a rebuild."""

    def __init__(self, saved: bytearray | None = None) -> None:
        self._saved = saved
        self._index: Any = None

    def __len__(self) -> int:
        if self._saved:
            self._index = _faiss().deserialize_index(np.frombuffer(self._saved, np.uint8))
            self._saved = None
        return 0 if self._index is None else int(self._index.ntotal)

    def add(self, vectors: Floats) -> None:
        faiss = _faiss()
        if not len(self):
            self._index = faiss.index_factory(vectors.shape[1], "RR,RaBitQfs", faiss.METRIC_INNER_PRODUCT)
            self._index.train(vectors)
        self._index.add(vectors)

    def nearest(self, vector: Floats, allowed: Flags, share: float, limit: int) -> Ints:
        """About `limit` of the rows that are allowed, which are that `share` of all."""
        faiss = _faiss()
        if share > 0.5:  # FAISS is much faster without a filter, and most of what it finds will pass.
            rows = self._search(vector, round(limit / share), None)
            if len(rows := rows[allowed[rows]]) >= limit * 0.8:
                return rows
        bits = np.packbits(allowed, bitorder="little")
        return self._search(vector, limit, faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bits)))

    def to_bytes(self) -> bytes:
        return bytes(_faiss().serialize_index(self._index)) if len(self) else b""

    def _search(self, vector: Floats, limit: int, parameters: Any) -> Ints:
        rows: Ints = self._index.search(vector[None], min(limit, len(self)), params=parameters)[1][0]
        return rows[rows >= 0]


def _faiss() -> Any:
    import faiss

    # For this thread only. More threads do not speed up one query, and spin when it is done.
    faiss.omp_set_num_threads(1)
    return faiss
