"""Parked cycles: those that wait as rows, with no worker, and waking them."""

from typing import NamedTuple

from ltm.db.database import Transaction

_WAKE = (
    "INSERT INTO inbox (recipient, block, hops, root, awaited, cycle) "
    "SELECT brain, message, hops, root, 0, id FROM cycles "
    "WHERE state = 'parked' AND {} ON CONFLICT DO NOTHING"
)


class Due(NamedTuple):
    cycle: int
    at: int


def park(tx: Transaction, cycle: int, wake_at: int | None) -> None:
    """Let go of a cycle that is held. It keeps its lane."""
    sql = "UPDATE cycles SET state = 'parked', worker = NULL, error = NULL, wake_at = ? WHERE id = ?"
    tx.change(sql, wake_at, cycle)


def wake(tx: Transaction, cycle: int) -> None:
    """Queue it for its brain, if it is parked. It stays so until that brain takes it."""
    _wake(tx, "id = ?", cycle)


def wake_due(tx: Transaction) -> None:
    _wake(tx, "wake_at <= ?", tx.now)


def next_due(tx: Transaction) -> Due | None:
    """The first cycle that is to be woken by the clock."""
    timed = "state = 'parked' AND wake_at IS NOT NULL"
    row = tx.row(f"SELECT id, wake_at FROM cycles WHERE {timed} ORDER BY wake_at LIMIT 1")
    return Due(*row) if row else None


def count(tx: Transaction) -> int:
    return int(tx.value("SELECT count(*) FROM cycles WHERE state = 'parked'"))


def count_behind(tx: Transaction, cycle: int | None = None) -> int:
    """The messages that wait in the lane of this parked cycle, or of any."""
    sql = (
        "SELECT count(*) FROM inbox i JOIN cycles c ON c.lane = i.lane AND c.finished_at IS NULL "
        "WHERE i.lane IS NOT NULL AND c.state = 'parked' AND c.id = COALESCE(?, c.id)"
    )
    return int(tx.value(sql, cycle))


def wake_time(tx: Transaction, cycle: int) -> int | None:
    at: int | None = tx.value("SELECT wake_at FROM cycles WHERE id = ?", cycle)
    return at


def _wake(tx: Transaction, where: str, value: int) -> None:
    tx.change(_WAKE.format(where), value)
    tx.change(f"UPDATE cycles SET wake_at = NULL WHERE state = 'parked' AND {where}", value)
