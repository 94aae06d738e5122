"""Which passages have a word or a facet. FTS5 knows; the lists in use are kept in memory."""

import hashlib
import json
from collections import Counter, OrderedDict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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


class _List(NamedTuple):
    """A stem's rows among the first so many `passages`, and once asked for, how often each row has it."""

    passages: int
    rows: Ints
    counts: NDArray[np.uint8]


_EMPTY = _List(0, np.empty(0, np.int32), np.empty(0, np.uint8))


class Postings:
    """The lists of the stems in use. Later passages are added to one when it is next used."""

    def __init__(self, corpus: Corpus, cached: Sequence[bytearray] = ()) -> None:
        self._table = f"{corpus}_words"
        self._lists: OrderedDict[str, _List] = OrderedDict()
        self._bytes = 0
        if cached:
            (passages, sizes), start = json.loads(cached[0]), 0
            rows, counts = np.frombuffer(cached[1], "<i4"), np.frombuffer(cached[2], np.uint8)
            for stem, size in sizes.items():
                own = slice(start, start := start + size)
                self._keep(stem, _List(passages, rows[own].copy(), counts[own].copy()))

    def rows(self, tx: Transaction, word: str, passages: int) -> Ints:
        """In rising order and counted from 0, given how many passages the transaction sees."""
        stem = words.stem(word)
        known, rows, counts = self._lists.get(stem, _EMPTY)
        if known >= passages and stem in self._lists:
            self._lists.move_to_end(stem)
            return rows
        if len(later := self._read(tx, word, known)):
            rows = np.concatenate([rows, later])
        self._keep(stem, _List(passages, rows, counts))
        return rows

    def counted(self, tx: Transaction, word: str, passages: int) -> tuple[Ints, NDArray[np.uint8]]:
        """The rows, and how often each has the word."""
        stem, rows = words.stem(word), self.rows(tx, word, passages)
        counts = self._lists.get(stem, _EMPTY).counts
        if len(counts) < len(rows):
            later = rows[len(counts) :]
            more = np.ones(len(later), np.uint8)
            for times in words.REPEATS:
                if not len(repeating := self._read(tx, words.repeats(stem, times), int(later[0]))):
                    break
                more[later.searchsorted(repeating).clip(max=len(later) - 1)] = times
            counts = np.concatenate([counts, more])
            self._keep(stem, _List(passages, rows, counts))
        return rows, counts

    def parts(self, tx: Transaction, passages: int) -> list[bytes]:
        """The lists of the common words, which are slow to read from FTS5. What was asked is not saved."""
        among, ids = tx.among(range(1, passages, STRIDE))
        sample = (
            tx.value(f"SELECT group_concat(words, ' ') FROM {self._table} WHERE rowid {among}", ids) or ""
        )
        counts = Counter(word for word in sample.split() if word not in STOP_WORDS)
        common = [word for word, count in reversed(counts.most_common()) if count >= _COMMON]
        lists = {words.stem(word): self.counted(tx, word, passages) for word in common}
        sizes = {stem: len(rows) for stem, (rows, _) in lists.items()}
        rows, repeats = (b"".join(pair[part].data for pair in lists.values()) for part in range(2))
        return [json.dumps([passages, sizes]).encode(), rows, repeats]

    def _read(self, tx: Transaction, word: str, first: int) -> Ints:
        sql = f"SELECT group_concat(rowid - 1) FROM {self._table} WHERE {self._table} MATCH ? AND rowid > ?"
        found = tx.value(sql, f'"{word}"', first)
        return np.fromstring(found, np.int32, sep=",") if found else _EMPTY.rows

    def _keep(self, stem: str, found: _List) -> None:
        if stem in self._lists:
            self._drop(stem)
        self._lists[stem] = found
        self._bytes += _size(found)
        while self._bytes > _MAX_BYTES:
            self._drop(next(iter(self._lists)))

    def _drop(self, stem: str) -> None:
        self._bytes -= _size(self._lists.pop(stem))


def _size(found: _List) -> int:
    return found.rows.nbytes + found.counts.nbytes + _OVERHEAD
