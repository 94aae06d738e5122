"""A few dozen bytes for each vector, which FAISS scans for a short list of the nearest."""

import os
from typing import Any

import numpy as np

from ltm.search.embedders import Floats, unit
from ltm.search.index import Flags, Ints

_MANY = 1000
_MOST_THREADS = 4


class Sketch:
    """Four-bit product codes, in the order of the rows. Every row is scanned, so no filter starves it."""

    def __init__(self, saved: bytearray | None = None) -> None:
        self._saved = saved
        self._index: Any = None

    def __len__(self) -> int:
        if self._saved:
            self._index = _faiss().deserialize_index(np.frombuffer(self._saved, np.uint8))
            self._saved = None
        return 0 if self._index is None else int(self._index.ntotal)

    def start(self, sample: Floats) -> None:
        """Begin again, with codes that suit the sample. Random vectors leave room for texts unlike it."""
        faiss, dimension = _faiss(len(sample)), sample.shape[1]
        codes = min(dimension, 128 if dimension <= 512 else 256)
        self._saved = None
        self._index = faiss.IndexPQFastScan(
            dimension + -dimension % codes, codes, 4, faiss.METRIC_INNER_PRODUCT
        )
        self._index.pq.cp.niter = 8
        noise = unit(np.random.default_rng(0).standard_normal((len(sample) // 4, dimension), np.float32))
        self._index.train(self._padded(np.concatenate([sample, noise])))

    def add(self, vectors: Floats) -> None:
        _faiss(len(vectors))
        self._index.add(self._padded(vectors))

    def nearest(self, vector: Floats, allowed: Flags, limit: int) -> Ints:
        faiss, bits = _faiss(), np.packbits(allowed, bitorder="little")
        only = None if allowed.all() else faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bits))
        rows: Ints = self._index.search(self._padded(vector[None]), min(limit, len(self)), params=only)[1][0]
        return rows[rows >= 0]

    def to_bytes(self) -> bytes:
        return bytes(_faiss().serialize_index(self._index).data) if len(self) else b""

    def _padded(self, vectors: Floats) -> Floats:
        lacking = self._index.d - vectors.shape[1]
        return np.pad(vectors, ((0, 0), (0, lacking))) if lacking else vectors


def _faiss(vectors: int = 1) -> Any:
    import faiss

    # For this thread only. More threads do not speed up a query or a few vectors, and spin when done.
    faiss.omp_set_num_threads(min(os.cpu_count() or 1, _MOST_THREADS) if vectors >= _MANY else 1)
    return faiss
