"""What a brain's window needs to know of a thread, beyond its turns."""

from collections.abc import Iterable

from ltm.db.database import Transaction
from ltm.records import Block
from ltm.timeline import blocks


def handlers(tx: Transaction, messages: Iterable[int]) -> list[tuple[int, int, bool]]:
    """Each cycle that took one of the messages: its number, its message, and whether it is unfinished."""
    among, ids = tx.among(messages)
    return tx.rows(f"SELECT id, message, finished_at IS NULL FROM cycles WHERE message {among}", ids)


def turns_of(tx: Transaction, cycles: Iterable[int]) -> list[Block]:
    """What these cycles said and sent that is in sight, oldest first."""
    among, ids = tx.among(cycles)
    return blocks.select(
        tx, f"b.cycle {among} AND b.thread IS NOT NULL AND {blocks.IN_SIGHT} ORDER BY b.id", ids
    )
