"""Finding candidates in a SQLite store, and keeping its words and vectors."""

import json
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ltm import heap
from ltm.db.database import Transaction
from ltm.errors import StoreError
from ltm.search import passages, ranking
from ltm.search.embedders import Floats
from ltm.search.index import BESIDE, Evidence, Flags, Ints, Query, Scope, Turns
from ltm.search.passages import SOURCES, Cursor
from ltm.search.sources import TITLED, Corpus, Passage
from ltm.search.sqlite import cache_file, chunks
from ltm.search.sqlite.mirror import EXACT, Mirror
from ltm.search.sqlite.partitions import Partitions
from ltm.search.sqlite.postings import Postings, token, tokens
from ltm.search.sqlite.scopes import Scopes

T = TypeVar("T")

_LAYOUT = 3
_SHORT_LIST = 80
"""The ANN index is rough, so at least this many more than are wanted are compared exactly."""
_LOOK_UP = 16
"""Looking a row up in a list costs about as much as testing this many of the list's rows."""
_POSTINGS = 20_000
"""Candidates come from the rarest terms, until they have this many. Commoner terms only add to scores."""


class _Covered(NamedTuple):
    """The rows of a scope, and the partitions that they are in, unless they may be anywhere."""

    mask: Flags
    total: int
    partitions: dict[str, Ints] | None = None
    rows: Ints | None = None


