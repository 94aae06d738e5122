"""Copying a memory to another database, with its history up to an instant."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ltm.db.database import Transaction
from ltm.memory.versions import index_version
from ltm.past import rows
from ltm.past.rows import Fields

_DATED_BY = {
    "versions": "committed_at",
    "events": "committed_at",
    "statements": None,
    "periods": "committed_at",
}
"""The tables whose rows go with a memory."""


class Copy(NamedTuple):
    """A memory's own row, and by table, the rows that go with it."""

    memory: Fields
    rows: dict[str, list[Fields]]


def as_they_stood(tx: Transaction, keys: Iterable[str], at: int) -> list[Copy]:
    """Those of the memories that existed then, and have not been erased since."""
    found = rows.having(tx, "memories", "key", keys, "AND erased_at IS NULL")
    copies = {memory["id"]: Copy(memory, defaultdict(list)) for memory in found}
    for table, time in _DATED_BY.items() if copies else ():
        for row in rows.having(tx, table, "memory", copies, f"AND {time or at} <= {at} ORDER BY id"):
            copies[row["memory"]].rows[table].append(row)
    return [copy for copy in copies.values() if _wind_back(copy, at)]


def put(tx: Transaction, copy: Copy) -> None:
    memory = rows.add(tx, "memories", copy.memory)
    for table, found in copy.rows.items():
        for row in found:
            id = rows.add(tx, table, row | {"memory": memory})
            if table == "versions":
                index_version(tx, id, row["text"], row["meta"])


def remove(tx: Transaction, keys: Collection[str]) -> None:
    among, wanted = tx.among(keys)
    ids = f"SELECT id FROM memories WHERE key {among}"
    for table in ("labels", "links"):
        tx.change(
            f"DELETE FROM {table} WHERE version IN (SELECT id FROM versions WHERE memory IN ({ids}))", wanted
        )
    for table in _DATED_BY:
        tx.change(f"DELETE FROM {table} WHERE memory IN ({ids})", wanted)
    tx.change(f"DELETE FROM memories WHERE key {among}", wanted)


def _wind_back(copy: Copy, at: int) -> bool:
    """Undo what later writes did to these rows. Returns whether one of its versions was the latest then."""
    memory, history = copy
    for row in (*history["versions"], *history["periods"]):
        if (row["replaced_at"] or at) > at:
            row["replaced_at"] = None
    if not history["versions"] or history["versions"][-1]["replaced_at"] is not None:
        return False
    latest = memory["version"] = history["versions"][-1]["version"]
    memory["expires_at"] = history["events"][-1]["expires_at"] if history["events"] else None
    if not any(event["kind"] == "mention" for event in history["events"]):
        memory["keyword"] = memory["keyword_key"] = None
    if (memory["dated_at"] or at) > at:
        memory["dated_at"], history["statements"] = None, []
    history["statements"] = [row for row in history["statements"] if row["added"] <= latest]
    for row in history["statements"]:
        if (row["withdrawn"] or latest) > latest:
            row["withdrawn"] = None
    return True
