"""How a memory moves between fading, salient and gone."""

from datetime import timedelta
from itertools import zip_longest
from typing import Any

from ltm.db.database import Row, Transaction
from ltm.errors import Conflict, NotFound
from ltm.ids import MemId, fold, key_of, untagged
from ltm.limits import checked_text
from ltm.memory import memories, names, versions
from ltm.memory.memories import Head
from ltm.memory.statements import UNDATED, Validity
from ltm.memory.versions import Author, add_event, refuse_relative
from ltm.records import Event, Memory
from ltm.timeline import exchanges
from ltm.times import SECOND, AsOf, from_micros, from_optional, to_micros

FADE_AFTER = timedelta(days=7)
EARLIER = "earlier value"
"""The cause of a mention that adds to a memory's past, and leaves its present value."""


def mention(
    tx: Transaction,
    id: MemId,
    text: str,
    by: Author,
    fade_after: timedelta = FADE_AFTER,
    validity: Validity = UNDATED,
) -> Memory:
    """Report a fact. The name in `id` is its keyword, or the name of the live memory that holds it.

    A fact is only ever reported to the transaction's own namespace, and so corrects none above it.
    """
    refuse_relative(id)
    text = checked_text(text)
    head, keyword = _mentioned(tx, id), untagged(id).name
    if head is None:
        new = untagged(id.latest) if tx.reach.is_confined else id.latest
        latest = versions.create(tx, new, text, by, rename=True, validity=validity)
        head = memories.head_of(tx, latest.id, live=True)
        cause, expires_at = "first mention", tx.stamp().at + round(fade_after.total_seconds() * SECOND)
    elif tx.row("SELECT 1 FROM events WHERE memory = ? AND block = ?", head.row, by.block):
        return memories.version(tx, head.id)
    else:
        latest = versions.state(tx, head, text, by, validity)
        stated = latest if latest.text == text else memories.last_saying(tx, latest.id, text) or latest
        cause = EARLIER if latest.text != text else "said again" if latest.id == head.id else "new value"
        expires_at = None
        head = head._replace(id=stated.id)
    tx.change(
        "UPDATE memories SET keyword = ?, keyword_key = ? WHERE id = ? AND keyword IS NULL",
        *(keyword, fold(keyword), head.row),
    )
    add_event(tx, head, "mention", cause, expires_at, by)
    return memories.version(tx, latest.id)


def pin(tx: Transaction, id: MemId, by: Author, cause: str = "pinned") -> Memory:
    refuse_relative(id)
    head = memories.head_of(tx, id, live=True)
    add_event(tx, head, "pin", cause, None, by)
    return memories.version(tx, head.id)


def forget(tx: Transaction, id: MemId, by: Author, cause: str = "forgotten", hide: bool = True) -> None:
    """With `hide`, the turns that give the memory away go out of sight too."""
    refuse_relative(id)
    head = memories.head_of(tx, id, live=True)
    add_event(tx, head, "forget", cause, tx.stamp().at, by)
    if hide:
        exchanges.hide_copies(tx, head.row)


def unforget(tx: Transaction, id: MemId, by: Author) -> Memory:
    refuse_relative(id)
    head = memories.head_to_change(tx, id, live=False)
    if head.erased_at is not None:
        raise NotFound(f"The memory {id.latest} was erased, and nothing can bring it back.")
    memory = memories.version(tx, head.id)
    if head.is_live(tx.now):
        return memory
    if memory.keyword and (rival := holder(tx, head.namespace, id.agent, memory.keyword)):
        raise Conflict(
            f"The keyword {memory.keyword} is live again, as {rival.id.latest}. Forget that one first.",
            memories.version(tx, rival.id),
        )
    add_event(tx, head, "unforget", "brought back", None, by)
    tx.change("DELETE FROM hidden WHERE memory = ?", head.row)
    return memories.version(tx, head.id)


def events(tx: Transaction, id: MemId, as_of: AsOf = None) -> list[Event]:
    """A memory's events, oldest first, with an `expire` wherever a timer ran out."""
    head, now = memories.head_of(tx, id, live=False), tx.instant(as_of)
    written = select(tx, "m.id = ? AND e.committed_at <= ? ORDER BY e.id", head.row, now)
    found = []
    for event, following in zip_longest(written, written[1:]):
        found.append(event)
        until = to_micros(following.committed_at) - 1 if following else now
        if (timer := event.expires_at) and to_micros(timer) <= until:
            found.append(
                Event(event.id, "expire", "not said again", "gone", None, "system", None, None, None, timer)
            )
    return found


def mentioned_in(tx: Transaction, memory: Memory) -> int | None:
    """The block whose mention wrote this version, if one did."""
    found = select(tx, "m.key = ? AND e.commit_number = ?", key_of(memory.id), memory.commit)
    if any(event.cause == EARLIER and event.id != memory.id for event in found):  # It was only written again.
        original = memories.last_saying(tx, memory.id.with_version(memory.version - 1), memory.text)
        return mentioned_in(tx, original) if original else None
    return next((event.block for event in found if event.block is not None), None)


def select(tx: Transaction, where: str, *parameters: Any) -> list[Event]:
    """The events, known as `e`, of memories `m` that match."""
    sql = (
        "SELECT m.agent, m.brain, m.name, e.version, e.kind, e.cause, e.expires_at, e.author, e.cycle, "
        "e.block, e.commit_number, e.committed_at FROM memories m JOIN events e ON e.memory = m.id"
    )
    return [_event(row) for row in tx.rows(f"{sql} WHERE {where}", *parameters)]


def is_claimed(tx: Transaction, id: MemId) -> bool:
    """Whether a mention under this id would go to a memory that exists."""
    return _mentioned(tx, id) is not None


def holder(tx: Transaction, namespace: str, agent: str, keyword: str) -> Head | None:
    """The live memory that has this keyword in this namespace."""
    where = "agent_key = ? AND keyword_key = ? AND namespace = ? AND (expires_at IS NULL OR expires_at > ?)"
    return memories.select_head(tx, where, fold(agent), fold(keyword), namespace, tx.now)


def _mentioned(tx: Transaction, id: MemId) -> Head | None:
    """The live memory that a mention goes to. With a tag, the operator can name one in any namespace."""
    if tx.reach.is_confined or untagged(id) == id:
        head = holder(tx, tx.reach.home, id.agent, untagged(id).name)
        if head is None and (own := names.at_home(tx, id)):
            head = memories.find_head(tx, own)
    else:
        head = memories.find_head(tx, id)
    return head if head and head.is_live(tx.now) else None


def _event(row: Row) -> Event:
    kind, cause, expiry, author, cycle, block, commit, at = row[4:]
    tier = memories.tier_of(expiry, at)
    timer = from_optional(expiry) if tier == "fading" else None
    return Event(MemId(*row[:4]), kind, cause, tier, timer, author, cycle, block, commit, from_micros(at))
