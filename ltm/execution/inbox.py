"""Messages on their way to brains."""

from collections.abc import Iterable, Sequence, Sized
from typing import NamedTuple

from ltm.db.database import Row, Transaction
from ltm.errors import InvalidInput
from ltm.execution import lanes
from ltm.ids import EOT, is_name
from ltm.limits import checked_label
from ltm.records import Block, BlockKind
from ltm.timeline import blocks

PERSON = "user"

_COLUMNS = "block, recipient, hops, root, conversation, awaited, cycle, lane"
_IS_READY = "SELECT 1 FROM (SELECT 1 FROM inbox WHERE recipient = ? AND blocked = 0 ORDER BY block LIMIT 1) r"
_FIRST = (
    f"SELECT {_COLUMNS} FROM inbox WHERE (recipient, block) = "
    "(SELECT recipient, block FROM inbox WHERE recipient = ? AND blocked = 0 ORDER BY block LIMIT 1)"
)
"""Asked for whole rows, SQLite would pass over the index of ready messages, and read every blocked one."""


class Origin(NamedTuple):
    """How far a message is from the outside world, and the cycle and the thread that began its chain."""

    hops: int = 0
    root: int | None = None
    conversation: str | None = None


OUTSIDE = Origin()


class Waiting(NamedTuple):
    """A message in an inbox. With a `cycle`, it is one that is to go on from its journal."""

    block: int
    recipient: str
    origin: Origin = OUTSIDE
    awaited: bool = False
    cycle: int | None = None
    lane: str | None = None


def thread_between(sender: str, recipient: str) -> str:
    return "~".join(sorted((sender, recipient)))


def checked_speaker(speaker: str) -> str:
    """A person's name, which must not pass for a brain's."""
    agent, _, brain = checked_label(speaker, "speaker").strip().strip(EOT).partition(":")
    if is_name(agent) and is_name(brain):
        raise InvalidInput(f"The speaker {speaker!r:.80} looks like a brain's address. Leave out the colon.")
    return speaker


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
    """Send a message from outside any cycle. Those that name a thread are handled in order."""
    named = thread_between(sender, recipient) if thread is None else thread
    block = blocks.append(tx, named, sender, text, kind, recipient=recipient)
    enqueue(tx, Waiting(block.id, recipient, origin, lane=None if thread is None else lanes.lane_of(block)))
    return block


def enqueue(tx: Transaction, message: Waiting) -> None:
    """One that has a lane waits there for its turn."""
    block, recipient, origin, awaited, cycle, lane = message
    tx.change(
        f"INSERT INTO inbox ({_COLUMNS}, blocked) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(block, recipient, *origin, int(awaited), cycle, lane, int(lane is not None)),
    )
    lanes.advance(tx, lane)


def pop(tx: Transaction, inboxes: Sequence[str]) -> Waiting | None:
    """Take out the next message for any of the addresses. The caller is to begin its cycle."""
    rows = tx.rows(" UNION ALL ".join([_FIRST] * len(inboxes)), *inboxes)
    if not rows:
        return None
    message = _waiting(min(rows))
    tx.change("DELETE FROM inbox WHERE recipient = ? AND block = ?", message.recipient, message.block)
    return message


def remove(tx: Transaction, ids: Iterable[int]) -> list[Waiting]:
    """Take out those of these blocks that are waiting, and let their lanes go on."""
    among, wanted = tx.among(ids)
    removed = [_waiting(row) for row in tx.rows(f"SELECT {_COLUMNS} FROM inbox WHERE block {among}", wanted)]
    tx.change(f"DELETE FROM inbox WHERE block {among}", wanted)
    for lane in {message.lane for message in removed}:
        lanes.advance(tx, lane)
    return removed


def has_any(tx: Transaction, inboxes: Sequence[str]) -> bool:
    """Whether a message may be taken now."""
    return bool(tx.rows(" UNION ALL ".join([_IS_READY] * len(inboxes)), *inboxes))


def has_any_later(tx: Transaction, inboxes: Sequence[str]) -> Sized:
    """The same, for a write that needs to know only once it has returned: the result is empty if none may."""
    return tx.rows_later(" UNION ALL ".join([_IS_READY] * len(inboxes)), *inboxes)


def is_waiting(tx: Transaction, recipient: str, block: int) -> bool:
    return tx.row("SELECT 1 FROM inbox WHERE recipient = ? AND block = ?", recipient, block) is not None


def is_behind_parked(tx: Transaction, recipient: str, block: int) -> bool:
    """Whether a message waits in a lane that a parked cycle holds."""
    lane = tx.value("SELECT lane FROM inbox WHERE recipient = ? AND block = ?", recipient, block)
    holder = lanes.holder(tx, lane) if lane else None
    return holder is not None and holder[1] == "parked"


def counts(tx: Transaction) -> dict[str, int]:
    """All the waiting messages of each address."""
    return dict(tx.rows("SELECT recipient, count(*) FROM inbox GROUP BY recipient"))


def ready_counts(tx: Transaction, most: int) -> dict[str, int]:
    """How many messages each address may take now, up to `most`. A long backlog is not read to its end."""
    ready = "FROM inbox WHERE blocked = 0"
    sql = (
        f"WITH RECURSIVE r(address) AS (SELECT min(recipient) {ready} UNION ALL "
        f"SELECT (SELECT min(recipient) {ready} AND recipient > address) FROM r WHERE address IS NOT NULL) "
        f"SELECT address, (SELECT count(*) FROM (SELECT 1 {ready} AND recipient = address LIMIT ?) few) "
        "FROM r WHERE address IS NOT NULL"
    )
    return dict(tx.rows(f"SELECT * FROM ({sql}) counted", most))


def _waiting(row: Row) -> Waiting:
    block, recipient, hops, root, conversation, awaited, cycle, lane = row
    return Waiting(block, recipient, Origin(hops, root, conversation), bool(awaited), cycle, lane)
