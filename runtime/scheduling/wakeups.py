"""The messages with which the system itself wakes a brain."""

from typing import Literal

from ltm.db.database import Transaction
from ltm.execution import inbox, journal, marks
from ltm.execution.inbox import OUTSIDE, Origin

Sender = Literal["timer", "rom", "watch", "ledger"]


def wake_up(tx: Transaction, address: str, sender: Sender, text: str, origin: Origin = OUTSIDE) -> None:
    """Send it, unless the same one is still waiting: a slow brain is never buried in wake-ups."""
    mark = f"woke:{address}:{journal.digest(text)}"
    if not inbox.is_waiting(tx, address, int(marks.get(tx, mark) or 0)):
        block = inbox.post(tx, address, text, sender=sender, kind="system", origin=origin)
        marks.put(tx, mark, str(block.id))


def has_other_work(tx: Transaction) -> bool:
    """Whether a cycle is running that no timer or ROM source set off. Those two alone keep no run alive."""
    sql = (
        "SELECT 1 FROM cycles c JOIN cycles r ON r.id = COALESCE(c.root, c.id) "
        "JOIN blocks b ON b.id = r.message WHERE c.state = 'open' AND c.worker IS NOT NULL "
        "AND NOT (b.kind = 'system' AND b.speaker IN ('timer', 'rom')) LIMIT 1"
    )
    return tx.row(sql) is not None
