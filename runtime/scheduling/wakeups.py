"""The messages with which the system itself wakes a brain."""

from typing import Literal

from ltm.db.database import Transaction
from ltm.db.keyvalue import KeyValue
from ltm.execution import activity, inbox, journal
from ltm.execution.inbox import OUTSIDE, Origin

Sender = Literal["timer", "rom", "watch", "ledger"]

_LAST_SENT = KeyValue("woke:", int, per_namespace=True)
"""For each address and text, the block of the last such wake-up."""


def wake_up(tx: Transaction, address: str, sender: Sender, text: str, origin: Origin = OUTSIDE) -> None:
    """Send it, unless the same one is waiting or parked: a slow brain is never buried in wake-ups."""
    key = f"{address}:{journal.digest(text)}"
    last = _LAST_SENT.get(tx, key) or 0
    if not (inbox.is_waiting(tx, address, last) or activity.is_parked(tx, last)):
        block = inbox.post(tx, address, text, sender=sender, kind="system", origin=origin)
        _LAST_SENT.put(tx, key, block.id)


def has_other_work(tx: Transaction) -> bool:
    """Whether a cycle is running that no timer or ROM source set off. Those two alone keep no run alive."""
    return activity.is_any_running(tx, unless_woken_by=["timer", "rom"])
