"""Which passages have a word or a facet. FTS5 knows; the lists in use are kept in memory."""

import hashlib
import json
from collections import Counter, OrderedDict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ltm.db.database import Transaction
from ltm.search import words
from ltm.search.index import Ints
from ltm.search.languages import STOP_WORDS
from ltm.search.sources import Corpus

STRIDE = 251
_COMMON = 4
"""A word is common if it comes this often in every `STRIDE`th passage: in about a thousand of them all."""

_MAX_BYTES = 128 * 2**20
_OVERHEAD = 400


def token(facet: str) -> str:
    """A facet as a word that no text can hold, and that the stemmer leaves alone."""
    return f"§{hashlib.blake2b(facet.encode(errors='replace'), digest_size=10).hexdigest()}0"


@lru_cache(maxsize=4096)
def tokens(facets: tuple[str, ...]) -> str:
    return " ".join(map(token, facets))


class Postings:
    """For each stem, its rows among the first so many passages. Later ones are fetched when it is used."""

    def __init__(self, corpus: Corpus, cached: Sequence[bytearray] = ()) -> None:
        self._table = f"{corpus}_words"
        self._lists: OrderedDict[str, tuple[int, Ints]] = OrderedDict()
        self._bytes = 0
        if cached:
            (passages, sizes), rows, start = json.loads(cached[0]), np.frombuffer(cached[1], "<i4"), 0
            for stem, size in sizes.items():
                self._keep(stem, passages, rows[start : start + size].copy())
                start += size

    def rows(self, tx: Transaction, word: str, passages: int) -> Ints:
        """In rising order and counted from 0, given how many passages the transaction sees."""
        stem = words.stem(word)
        known, rows = self._lists.get(stem) or (0, np.empty(0, np.int32))
        sql = f"SELECT group_concat(rowid - 1) FROM {self._table} WHERE {self._table} MATCH ? AND rowid > ?"
        if known < passages and (found := tx.value(sql, f'"{word}"', known)):
            rows = np.concatenate([rows, np.fromstring(found, np.int32, sep=",")])
        self._keep(stem, passages, rows)
        return rows

    def parts(self, tx: Transaction, passages: int) -> list[bytes]:
        """The lists of the common words, which are slow to read from FTS5. What was asked is not saved."""
        among, ids = tx.among(range(1, passages, STRIDE))
        sample = (
            tx.value(f"SELECT group_concat(words, ' ') FROM {self._table} WHERE rowid {among}", ids) or ""
        )
        counts = Counter(word for word in sample.split() if word not in STOP_WORDS)
        common = [word for word, count in reversed(counts.most_common()) if count >= _COMMON]
        lists = {words.stem(word): self.rows(tx, word, passages) for word in common}
        sizes = {stem: len(rows) for stem, rows in lists.items()}
        return [json.dumps([passages, sizes]).encode(), b"".join(rows.data for rows in lists.values())]

    def _keep(self, stem: str, passages: int, rows: Ints) -> None:
        if stem in self._lists:
            self._drop(stem)
        self._lists[stem] = passages, rows
        self._bytes += rows.nbytes + _OVERHEAD
        while self._bytes > _MAX_BYTES:
            self._drop(next(iter(self._lists)))

    def _drop(self, stem: str) -> None:
        self._bytes -= self._lists.pop(stem)[1].nbytes + _OVERHEAD
