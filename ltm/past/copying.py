"""Copying a memory to another database, with its history up to an instant."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ltm.db.database import Transaction
from ltm.memory.versions import index_version
from ltm.past import rows
from ltm.past.rewinding import HISTORY, rewind
from ltm.past.rows import Fields


class Copy(NamedTuple):
    """A memory's own row as it is now and, by table, the rows of its history up to the instant `at`."""

    memory: Fields
    rows: dict[str, list[Fields]]
    at: int


def as_they_stood(tx: Transaction, keys: Iterable[str], at: int) -> list[Copy]:
    """Those that existed then, and have not been erased since. A saved file may lack the version of then."""
    found = rows.having(tx, "memories", "key", keys, "AND erased_at IS NULL")
    copies = {memory["id"]: Copy(memory, defaultdict(list), at) for memory in found}
    for table in HISTORY if copies else ():
        for row in rows.having(tx, table, "memory", copies, f"AND committed_at <= {at} ORDER BY id"):
            copies[row["memory"]].rows[table].append(row)
    return [
        copy
        for copy in copies.values()
        if any(row["replaced_at"] is None or row["replaced_at"] > at for row in copy.rows["versions"])
    ]


def put(tx: Transaction, copy: Copy) -> None:
    memory = rows.add(tx, "memories", copy.memory)
    for table, found in copy.rows.items():
        for row in found:
            id = rows.add(tx, table, row | {"memory": memory})
            if table == "versions":
                index_version(tx, id, row["text"], row["meta"])
    rewind(tx, [memory], copy.at)


def remove(tx: Transaction, keys: Collection[str]) -> None:
    among, wanted = tx.among(keys)
    ids = f"SELECT id FROM memories WHERE key {among}"
    for table in ("labels", "links"):
        tx.change(
            f"DELETE FROM {table} WHERE version IN (SELECT id FROM versions WHERE memory IN ({ids}))", wanted
        )
    for table in HISTORY:
        tx.change(f"DELETE FROM {table} WHERE memory IN ({ids})", wanted)
    tx.change(f"DELETE FROM memories WHERE key {among}", wanted)
