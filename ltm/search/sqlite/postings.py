"""Which passages have a word or a facet. FTS5 knows; the lists in use are kept in memory."""

import hashlib
from collections import OrderedDict
from functools import lru_cache

import numpy as np

from ltm.backend.database import Transaction
from ltm.search.index import Ints
from ltm.search.passages import Corpus

_MAX_BYTES = 64 * 2**20
_OVERHEAD = 400


@lru_cache(maxsize=4096)
def token(facet: str) -> str:
    """A facet as a word that no text can hold, and that the stemmer leaves alone."""
    return f"§{hashlib.blake2b(facet.encode(errors='replace'), digest_size=10).hexdigest()}0"


class Postings:
    def __init__(self, corpus: Corpus) -> None:
        table = f"{corpus}_words"
        self._sql = f"SELECT group_concat(rowid - 1) FROM {table} WHERE {table} MATCH ? AND rowid > ?"
        self._lists: OrderedDict[str, tuple[int, Ints]] = OrderedDict()
        self._bytes = 0

    def rows(self, tx: Transaction, word: str, passages: int) -> Ints:
        """In rising order and counted from 0, given how many passages the transaction sees."""
        known, rows = self._lists.get(word) or (0, np.empty(0, np.int64))
        if known < passages:
            self._bytes += 0 if known else _OVERHEAD
            if found := tx.value(self._sql, f'"{word}"', known):
                more = np.fromstring(found, np.int64, sep=",")
                rows, self._bytes = np.concatenate([rows, more]), self._bytes + more.nbytes
            self._lists[word] = passages, rows
        if passages:
            self._lists.move_to_end(word)
        while self._bytes > _MAX_BYTES:
            self._bytes -= self._lists.popitem(last=False)[1][1].nbytes + _OVERHEAD
        return rows
