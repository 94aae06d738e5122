"""Messages on their way to brains, and requests that wait for a reply."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ltm.db.database import Transaction
from ltm.records import Block, BlockKind
from ltm.timeline import blocks

PERSON = "user"

_FIRST = (
    "SELECT * FROM (SELECT block, recipient, hops, root, awaited, cycle FROM inbox "
    "WHERE recipient = ? ORDER BY block LIMIT 1) one"
)


class Origin(NamedTuple):
    """How far a message is from the outside world, and the cycle that began its chain."""

    hops: int = 0
    root: int | None = None


OUTSIDE = Origin()


def thread_between(sender: str, recipient: str) -> str:
    return "~".join(sorted((sender, recipient)))


def post(
    tx: Transaction,
    recipient: str,
    text: str,
    *,
    sender: str = PERSON,
    kind: BlockKind = "user",
    thread: str | None = None,
    origin: Origin = OUTSIDE,
) -> Block:
    """Send a message from outside any cycle."""
    thread = thread_between(sender, recipient) if thread is None else thread
    block = blocks.append(tx, thread, sender, text, kind, recipient=recipient)
    enqueue(tx, recipient, block.id, origin)
    return block


def enqueue(
    tx: Transaction,
    recipient: str,
    block: int,
    origin: Origin,
    awaited: bool = False,
    cycle: int | None = None,
) -> None:
    tx.change(
        "INSERT INTO inbox (recipient, block, hops, root, awaited, cycle) VALUES (?, ?, ?, ?, ?, ?)",
        *(recipient, block, *origin, int(awaited), cycle),
    )


def oldest(
    tx: Transaction, inboxes: Sequence[str]
) -> tuple[int, str, int, int | None, int, int | None] | None:
    """The block, recipient, hops, root, awaited and cycle of the next message for any of the addresses."""
    return min(tx.rows(" UNION ALL ".join([_FIRST] * len(inboxes)), *inboxes), default=None)


def has_any(tx: Transaction, inboxes: Sequence[str]) -> bool:
    return any(tx.rows("SELECT 1 FROM inbox WHERE recipient = ? LIMIT 1", address) for address in inboxes)


def is_waiting(tx: Transaction, recipient: str, block: int) -> bool:
    return tx.row("SELECT 1 FROM inbox WHERE recipient = ? AND block = ?", recipient, block) is not None


def counts(tx: Transaction) -> dict[str, int]:
    return dict(tx.rows("SELECT recipient, count(*) FROM inbox GROUP BY recipient"))


def await_reply(tx: Transaction, block: int, cycle: int, until: int) -> None:
    tx.change("INSERT INTO requests (block, cycle, until) VALUES (?, ?, ?)", block, cycle, until)


def answer(tx: Transaction, request: int, reply: int) -> None:
    tx.change("UPDATE requests SET reply = ? WHERE block = ? AND reply IS NULL", reply, request)


def reply_to(tx: Transaction, request: int) -> tuple[int | None, str | None]:
    """The reply's block if there is one, and the state of the cycle that took the request if one has."""
    reply = tx.value("SELECT reply FROM requests WHERE block = ?", request)
    state = tx.value("SELECT state FROM cycles WHERE message = ? ORDER BY id DESC LIMIT 1", request)
    return reply, "dead" if state == "dropped" else state


def would_deadlock(tx: Transaction, asker: str, asked: str, members: Callable[[str], Sequence[str]]) -> bool:
    """Whether every brain at the address `asked` would be waiting, in the end, for `asker`."""
    rows = tx.rows(
        "SELECT c.brain, b.recipient, taker.brain FROM cycles c JOIN requests r ON r.cycle = c.id "
        "JOIN blocks b ON b.id = r.block LEFT JOIN cycles taker ON taker.message = r.block "
        "WHERE c.state = 'open' AND r.reply IS NULL AND r.until > ? "
        "AND COALESCE(taker.state, 'open') = 'open'",
        tx.wall_time(),
    )
    waits = [(brain, [taker] if taker else members(address)) for brain, address, taker in rows]
    stuck = {asker}
    while more := {brain for brain, helpers in waits if helpers and stuck.issuperset(helpers)} - stuck:
        stuck |= more
    return stuck.issuperset(members(asked))
