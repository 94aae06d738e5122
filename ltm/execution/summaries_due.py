"""The threads that wait for a summary. One worker at a time works on each."""

from collections.abc import Iterable
from typing import NamedTuple

from ltm.db.database import Transaction
from ltm.execution import workers


class Due(NamedTuple):
    """A thread's turns up to the block `last` are to be summarised, for the role at this address."""

    namespace: str
    thread: str
    role: str
    last: int


def add(tx: Transaction, due: Due, cycle: int) -> None:
    """A thread that waits already is left as it is, so that work which was cut off resumes unchanged."""
    tx.change(
        "INSERT INTO summaries_due (namespace, thread, role, last_block, cycle) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT DO NOTHING",
        *(*due, cycle),
    )


def any_wait(tx: Transaction) -> bool:
    return tx.row("SELECT 1 FROM summaries_due LIMIT 1") is not None


def ready(tx: Transaction, roles: Iterable[str], limit: int) -> list[Due]:
    """The oldest that no living worker has claimed. Each waits until the cycle that asked has answered."""
    (of_roles, addresses), (living, ids) = tx.among(roles), tx.among(workers.living(tx))
    rows = tx.rows(
        f"SELECT namespace, thread, role, last_block FROM summaries_due d WHERE role {of_roles} "
        f"AND (worker IS NULL OR NOT worker {living}) "
        "AND NOT EXISTS (SELECT 1 FROM cycles c WHERE c.id = d.cycle AND c.state = 'open') "
        "ORDER BY cycle LIMIT ?",
        *(addresses, ids, limit),
    )
    return [Due(*row) for row in rows]


def claim(tx: Transaction, worker: str, roles: Iterable[str]) -> Due | None:
    for due in ready(tx, roles, 1):
        tx.change("UPDATE summaries_due SET worker = ? WHERE namespace = ? AND thread = ?", worker, *due[:2])
        return due
    return None


def remove(tx: Transaction, due: Due) -> None:
    tx.change("DELETE FROM summaries_due WHERE namespace = ? AND thread = ?", due.namespace, due.thread)
