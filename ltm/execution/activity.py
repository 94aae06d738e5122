"""Questions about what the brains are doing, and have done."""

from collections.abc import Iterable

from ltm.db.database import Transaction
from ltm.execution import cycles, inbox
from ltm.execution.cycles import CycleRecord
from ltm.records import Block


def open_cycles(tx: Transaction) -> list[CycleRecord]:
    return cycles.select(tx, "state = 'open'")


def has_open_cycle(tx: Transaction, brain: str) -> bool:
    return tx.row("SELECT 1 FROM cycles WHERE brain = ? AND state = 'open'", brain) is not None


def count_dead_letters(tx: Transaction) -> int:
    return int(tx.value("SELECT count(*) FROM cycles WHERE state = 'dead'"))


def ended_cycle(tx: Transaction, message: int) -> CycleRecord | None:
    """The last cycle that took this message and has ended."""
    found = cycles.select(
        tx, "message = ? AND state NOT IN ('open', 'parked') ORDER BY id DESC LIMIT 1", message
    )
    return found[0] if found else None


def is_under_way(tx: Transaction, message: Block) -> bool:
    """Whether a message is being handled, or is about to be. Waiting for a parked cycle does not count."""
    if message.recipient is not None and inbox.is_waiting(tx, message.recipient, message.id):
        return not inbox.is_behind_parked(tx, message.recipient, message.id)
    return tx.row("SELECT 1 FROM cycles WHERE message = ? AND state = 'open'", message.id) is not None


def work_for(tx: Transaction, conversation: str) -> dict[int, str]:
    """The messages of a conversation's chains that are being handled or may be taken now, and by whom."""
    sql = (
        "SELECT b.id, c.brain FROM cycles c JOIN blocks b ON b.id = c.message "
        "WHERE c.state = 'open' AND COALESCE(c.conversation, b.thread) = ? UNION ALL "
        "SELECT b.id, i.recipient FROM inbox i JOIN blocks b ON b.id = i.block "
        "LEFT JOIN cycles c ON c.id = i.cycle "
        "WHERE i.blocked = 0 AND COALESCE(i.conversation, c.conversation, b.thread) = ?"
    )
    return dict(tx.rows(sql, conversation, conversation))


def is_parked(tx: Transaction, message: int) -> bool:
    return tx.row("SELECT 1 FROM cycles WHERE message = ? AND state = 'parked'", message) is not None


def has_chain_ended(tx: Transaction, message: int) -> bool:
    """Whether a message from outside has been handled, and so have all that it led to."""
    root = tx.value("SELECT max(id) FROM cycles WHERE message = ?", message) or 0
    unfinished = "SELECT 1 FROM cycles WHERE (id = ? OR root = ?) AND state ="
    sql = (
        f"{unfinished} 'open' UNION ALL {unfinished} 'parked' UNION ALL "
        "SELECT 1 FROM inbox WHERE block = ? OR root = ? LIMIT 1"
    )
    return tx.row(sql, root, root, root, root, message, root) is None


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


def successor(tx: Transaction, cycle: CycleRecord) -> int | None:
    """The cycle that took a dead letter's message afresh, once one has."""
    found: int | None = tx.value(
        "SELECT min(id) FROM cycles WHERE message = ? AND id > ?", cycle.message, cycle.id
    )
    return found
