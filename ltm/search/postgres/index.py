"""Finding candidates in a PostgreSQL store, and keeping its words and vectors."""

import struct
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ltm.db.database import Transaction
from ltm.db.postgres.connection import Fault
from ltm.search import ranking, words
from ltm.search.embedders import Floats
from ltm.search.index import BESIDE, Evidence, Ints, Query, Scope
from ltm.search.passages import Cursor
from ltm.search.postgres.scopes import FEW, Covered
from ltm.search.sources import Corpus, Passage

T = TypeVar("T")

_LONGEST_WORD = 200
_LONGEST_INDEXED = 4000
"""pgvector indexes no longer vectors, so those are always compared one by one."""
_POSTINGS = 20_000
"""Candidates come from the rarest terms, until they have this many. Commoner terms only add to scores."""

_STEMS = "ARRAY(SELECT coalesce((ts_lexize('stems', word))[1], word) FROM unnest(?::text[]) word)"
_PLAN_FOR_EACH_SEARCH = (
    "SELECT set_config('plan_cache_mode', 'force_custom_plan', true), "
    "set_config('enable_seqscan', 'on', true)"
)
_SCAN_ON = (
    "SELECT set_config('hnsw.iterative_scan', 'relaxed_order', true), set_config('hnsw.ef_search', ?, true)"
)


class _Terms(NamedTuple):
    """A query's terms as stems, with how many of the scope's `total` passages have each."""

    stems: list[str]
    counts: Ints
    total: int


class PostgresIndex:
    def __init__(self, tx: Transaction, corpus: Corpus) -> None:
        self._db = tx.db
        self._corpus = corpus
        self._words, self._vectors = f"{corpus}_words", f"{corpus}_vectors"

    def put_words(self, tx: Transaction, passages: Mapping[int, Passage]) -> None:
        tx.change_many(
            f"INSERT INTO {self._words} (id, words) VALUES (?, array_to_tsvector({_STEMS})) "
            "ON CONFLICT (id) DO UPDATE SET words = excluded.words",
            ((id, _clipped(passage.tokens.split())) for id, passage in passages.items()),
        )

    def add_vectors(self, tx: Transaction, at: Cursor, vectors: Floats) -> None:
        if not at.vectors and (length := vectors.shape[1]) <= _LONGEST_INDEXED:
            tx.change(
                f"CREATE INDEX IF NOT EXISTS {self._vectors}_nearest ON {self._vectors} "
                f"USING hnsw ((vector::halfvec({length})) halfvec_ip_ops)"
            )
        tx.change_many(
            f"INSERT INTO {self._vectors} (id, vector) VALUES (?, ?)",
            enumerate((_halfvec(vector) if vector.any() else None for vector in vectors), at.vectors + 1),
        )

    def erase(self, tx: Transaction, passages: Sequence[int]) -> None:
        among, ids = tx.among(passages)
        tx.change(f"UPDATE {self._vectors} SET vector = NULL WHERE id {among}", ids)
        # A DELETE might empty the table, and ANALYZE would then keep its old samples of the words.
        tx.change(f"UPDATE {self._words} SET words = '' WHERE id {among}", ids)

    def clear(self, tx: Transaction) -> None:
        # A bare name that this schema lacks would be looked for in pgvector's, which may hold another store.
        schema = tx.value("SELECT quote_ident(current_schema())")
        tx.change(f"DROP INDEX IF EXISTS {schema}.{self._vectors}_nearest")
        # After a DELETE, the next index would still be built over the old vectors, whatever their length.
        tx.change(f"TRUNCATE {self._vectors}")
        tx.change(f"DELETE FROM {self._words}")

    def scrub(self) -> None:
        """There is no copy outside the database."""

    def prepare(self) -> None:
        """The indexes are always up to date."""

    def verify(self, tx: Transaction, at: Cursor) -> list[str]:
        problems = []
        if missing := tx.value(
            f"SELECT count(*) FROM {self._corpus}_passages p LEFT JOIN {self._words} w ON w.id = p.id "
            "WHERE w.id IS NULL OR (p.size = 0 AND length(w.words) > 0)"
        ):
            problems.append(f"The table {self._words} is wrong about {missing} passages.")
        facts = "count(*), coalesce(max(id), 0), count(DISTINCT vector_dims(vector)) <= 1"
        if tx.row(f"SELECT {facts} FROM {self._vectors}") != (at.vectors, at.vectors, True):
            problems.append(f"The table {self._vectors} does not hold {at.vectors} vectors of one length.")
        return problems

    def read(self, work: Callable[[Transaction], T]) -> T:
        def planned(tx: Transaction) -> T:
            tx.rows(_PLAN_FOR_EACH_SEARCH)  # The best plan depends on the filter and the words.
            self._check_snapshot(tx)
            return work(tx)

        return self._db.read(planned)

    def count(self, tx: Transaction, scope: Scope) -> int:
        return Covered(tx, self._corpus, scope).count()

    def items(self, tx: Transaction, scope: Scope) -> list[int]:
        return [item for (item,) in Covered(tx, self._corpus, scope).select("DISTINCT p.item", "true")]

    def best(self, tx: Transaction, scope: Scope, query: Query, limit: int) -> Evidence:
        covered = Covered(tx, self._corpus, scope)
        terms, limit = _terms(covered, query), min(limit, 2**62)
        ids = _by_words(covered, query, terms, limit)
        if query.vector is not None:
            ids += _by_vector(covered, query.vector, terms.total, limit)
        return _evidence(covered, "p.id", _with_neighbours(tx, self._corpus, ids), query, terms)

    def examine(self, tx: Transaction, scope: Scope, query: Query, items: Sequence[int]) -> Evidence:
        covered = Covered(tx, self._corpus, scope)
        return _evidence(covered, "p.item", list(items), query, _terms(covered, query))

    def _check_snapshot(self, tx: Transaction) -> None:
        """Have the read begun again if a TRUNCATE came after its snapshot, for which it hides the rows too.

        Naming the table locks it, so that none can come later.
        """
        if tx.value(
            f"SELECT relfilenode <> pg_relation_filenode(oid), EXISTS (SELECT FROM {self._vectors} LIMIT 0) "
            f"FROM pg_class WHERE oid = '{self._vectors}'::regclass"
        ):
            raise Fault("the index was cleared during a search", "40001")


