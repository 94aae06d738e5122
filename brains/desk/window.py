"""Reading a thread backwards, for the recent window."""

from collections.abc import Iterator, Sequence

from ltm import Block
from ltm.db.database import Transaction
from ltm.timeline import blocks

PAGE = 100


def recent_turns(tx: Transaction, message: Block, cycle: int, inboxes: Sequence[str]) -> Iterator[Block]:
    """The thread, newest first, without this cycle's own turns or the messages still to be handled."""
    waiting, addresses = tx.among(inboxes)
    where = (
        f"b.id <> ? AND COALESCE(b.cycle, 0) <> ? AND {blocks.VISIBLE} AND NOT EXISTS "
        f"(SELECT 1 FROM inbox i WHERE i.recipient {waiting} AND i.block = b.id)"
    )
    before = None
    while page := blocks.listing(
        tx, message.thread, where=where, parameters=(message.id, cycle, addresses), before=before, limit=PAGE
    ):
        yield from reversed(page)
        before = page[0].id


def in_order_of_exchange(tx: Transaction, window: list[Block], own: Sequence[str]) -> list[Block]:
    """Put each reply after its message. They are apart in the thread when several messages queued up."""
    among, cycles = tx.among({block.cycle for block in window if block.cycle and block.speaker in own})
    answered: dict[int | None, int] = dict(
        tx.rows(f"SELECT id, message FROM cycles WHERE id {among}", cycles)
    )
    shown = {block.id for block in window}

    def place(block: Block) -> tuple[int, int]:
        message = answered.get(block.cycle, block.id)
        return message if message in shown else block.id, block.id

    return sorted(window, key=place)
