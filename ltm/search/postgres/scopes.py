"""The passages that a search covers, as SQL, and how many of them there are."""

from typing import Any

from ltm.db.database import Row, Transaction
from ltm.namespaces import EVERYTHING
from ltm.search import passages
from ltm.search.index import Memories, Scope, Turns
from ltm.search.sources import Corpus
from ltm.timeline import blocks

FEW = 5000
"""Up to this many passages are counted, and compared with a vector, one by one."""

_SAMPLE = 2000


class Covered:
    """A scope's passages, known as `p`, with their words `w` and their vectors `e`."""

    def __init__(self, tx: Transaction, corpus: Corpus, scope: Scope) -> None:
        self.tx = tx
        self._corpus = corpus
        joins, where, self._parameters = (
            _memories(scope) if isinstance(scope, Memories) else _turns(tx, scope)
        )
        self._tables = (
            f"{corpus}_passages p {joins} LEFT JOIN {corpus}_words w ON w.id = p.id "
            f"LEFT JOIN {corpus}_vectors e ON e.id = p.id"
        )
        self._where = f"p.size > 0 AND {where}"

    def select(self, columns: str, test: str, *parameters: Any) -> list[Row]:
        """`test` may go on to ORDER BY and LIMIT."""
        return self.tx.rows(self._sql(columns, test), *self._parameters, *parameters)

    def count(self, test: str = "true", *parameters: Any) -> int:
        """Exact up to `FEW`. Beyond, it is estimated from a sample, so that its cost has a bound."""
        if (found := self._count(f"{test} LIMIT {FEW + 1}", *parameters)) <= FEW:
            return found
        everything = passages.cursor(self.tx, self._corpus).passages
        # Multiples of the golden ratio are evenly spread, and fall in step with no pattern of writing.
        sample = [int(number * 0.6180339887498949 % 1 * everything) + 1 for number in range(_SAMPLE)]
        share = self._count(f"{test} AND p.id = ANY(?)", *parameters, sample) / len(set(sample))
        return max(found, round(share * everything))

    def is_small_part(self, total: int) -> bool:
        """Whether these are a namespace's, among so many others' that a walk of the graph would miss some."""
        return self.tx.reach != EVERYTHING and total * 10 < passages.cursor(self.tx, self._corpus).passages

    def _count(self, test: str, *parameters: Any) -> int:
        sql = f"SELECT count(*) FROM ({self._sql('1', test)}) found"
        return int(self.tx.value(sql, *self._parameters, *parameters))

    def _sql(self, columns: str, test: str) -> str:
        return f"SELECT {columns} FROM {self._tables} WHERE {self._where} AND {test}"


def _memories(scope: Memories) -> tuple[str, str, list[Any]]:
    return "JOIN versions v ON v.id = p.item JOIN memories m ON m.id = v.memory", *scope.only.sql(scope.view)


def _turns(tx: Transaction, scope: Turns) -> tuple[str, str, list[Any]]:
    tests = {"b.speaker = ?": scope.speaker, "b.committed_at <= ?": scope.committed_by, **scope.dates}
    asked = {sql: value for sql, value in tests.items() if value is not None}
    clauses, parameters = [blocks.VISIBLE, *asked], list[Any](asked.values())
    if scope.lineage is not None:
        stretches = [(*blocks.in_stretch(tx, thread, last), last) for thread, last in scope.lineage]
        clauses.append(f"({' OR '.join(f'{test} AND b.id <= ?' for test, _, _ in stretches)})")
        parameters += [part for _, names, last in stretches for part in (*names, last)]
    return "JOIN blocks b ON b.id = p.item", " AND ".join(clauses), parameters