class SQLiteIndex:
    def __init__(self, tx: Transaction, corpus: Corpus) -> None:
        self._db = tx.db
        self._corpus = corpus
        self._words = f"{corpus}_words"
        self._file = tx.db.path and tx.db.path.with_name(f"{tx.db.path.name}-{corpus}.index")
        self._searching = threading.Lock()
        self._use(None)

    def put_words(self, tx: Transaction, passages: Mapping[int, Passage]) -> None:
        """In one statement, because FTS5 starts a new segment with each."""
        tx.change(
            f"INSERT OR REPLACE INTO {self._words} (rowid, words) "
            "SELECT CAST(key AS INTEGER), value FROM json_each(?)",
            json.dumps(
                {id: f"{p.tokens} {tokens(p.facets)}" for id, p in passages.items()}, ensure_ascii=False
            ),
        )

    def add_vectors(self, tx: Transaction, at: Cursor, vectors: Floats) -> None:
        chunks.add(tx, at, vectors)

    def erase(self, tx: Transaction, passages: Sequence[int]) -> None:
        chunks.erase(tx, self._corpus, passages)
        among, ids = tx.among(passages)
        tx.change(f"DELETE FROM {self._words} WHERE rowid {among}", ids)
        # Until its segments are merged, FTS5 keeps a deleted word.
        tx.change(f"INSERT INTO {self._words} ({self._words}) VALUES ('optimize')")

    def clear(self, tx: Transaction) -> None:
        tx.change(f"DELETE FROM {self._corpus}_vectors")
        tx.change(f"DELETE FROM {self._words}_content")
        tx.change(f"INSERT INTO {self._words} ({self._words}) VALUES ('rebuild')")

    def scrub(self) -> None:
        with self._searching:
            self._use(None)
            try:
                if self._file:
                    cache_file.remove(self._file)
            except OSError as error:
                raise StoreError(f"{self._file} may hold erased vectors. Delete it: {error}.") from error

    def prepare(self) -> None:
        if self._db.read(lambda tx: passages.cursor(tx, self._corpus)).vectors > EXACT:
            self.read(lambda tx: self._follow(tx, vectors=True))

    def verify(self, tx: Transaction, at: Cursor) -> list[str]:
        tx.rows(f"SELECT 1 FROM {self._words} LIMIT 1")  # Only a query makes FTS5 read its layout anew.
        problems = [
            str(found) for found in tx.column(f"PRAGMA integrity_check({self._words})") if found != "ok"
        ]
        if missing := tx.value(
            f"SELECT count(*) FROM {self._corpus}_passages "
            f"WHERE (size > 0) <> (id IN (SELECT rowid FROM {self._words}))"
        ):
            problems.append(f"The table {self._words} is wrong about {missing} passages.")
        return [*problems, *chunks.verify(tx, at)]

    def read(self, work: Callable[[Transaction], T]) -> T:
        # The lock comes first, so that the mirror is never ahead of what the transaction sees.
        with self._searching:
            return self._db.read(work)

    def count(self, tx: Transaction, scope: Scope) -> int:
        return self._cover(tx, scope, vectors=False).total

    def items(self, tx: Transaction, scope: Scope) -> list[int]:
        mask = self._cover(tx, scope, vectors=False).mask
        items: list[int] = np.unique(self._mirror.items.values[mask]).tolist()
        return items

    def best(self, tx: Transaction, scope: Scope, query: Query, limit: int) -> Evidence:
        covered, holders = self._narrow(tx, scope, query)
        rows = self._by_words(query, holders, covered.total, limit)
        if query.vector is not None:
            rows = _distinct([rows, self._by_vector(query.vector, covered, limit)])
        return self._evidence(tx, self._with_neighbours(rows), query, holders, covered.total)

    def examine(self, tx: Transaction, scope: Scope, query: Query, items: Sequence[int]) -> Evidence:
        covered, holders = self._narrow(tx, scope, query)
        rows = self._mirror.rows_of(np.sort(np.array(items, np.int64)))[0]
        return self._evidence(tx, rows[covered.mask[rows]], query, holders, covered.total)

    def _cover(self, tx: Transaction, scope: Scope, vectors: bool) -> _Covered:
        reach = tx.reach
        with tx.unconfined():  # What is kept in memory serves every namespace.
            self._follow(tx, vectors)
            mask = self._scopes.mask(tx, scope)
        if isinstance(scope, Turns) and scope.lineage is not None:
            mask = self._in_own_threads(tx, scope.lineage, mask)
        if (partitions := self._partitions.within(tx, reach)) is None:
            return _Covered(mask, int(np.count_nonzero(mask)))
        rows = np.sort(np.concatenate([np.empty(0, np.int32), *partitions.values()]), kind="stable")
        rows, inside = rows[mask.take(rows)], np.zeros(len(mask), bool)
        inside[rows] = True
        return _Covered(inside, len(rows), partitions, rows)

    def _in_own_threads(self, tx: Transaction, lineage: list[tuple[str, int]], mask: Flags) -> Flags:
        """Without other namespaces' threads of the same names, as `blocks.in_stretch` has it."""
        if (own := self._partitions.within(tx, tx.reach.own)) is None:
            return mask
        kept = np.zeros_like(mask)
        for rows in own.values():
            kept[rows] = True
        if not tx.reach.is_confined:
            kept[self._postings.rows(tx, token(f"thread {lineage[0][0]}"), len(mask))] = True
        return kept & mask

    def _narrow(self, tx: Transaction, scope: Scope, query: Query) -> tuple[_Covered, list[Ints]]:
        """The rows in scope, and those of them that hold each term."""
        covered = self._cover(tx, scope, vectors=query.vector is not None)

        def in_scope(holding: Ints) -> Ints:
            if covered.rows is not None and len(holding) > _LOOK_UP * covered.total:
                return covered.rows[_among(covered.rows, holding)]
            return holding[covered.mask.take(holding)]

        return covered, [in_scope(self._postings.rows(tx, t.token, len(covered.mask))) for t in query.terms]

    def _by_words(self, query: Query, holders: list[Ints], total: int, limit: int) -> Ints:
        rarest = sorted(filter(len, holders), key=len)
        if not rarest:
            return np.empty(0, np.int64)
        enough = np.searchsorted(np.cumsum([len(rows) for rows in rarest]), max(_POSTINGS, limit)) + 1
        rows = _distinct(rarest[:enough])
        if len(rows) <= limit:
            return rows
        scores = np.zeros(len(self._mirror), np.float32)
        weights = ranking.term_weights(query.terms, np.array([len(holding) for holding in holders]), total)
        for holding, weight in zip(holders, weights, strict=True):
            np.add.at(scores, holding, weight)
        sizes = self._mirror.sizes.values.take(rows).astype(np.float32)
        return _top(rows, scores.take(rows) / (sizes + ranking.HALVING_SIZE), limit)

    def _by_vector(self, vector: Floats, covered: _Covered, limit: int) -> Ints:
        mirror = self._mirror
        mask = covered.mask[: mirror.embedded]
        if covered.partitions is None:
            wanted = _short_list(int(np.count_nonzero(mask)), limit)
            rows = mirror.ann.nearest(vector, mask, wanted) if wanted else np.flatnonzero(mask)
        else:
            found: list[Ints] = [np.empty(0, np.int64)]
            for facet, rows in covered.partitions.items():
                rows = rows[: rows.searchsorted(np.int32(len(mask)))]
                wanted = _short_list(len(inside := rows[mask.take(rows)]), limit)
                found.append(
                    self._partitions.nearest(facet, rows, vector, mask, wanted) if wanted else inside
                )
            rows = np.concatenate(found)
        return rows if len(rows) <= limit else _top(rows, mirror.cosines(rows, vector), limit)

    def _with_neighbours(self, rows: Ints) -> Ints:
        items = self._mirror.items.values
        near = rows[:, None] + np.arange(-BESIDE, BESIDE + 1)
        exists = (near >= 0) & (near < len(items))
        beside = near[exists & (items.take(near, mode="clip") == items[rows, None])]
        return rows if len(beside) == len(rows) else _distinct([beside])

    def _evidence(
        self, tx: Transaction, rows: Ints, query: Query, holders: list[Ints], total: int
    ) -> Evidence:
        mirror, size = self._mirror, len(self._mirror)
        vectors = np.zeros((len(rows), 0 if query.vector is None else len(query.vector)), np.float32)
        if query.vector is not None and (embedded := np.searchsorted(rows, mirror.embedded)):
            vectors[:embedded] = mirror.vectors(rows[:embedded])
        sought = rows.astype(np.int32)  # Otherwise numpy would convert each whole list.
        frequencies = np.zeros((len(holders), len(rows)), np.float32)
        for term, holding, times in zip(query.terms, holders, frequencies, strict=True):
            if len(holding):
                held, repeats = self._postings.counted(tx, term.token, size)
                places = np.minimum(held.searchsorted(sought), len(held) - 1)
                np.multiply(repeats[places], held[places] == sought, out=times)
        counts = np.array([len(holding) for holding in holders], np.int64)
        titled = _among(sought, self._postings.rows(tx, token(TITLED), size))
        items, sizes = mirror.items.values[rows], mirror.sizes.values[rows]
        return Evidence(rows + 1, items, sizes, vectors, frequencies.T, counts, total, titled)

    def _use(self, mirror: Mirror | None, postings: Sequence[bytearray] = ()) -> None:
        self._mirror = Mirror(self._corpus, "not loaded") if mirror is None else mirror
        self._cached = self._mirror.embedded
        self._postings = Postings(self._corpus, postings)
        self._partitions = Partitions(self._mirror, self._postings)
        self._scopes = Scopes(self._mirror, self._postings)

    def _follow(self, tx: Transaction, vectors: bool) -> None:
        """Bring the mirror up to what the transaction sees, and save it if it has grown by a tenth."""
        at = passages.cursor(tx, self._corpus)
        try:
            if at.epoch != self._mirror.epoch:
                self._use(None)
                self._load(tx, at)
            self._mirror.follow_passages(tx, at)
            if vectors:
                self._mirror.follow_vectors(tx, at)
            if vectors and at.vectors > EXACT:
                self._mirror.follow_ann()
        except BaseException:
            self._use(None)
            raise
        if vectors and at.vectors > max(EXACT, self._cached * 1.1) and not self._db.read_only:
            self._save(tx, at)
            heap.trim()

    def _load(self, tx: Transaction, at: Cursor) -> None:
        def accepts(label: Any) -> bool:
            count, embedded = map(int, label[:2])
            return (
                count <= at.passages
                and embedded <= at.vectors
                and label == self._label(tx, at, count, embedded)
            )

        if self._file and (parts := cache_file.read(self._file, accepts)):
            self._use(Mirror.from_parts(at.corpus, at.epoch, parts[:-3]), parts[-3:])
        else:
            self._use(Mirror(at.corpus, at.epoch))

    def _save(self, tx: Transaction, at: Cursor) -> None:
        def valid() -> bool:
            return self._db.read(lambda now: passages.cursor(now, at.corpus)).epoch == at.epoch

        if not (self._file and self._db.path):  # A temporary database keeps no cache.
            return
        label, mode = self._label(tx, at, at.passages, at.vectors), self._db.path.stat().st_mode & 0o666
        parts = [*self._mirror.parts(), *self._postings.parts(tx, at.passages)]
        cache_file.write(self._file, label, parts, mode, valid)
        self._cached = at.vectors

    def _label(self, tx: Transaction, at: Cursor, count: int, embedded: int) -> list[Any]:
        """What a file must match. The last passage's time tells a store from a copy that went its own way."""
        written = tx.value(
            f"SELECT s.committed_at FROM {at.corpus}_passages p JOIN {SOURCES[at.corpus]} s ON s.id = p.item "
            "WHERE p.id = ?",
            count,
        )
        return [count, embedded, written, at.epoch, tx.value("SELECT store FROM store_format"), _LAYOUT]


def _short_list(count: int, limit: int) -> int:
    """How many of `count` rows to ask an ANN index for, or 0 if they are few enough to compare them all."""
    return 0 if count <= max(EXACT, limit) else 2 * limit + max(_SHORT_LIST, math.isqrt(count) // 4)


def _among(rows: Ints, ordered: Ints) -> Flags:
    if not len(ordered):
        return np.zeros(len(rows), bool)
    found: Flags = ordered.take(ordered.searchsorted(rows), mode="clip") == rows
    return found


def _top(rows: Ints, scores: Floats, limit: int) -> Ints:
    return np.sort(rows[np.argpartition(-scores, limit)[:limit]])


def _distinct(lists: Sequence[Ints]) -> Ints:
    """Many times faster than `np.unique`."""
    rows = np.sort(np.concatenate(lists))
    return rows[ranking.firsts(rows)]
