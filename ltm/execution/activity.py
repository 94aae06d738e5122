"""Questions about what the brains are doing, and have done."""

from collections.abc import Iterable

from ltm.db.database import Transaction
from ltm.execution import cycles, inbox
from ltm.execution.cycles import CycleRecord, State
from ltm.limits import checked_label
from ltm.records import Block


def latest_cycles(
    tx: Transaction, limit: int, brain: str | None, state: State | None, before: int | None
) -> list[CycleRecord]:
    """Newest first. A filter that is None lets every cycle through."""
    brain = None if brain is None else checked_label(brain, "brain")
    tests = {"id > ?": 0, "brain = ?": brain, "state = ?": state, "id < ?": before}
    given = {sql: value for sql, value in tests.items() if value is not None}
    return cycles.select(tx, f"{' AND '.join(given)} ORDER BY id DESC LIMIT ?", *given.values(), limit)


def open_cycles(tx: Transaction) -> list[CycleRecord]:
    return cycles.select(tx, "state = 'open'")


def has_open_cycle(tx: Transaction, brain: str) -> bool:
    return tx.row("SELECT 1 FROM cycles WHERE brain = ? AND state = 'open'", brain) is not None


def count_dead_letters(tx: Transaction) -> int:
    return int(tx.value("SELECT count(*) FROM cycles WHERE state = 'dead'"))


def ended_cycle(tx: Transaction, message: int) -> CycleRecord | None:
    """The last cycle that took this message and has ended."""
    found = cycles.select(tx, "message = ? AND state <> 'open' ORDER BY id DESC LIMIT 1", message)
    return found[0] if found else None


def is_under_way(tx: Transaction, message: Block) -> bool:
    """Whether a message still waits for its brain, or its cycle has not ended."""
    if message.recipient is not None and inbox.is_waiting(tx, message.recipient, message.id):
        return True
    return tx.row("SELECT 1 FROM cycles WHERE message = ? AND state = 'open'", message.id) is not None


def took_later_message(tx: Transaction, cycle: int | None, block: int) -> bool:
    """Whether the cycle's message came after this block."""
    return tx.row("SELECT 1 FROM cycles WHERE id = ? AND message > ?", cycle, block) is not None


def is_any_running(tx: Transaction, unless_woken_by: Iterable[str]) -> bool:
    """Whether a worker holds a cycle, other than in a chain that one of these system senders began."""
    among, senders = tx.among(unless_woken_by)
    sql = (
        "SELECT 1 FROM cycles c JOIN cycles r ON r.id = COALESCE(c.root, c.id) "
        "JOIN blocks b ON b.id = r.message WHERE c.state = 'open' AND c.worker IS NOT NULL "
        f"AND NOT (b.kind = 'system' AND b.speaker {among}) LIMIT 1"
    )
    return tx.row(sql, senders) is not None
