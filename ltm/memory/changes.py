"""What changed: the log of writes, and the difference between two instants."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ltm.db.database import Transaction
from ltm.errors import InvalidInput
from ltm.ids import MemId, key_of
from ltm.limits import checked_count
from ltm.memory import memories, tiers
from ltm.memory.memories import View
from ltm.records import Difference, Event, Memory
from ltm.times import AsOf

Entry = Memory | Event


@dataclass(frozen=True)
class Writes:
    """A choice among versions and events: those after `since`, up to and including `until`."""

    id: MemId | None = None
    agent: str | None = None
    author: str | None = None
    cycle: int | None = None
    since: AsOf = None
    until: AsOf = None

    def sql(self, tx: Transaction, table: str) -> tuple[str, list[Any]]:
        """A test on `versions v` or `events e`, joined to `memories m`."""
        row = table[0]
        tests = {
            "m.id = ?": None if self.id is None else memories.head_of(tx, self.id, live=False).row,
            "m.agent_key = ?": None if self.agent is None else memories.agent_key(self.agent),
            f"{row}.cycle = ?": None if self.cycle is None else checked_count(self.cycle, "cycle"),
            f"{row}.id > ?": 0 if self.since is None else _last_row(tx, table, self.since),
            f"{row}.id <= ?": None if self.until is None else _last_row(tx, table, self.until),
        }
        asked = {sql: value for sql, value in tests.items() if value is not None}
        if self.author is not None:
            asked.update([memories.signed_by(tx, table, self.author)])
        return " AND ".join(asked), list(asked.values())


def log(tx: Transaction, writes: Writes, limit: int | None = None) -> list[Entry]:
    """The last `limit` versions and events, oldest first. Within a commit, versions come first."""
    room = checked_count(limit, "limit")
    where, parameters = writes.sql(tx, "versions")
    versions = View(tx).select(f"{where} ORDER BY v.id DESC LIMIT ?", *parameters, room)
    where, parameters = writes.sql(tx, "events")
    events = tiers.select(tx, f"{where} ORDER BY e.id DESC LIMIT ?", *parameters, room)
    entries = _in_order(versions[::-1], events[::-1])
    return entries[max(0, len(entries) - room) :]


def stories(tx: Transaction, ids: Iterable[MemId]) -> list[list[Entry]]:
    """The whole log of each of these memories, in the order of their ids."""
    found: dict[str, list[Entry]] = {key: [] for key in sorted(set(map(key_of, ids)))}
    among, keys = tx.among(list(found))
    versions = View(tx).select(f"m.key {among} ORDER BY v.id", keys)
    for entry in _in_order(versions, tiers.select(tx, f"m.key {among} ORDER BY e.id", keys)):
        found[key_of(entry.id)].append(entry)
    return list(found.values())


def learned_from(tx: Transaction, block: int) -> list[Memory]:
    """The versions that a turn stated or pinned, but for those that have been erased."""
    events = "SELECT memory, version FROM events WHERE block = ? AND kind IN ('mention', 'pin')"
    where = f"(v.memory, v.version) IN ({events}) AND m.erased_at IS NULL ORDER BY v.id"
    return View(tx).select(where, block)


def commit_at(tx: Transaction, instant: int) -> int:
    """The number of the last commit up to an instant, or 0."""
    sql = "SELECT number FROM commits WHERE at <= ? ORDER BY number DESC LIMIT 1"
    return int(tx.value(sql, instant) or 0)


def last_change(tx: Transaction, commit: int) -> int:
    """The last commit up to this one that changed a memory, or 0."""
    return max(_nearest(tx, "commit_number <= ? ORDER BY id DESC", commit), default=0)


def next_change(tx: Transaction, commit: int) -> int | None:
    """The first commit after this one that changed a memory."""
    return min(_nearest(tx, "commit_number > ? ORDER BY id", commit), default=None)


def _nearest(tx: Transaction, where: str, commit: int) -> list[int]:
    return [
        number
        for table in ("versions", "events")
        for number in tx.column(f"SELECT commit_number FROM {table} WHERE {where} LIMIT 1", commit)
    ]


def diff(tx: Transaction, since: AsOf, until: AsOf, agent: str | None) -> list[Difference]:
    if since is None:
        raise InvalidInput("A diff needs a time or a commit number to start from. 0 is the empty store.")
    first, last = sorted((tx.instant(since), tx.instant(until)))
    touched = (
        "m.id IN (SELECT memory FROM versions WHERE id > ? AND committed_at <= ? UNION "
        "SELECT memory FROM events WHERE committed_at BETWEEN ? AND ? OR expires_at BETWEEN ? AND ?)"
    )
    earlier = since if tx.instant(since) == first else until
    span = (_last_row(tx, "versions", earlier), last, first, last, first, last)

    def live_at(as_of: AsOf) -> dict[str, Memory]:
        view = View(tx, as_of)
        where, parameters = memories.Filter(agent).sql(view)
        return {
            key_of(memory.id): memory for memory in view.select(f"{where} AND {touched}", *parameters, *span)
        }

    before, after = live_at(since), live_at(until)
    pairs = ((before.get(key), after.get(key)) for key in sorted(before | after))
    return [Difference(old, new) for old, new in pairs if not (old and new and same_content(old, new))]


def same_content(one: Memory, other: Memory) -> bool:
    return (one.text, repr(one.meta)) == (other.text, repr(other.meta))


def _in_order(versions: list[Memory], events: list[Event]) -> list[Entry]:
    entries: list[Entry] = [*versions, *events]
    return sorted(entries, key=lambda entry: entry.committed_at)


def _last_row(tx: Transaction, table: str, as_of: AsOf) -> int:
    """The id up to which rows had been committed. Ids rise with time, so halving stands in for an index."""
    instant = tx.instant(as_of)
    with tx.unconfined():
        low, high = 0, int(tx.value(f"SELECT MAX(id) FROM {table}") or 0)
        while low < high:
            middle = (low + high + 1) // 2
            at = tx.value(f"SELECT committed_at FROM {table} WHERE id >= ? ORDER BY id LIMIT 1", middle)
            low, high = (middle, high) if at <= instant else (low, middle - 1)
    return low
