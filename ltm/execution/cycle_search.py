"""Finding cycles by their brain, state, time and text."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ltm.db.database import Transaction
from ltm.db.matching import holding
from ltm.execution import cycles
from ltm.execution.cycles import CycleRecord, State
from ltm.times import to_micros


@dataclass(frozen=True)
class Criteria:
    """What a cycle must meet. One that is left out lets every cycle through, and `open` includes `parked`.

    Each of the `phrases` must be, in any case, in the cycle's message, in a turn of its own, or in its error.
    """

    brains: Collection[str] | None = None
    state: State | None = None
    since: datetime | None = None
    until: datetime | None = None
    phrases: Collection[str] = ()


def newest(tx: Transaction, criteria: Criteria, limit: int, before: int | None = None) -> list[CycleRecord]:
    """The last cycles below the id `before`, newest first."""
    where, parameters = _sql(tx, criteria)
    bound = 2**62 if before is None else before
    return cycles.select(
        tx, f"id > 0 AND id < ? AND {where} ORDER BY id DESC LIMIT ?", bound, *parameters, limit
    )


def oldest(tx: Transaction, criteria: Criteria, limit: int, after: int) -> list[CycleRecord]:
    """The first cycles above the id `after`, oldest first."""
    where, parameters = _sql(tx, criteria)
    return cycles.select(tx, f"id > ? AND {where} ORDER BY id LIMIT ?", after, *parameters, limit)


def _sql(tx: Transaction, criteria: Criteria) -> tuple[str, list[Any]]:
    tests = list(_tests(tx, criteria))
    return " AND ".join(sql for sql, *_ in tests) or "1 = 1", [
        each for _, *values in tests for each in values
    ]


def _tests(tx: Transaction, criteria: Criteria) -> Iterator[tuple[Any, ...]]:
    """Each is SQL and then its parameters. The cheap ones come first."""
    if criteria.state is not None:
        yield "state IN (?, 'parked')" if criteria.state == "open" else "state = ?", criteria.state
    if criteria.brains is not None:
        among, brains = tx.among(criteria.brains)
        yield f"brain {among}", brains
    if criteria.since is not None:
        yield "started_at >= ?", to_micros(criteria.since)
    if criteria.until is not None:
        yield "started_at <= ?", to_micros(criteria.until)
    for phrase in criteria.phrases:
        holds, pattern = holding(tx, phrase)
        heard = f"SELECT 1 FROM blocks b WHERE b.id = cycles.message AND b.text {holds}"
        said = f"SELECT 1 FROM blocks b WHERE b.cycle = cycles.id AND b.thread IS NOT NULL AND b.text {holds}"
        yield f"(error {holds} OR EXISTS ({heard}) OR EXISTS ({said}))", pattern, pattern, pattern
