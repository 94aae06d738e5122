"""Some cycles with only what they saw, as a file. It has the form of an export, so later releases read it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing

from ltm.db import transfer
from ltm.db.database import Database, Transaction
from ltm.execution.journal import parts_in
from ltm.ids import key_of
from ltm.memory.versions import index_version
from ltm.namespaces import chain
from ltm.past import rows
from ltm.past.stage import empty_database
from ltm.records import Block, Memory
from ltm.timeline.summaries import Summary


def save(
    store: Database, seen: Mapping[int, Sequence[Memory | Block | Summary]], write: Callable[[str], object]
) -> None:
    """`seen` has the versions, blocks and summaries that each cycle's journal refers to."""
    with closing(empty_database(store)) as excerpt:
        store.read(lambda source: excerpt.write_alone(lambda tx: _fill(source, seen, tx)))
        excerpt.read(lambda tx: transfer.dump(tx, write, lambda *_: None, transfer.EXCERPT))


def load(db: Database, lines: Iterable[str]) -> None:
    """Fill an empty store. Its memories lack the versions that none of the cycles saw."""
    transfer.load(db, lines, lambda *_: None, transfer.EXCERPT)


def _fill(
    source: Transaction, seen: Mapping[int, Sequence[Memory | Block | Summary]], tx: Transaction
) -> None:
    items = [item for each in seen.values() for item in each]
    cycles = rows.having(source, "cycles", "id", seen)
    turns = {item.id for item in items if isinstance(item, Block)}
    blocks = rows.having(source, "blocks", "id", turns)
    as_read = {
        item.id: item.text for item in sorted(items, key=lambda i: len(i.text)) if isinstance(item, Block)
    }
    with_gaps = {block["id"] for block in blocks if as_read[block["id"]] != block["text"]}
    steps = rows.having(source, "blocks", "cycle", seen)
    records = [*(cycle["snapshot"] for cycle in cycles), *(step["data"] for step in steps)]
    hashes = parts_in(records)
    others = rows.having(source, "cycles", "message", turns)  # A window pairs each message with its answer.
    paths = {path for cycle in cycles for path in chain(cycle["namespace"])}
    found = {
        "cycles": [*cycles, *(other | {"snapshot": None, "error": None} for other in others)],
        "blocks": [*steps, *(block | {"text": as_read[block["id"]], "data": None} for block in blocks)],
        "parts": rows.having(source, "parts", "hash", hashes),
        "summaries": rows.having(source, "summaries", "id", {s.id for s in items if isinstance(s, Summary)}),
        "hidden": rows.having(source, "hidden", "block", turns - with_gaps),
        "requests": rows.having(source, "requests", "reply", turns),
        "sights": rows.having(source, "sights", "cycle", seen),
        "namespaces": rows.having(source, "namespaces", "path", paths),
        "commits": rows.having(source, "commits", "number", {b["commit_number"] for b in (*steps, *blocks)}),
    }
    for table, taken in found.items():
        rows.put(tx, table, taken)
    _fill_memories(source, [item for item in items if isinstance(item, Memory)], set(seen), tx)


def _fill_memories(source: Transaction, seen: list[Memory], cycles: set[int], tx: Transaction) -> None:
    """A version that was replaced without being read comes with no text, so that it can be replaced again."""
    memories = rows.having(source, "memories", "key", {key_of(memory.id) for memory in seen})
    ids = {memory["key"]: memory["id"] for memory in memories}
    shown = {(ids[key_of(memory.id)], memory.version) for memory in seen}
    replaced = {(ids[key_of(memory.id)], memory.version - 1) for memory in seen if memory.cycle in cycles}
    for wanted in sorted(shown | replaced):
        for row in rows.select(source, "versions", "memory = ? AND version = ?", *wanted):
            row |= {} if wanted in shown else {"text": "", "meta": "{}"}
            rows.put(tx, "versions", [row])
            index_version(tx, row["id"], row["text"], row["meta"])
    latest = dict(sorted(shown))
    rows.put(tx, "memories", [memory | {"version": latest[memory["id"]]} for memory in memories])
    last = tx.head.at
    rows.put(tx, "events", rows.having(source, "events", "memory", latest, f"AND committed_at <= {last}"))
    for table in ("statements", "periods"):
        found = rows.having(source, table, "memory", latest)
        rows.put(tx, table, [row for row in found if (row["memory"], row["version"]) in shown])
