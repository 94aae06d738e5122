"""The approximate nearest-neighbour (ANN) index: a short code for each vector, which FAISS scans."""

import math
import os
from typing import Any

import numpy as np

from ltm.search.embedders import Floats, unit
from ltm.search.index import Flags, Ints

SCANNED = 250_000
"""Up to this many vectors are all scanned. More are grouped, and only the groups near the query are."""

_GROUPS = 256
_LEAST_SHARE = 0.25
_CODES = 96
_WIDEST_CODE = 4
"""Dimensions. A longer vector gets more codes, and not rougher ones."""
_MANY = 1000
_MOST_THREADS = 4


class AnnIndex:
    """Four-bit product codes in inverted lists. A vector's id is its row."""

    def __init__(self, serialized: bytearray | None = None) -> None:
        self._serialized = serialized
        self._index: Any = None

    def __len__(self) -> int:
        if self._serialized:
            self._index = _faiss().deserialize_index(np.frombuffer(self._serialized, np.uint8))
            self._serialized = None
        return 0 if self._index is None else int(self._index.ntotal)

    @staticmethod
    def sample_of(count: int) -> Ints:
        """The rows that `start` needs. FAISS asks for 39 for each centre, and a code has 16 centres."""
        return np.linspace(0, count - 1, 40 * max(_groups(count), 16), dtype=np.int64)

    def start(self, sample: Floats, count: int) -> None:
        """Begin again, with codes that suit the sample. Random vectors leave room for texts unlike it."""
        dimension = sample.shape[1]
        width = min(max(dimension // _CODES, 1), _WIDEST_CODE)
        codes = math.ceil(dimension / width)
        faiss, layout = _faiss(len(sample)), f"IVF{_groups(count)},PQ{codes}x4fs"
        self._serialized = None
        self._index = faiss.index_factory(codes * width, layout, faiss.METRIC_INNER_PRODUCT)
        self._index.cp.niter = self._index.pq.cp.niter = 4
        self._index.pq.cp.max_points_per_centroid = 64
        noise = unit(np.random.default_rng(0).standard_normal((len(sample) // 4, dimension), np.float32))
        self._index.train(self._padded(np.concatenate([sample, noise])))

    def add(self, vectors: Floats) -> None:
        _faiss(len(vectors))
        self._index.add(self._padded(vectors))

    def nearest(self, vector: Floats, allowed: Flags, limit: int) -> Ints:
        """The narrower the filter, the more groups are scanned, and all of them if that finds too few."""
        count = int(np.count_nonzero(allowed))
        share, limit = max(SCANNED / count, _LEAST_SHARE), min(limit, count)
        bits = None if count == len(allowed) else np.packbits(allowed, bitorder="little")
        rows = self._scan(vector, bits, share, limit)
        return rows if len(rows) == limit or share >= 1 else self._scan(vector, bits, 1, limit)

    def to_bytes(self) -> bytes:
        return bytes(_faiss().serialize_index(self._index).data) if len(self) else b""

    def _scan(self, vector: Floats, bits: Any, share: float, limit: int) -> Ints:
        faiss = _faiss()
        options = faiss.SearchParametersIVF(
            nprobe=math.ceil(min(share, 1) * self._index.nlist),
            sel=None if bits is None else faiss.IDSelectorBitmap(bits),
        )
        rows: Ints = self._index.search(self._padded(vector[None]), limit, params=options)[1][0]
        return rows[rows >= 0]

    def _padded(self, vectors: Floats) -> Floats:
        lacking = self._index.d - vectors.shape[1]
        return np.pad(vectors, ((0, 0), (0, lacking))) if lacking else vectors


def _groups(count: int) -> int:
    return _GROUPS if count > SCANNED else 1


def _faiss(vectors: int = 1) -> Any:
    import faiss

    # For this thread only. More threads do not speed up a query or a few vectors, and spin when done.
    faiss.omp_set_num_threads(min(os.cpu_count() or 1, _MOST_THREADS) if vectors >= _MANY else 1)
    return faiss
