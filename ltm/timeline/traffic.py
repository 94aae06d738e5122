"""Questions about who has said what to whom, for those who follow the timeline or report on it."""

from typing import Any, NamedTuple

from ltm.db.database import Transaction
from ltm.execution import jobs
from ltm.records import Block
from ltm.timeline import blocks

_AHEAD = 5_000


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


class Feed(NamedTuple):
    """Turns for the compactor: a person's messages to any of the `addresses`, or else those of a `thread`.

    With `replies`, other brains' messages to them count too, and what they say to a person. In a thread, only
    turns that are messages to nobody count, and those of assistants only with `replies`.
    """

    addresses: tuple[str, ...]
    thread: str | None
    replies: bool


def next_of(tx: Transaction, feed: Feed, after: int, unless: jobs.Done) -> Block | None:
    return next(iter(_of_feed(tx, feed, unless, "b.id > ?", [after], 1)), None)


def beside(tx: Transaction, feed: Feed, first: Block, unless: jobs.Done, limit: int) -> list[Block]:
    """This turn, and the feed's next ones in its namespace, from a stretch of bounded length."""
    where = "b.id BETWEEN ? AND ? AND b.namespace = ?"
    return _of_feed(tx, feed, unless, where, [first.id, first.id + _AHEAD, first.namespace or ""], limit)


def _of_feed(
    tx: Transaction, feed: Feed, unless: jobs.Done, where: str, parameters: list[Any], limit: int
) -> list[Block]:
    among, wanted = tx.among(feed.addresses)
    if feed.thread is not None:
        whose, names = "b.thread = ? AND b.recipient IS NULL", [feed.thread]
    elif feed.replies:
        whose, names = f"(b.recipient {among} OR (b.speaker {among} AND b.recipient = 'user'))", [wanted] * 2
    else:
        whose, names = f"b.recipient {among}", [wanted]
    kinds = "b.kind IN ('user', 'assistant')" if feed.replies else "b.kind = 'user'"
    done, by = unless.test(tx)
    sql = f"{where} AND {kinds} AND {whose} AND {blocks.VISIBLE} AND NOT {done} ORDER BY b.id LIMIT ?"
    return blocks.select(tx, sql, *parameters, *names, *by, limit)


def spoken_before(tx: Transaction, turn: Block, limit: int) -> list[Block]:
    """What people and brains last said in its thread, oldest first."""
    spoken = f"b.kind IN ('user', 'assistant') AND {blocks.IN_SIGHT}"
    return blocks.listing(tx, turn.thread, where=spoken, before=turn.id, limit=limit)
