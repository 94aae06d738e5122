"""Questions about who has said what to whom, for those who follow the timeline or report on it."""

from collections.abc import Iterable
from typing import Any

from ltm.db.database import Transaction
from ltm.records import Block
from ltm.timeline import blocks


def last_block(tx: Transaction, commit: int | None = None) -> int:
    """The id of the newest block, or of the newest as of a commit. It is 0 if there is none."""
    sql = "SELECT id FROM blocks WHERE commit_number <= ? ORDER BY id DESC LIMIT 1"
    with tx.unconfined():  # It is only a place to start from, and a namespace may have no block near it.
        return int(tx.value(sql, blocks.END if commit is None else commit) or 0)


def message_counts(tx: Transaction, recent: int) -> list[tuple[str, str, int]]:
    """Each speaker and recipient in the last `recent` blocks, with their messages' count, busiest first."""
    return tx.rows(
        "SELECT speaker, recipient, count(*) FROM blocks WHERE id > ? AND recipient IS NOT NULL "
        "AND kind <> 'system' GROUP BY speaker, recipient ORDER BY 3 DESC, 1, 2",
        last_block(tx) - recent,
    )


def turns_of_cycle(tx: Transaction, cycle: int) -> list[Block]:
    """All that a cycle said and sent, oldest first."""
    return blocks.select(tx, "b.cycle = ? AND b.thread IS NOT NULL ORDER BY b.id", cycle)


def said_in(tx: Transaction, thread: str, after: int) -> list[Block]:
    """What brains have said to the person in a thread since a block, oldest first."""
    where = f"b.thread = ? AND b.id > ? AND b.recipient = 'user' AND {blocks.VISIBLE} ORDER BY b.id"
    return blocks.select(tx, where, thread, after)


def through_replies(tx: Transaction, message: Block) -> tuple[list[Block], bool]:
    """A message's thread up to the person's next one, and whether there is no next.

    Turns that were forgotten or erased are among them, so that a client's history cannot bring them back.
    """
    next_ = blocks.listing(tx, message.thread, where="b.kind = 'user'", after=message.id, limit=1)
    return blocks.listing(tx, message.thread, where="1 = 1", before=next_[0].id if next_ else None), not next_


def next_in_thread(tx: Transaction, after: int, thread: str, replies: bool) -> Block | None:
    """A thread's next turn that is a message to nobody. Only with `replies` do assistants' turns count."""
    return _next(tx, after, replies, "b.thread = ? AND b.recipient IS NULL", thread)


def next_message(tx: Transaction, after: int, addresses: Iterable[str], replies: bool) -> Block | None:
    """A person's next message to any of the addresses.

    With `replies`, other brains' messages to them count too, and so does what they say to a person.
    """
    among, wanted = tx.among(addresses)
    if not replies:
        return _next(tx, after, replies, f"b.recipient {among}", wanted)
    whose = f"(b.recipient {among} OR (b.speaker {among} AND b.recipient = 'user'))"
    return _next(tx, after, replies, whose, wanted, wanted)


def _next(tx: Transaction, after: int, replies: bool, whose: str, *parameters: Any) -> Block | None:
    kinds = "b.kind IN ('user', 'assistant')" if replies else "b.kind = 'user'"
    where = f"b.id > ? AND {kinds} AND {whose} AND {blocks.VISIBLE} ORDER BY b.id LIMIT 1"
    return next(iter(blocks.select(tx, where, after, *parameters)), None)