def _terms(covered: Covered, query: Query) -> _Terms:
    tokens = [term.token for term in query.terms]
    stems = covered.tx.value(f"SELECT {_STEMS}", _clipped(tokens)) if tokens else []
    counts = [covered.count("w.words @@ ?::tsquery", _any_of([stem])) for stem in stems]
    total = covered.count()
    return _Terms(stems, np.minimum(np.array(counts, np.int64), total), total)


def _by_words(covered: Covered, query: Query, terms: _Terms, limit: int) -> list[int]:
    rarest = [term for term in np.argsort(terms.counts) if terms.counts[term]]
    if not rarest:
        return []
    enough = np.searchsorted(np.cumsum(terms.counts[rarest]), max(_POSTINGS, limit)) + 1
    weights = ranking.term_weights(query.terms, terms.counts, terms.total).tolist()
    length = f"({ranking.HALVING_SIZE}::float8 + p.size)"
    score = " + ".join(["(w.words @@ ?::tsquery)::int * ?"] * len(rarest))
    rows = covered.select(
        "p.id",
        f"w.words @@ ?::tsquery ORDER BY ({score}) / {length} DESC, p.id DESC LIMIT ?",
        _any_of([terms.stems[term] for term in rarest[:enough]]),
        *(part for term in rarest for part in (_any_of([terms.stems[term]]), weights[term])),
        limit,
    )
    return [id for (id,) in rows]


def _by_vector(covered: Covered, vector: Floats, total: int, limit: int) -> list[int]:
    """The graph is walked until enough of it passes the filter. If it gives up first, all are compared."""

    def nearest(column: str) -> list[int]:
        test = f"e.vector IS NOT NULL ORDER BY {column} <#> ?::halfvec LIMIT ?"
        return [id for (id,) in covered.select("p.id", test, _halfvec(vector), limit)]

    if total > max(FEW, limit) and not covered.is_small_part(total):
        covered.tx.rows(_SCAN_ON, str(min(2 * limit + 100, 1000)))
        if len(found := nearest(f"e.vector::halfvec({len(vector)})")) == limit:
            return found
    return nearest("e.vector")


def _with_neighbours(tx: Transaction, corpus: Corpus, ids: list[int]) -> list[int]:
    return tx.column(
        f"SELECT DISTINCT near.id FROM {corpus}_passages p JOIN {corpus}_passages near "
        f"ON near.id BETWEEN p.id - {BESIDE} AND p.id + {BESIDE} AND near.item = p.item WHERE p.id = ANY(?)",
        ids,
    )


def _evidence(covered: Covered, column: str, wanted: list[int], query: Query, terms: _Terms) -> Evidence:
    held = "tsvector_to_array(w.words)" if terms.stems else "'{}'::text[]"
    length = 0 if query.vector is None else len(query.vector)
    vector = "halfvec_send(e.vector)" if length else "NULL"
    rows = covered.select(
        f"p.id, p.item, p.size, array_to_string({held}, ' '), {vector}",
        f"{column} = ANY(?) ORDER BY p.id",
        wanted,
    )
    ids, items, sizes = (np.array([row[at] for row in rows], np.int64) for at in range(3))
    frequencies = _frequencies([row[3] for row in rows], query, terms.stems)
    halves = b"".join(row[4][4:] if row[4] else bytes(2 * length) for row in rows)
    vectors = np.frombuffer(halves, ">f2").astype(np.float32).reshape(len(rows), length)
    return Evidence(
        ids, items, sizes, vectors, frequencies, terms.counts, terms.total, np.ones(len(ids), bool)
    )


def _frequencies(passages: list[str], query: Query, stems: list[str]) -> Floats:
    frequencies = np.zeros((len(passages), len(stems)), np.float32)
    marks = [
        [words.repeats(words.stem(term.token), times) for times in words.REPEATS] for term in query.terms
    ]
    steps, sought = (1, *words.REPEATS), set(stems)
    for row, passage in enumerate(passages):
        if not sought.isdisjoint(held := set(passage.split())):
            for column, stem in enumerate(stems):
                if stem in held:
                    frequencies[row, column] = steps[len(held.intersection(marks[column]))]
    return frequencies


def _clipped(tokens: list[str]) -> list[str]:
    return [token[:_LONGEST_WORD] for token in tokens]


def _any_of(stems: list[str]) -> str:
    """A tsquery. A stem has no quote or backslash, as `words` leaves none."""
    return " | ".join(f"'{stem}'" for stem in stems)


def _halfvec(vector: Floats) -> bytes:
    return struct.pack(">HH", len(vector), 0) + vector.astype(">f2").tobytes()
