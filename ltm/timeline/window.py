"""What a brain's window needs to know of a thread, beyond its turns."""

from collections.abc import Iterable

from ltm.db.database import Transaction
from ltm.records import Block
from ltm.timeline import blocks


def handlers(tx: Transaction, messages: Iterable[int]) -> list[tuple[int, int, bool]]:
    """Each cycle that took one of the messages: its number, its message, and whether it is unfinished."""
    among, ids = tx.among(messages)
    return tx.rows(f"SELECT id, message, finished_at IS NULL FROM cycles WHERE message {among}", ids)


def turns_of(tx: Transaction, cycles: Iterable[int], message: Block) -> list[Block]:
    """What these cycles said and sent that is in sight, but not before the message in its thread."""
    among, ids = tx.among(cycles)
    where = f"b.cycle {among} AND b.thread IS NOT NULL AND (b.thread <> ? OR b.id > ?) AND {blocks.IN_SIGHT}"
    return blocks.select(tx, f"{where} ORDER BY b.id", ids, message.thread, message.id)
