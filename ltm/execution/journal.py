"""A cycle's steps, as blocks.

A step's result is JSON in which memories and turns are references, so that each text is stored once
and `erase` has one place to reach.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from ltm.db.database import Transaction
from ltm.ids import MemId, key_of
from ltm.memory import memories
from ltm.namespaces import SHARED
from ltm.records import Block, Hit, Hits, Memory
from ltm.timeline import blocks
from ltm.timeline.summaries import Summary

dump = json.JSONEncoder(separators=(",", ":")).encode

_HASH = re.compile(r'"([0-9a-f]{24})"')


class Step(NamedTuple):
    """`data` holds `op`, a `key` made of its arguments, and a `result` or an `error`. A note has none."""

    block: Block
    data: dict[str, Any]


def steps(tx: Transaction, cycle: int) -> list[Step]:
    """In the order in which they were committed."""
    data: dict[int, str | None] = dict(tx.rows("SELECT id, data FROM blocks WHERE cycle = ?", cycle))
    found = blocks.select(tx, "b.cycle = ? ORDER BY b.id", cycle)
    return [Step(block, json.loads(data[block.id] or "{}")) for block in found]


def step(tx: Transaction, cycle: int, number: int) -> Step:
    id, data = tx.rows("SELECT id, data FROM blocks WHERE cycle = ? AND step = ?", cycle, number)[0]
    return Step(blocks.get(tx, id), json.loads(data))


def amend(tx: Transaction, step: Step, **changes: Any) -> None:
    """Change how a step is replayed. None removes an entry of its data."""
    removed = {name for name, value in changes.items() if value is None}
    data = {name: value for name, value in (step.data | changes).items() if name not in removed}
    tx.change("UPDATE blocks SET data = ? WHERE id = ?", dump(data), step.block.id)


def encode(value: Any, seen: list[Memory | Block]) -> Any:
    """The value as JSON. The memories and blocks in it are added to `seen`."""
    match value:
        case None | str() | int() | float():
            return value
        case Memory():
            seen.append(value)
            period = [value.valid_from, value.valid_until]
            times = [value.expires_at, *(period if any(period) else ())]
            return {"memory": [str(value.id), value.tier, *(time and time.isoformat() for time in times)]}
        case Block():
            seen.append(value)
            return {"block": value.id}
        case Hit():
            return {"hit": [encode(value.item, seen), value.score, value.why, *map(list, value.spans)]}
        case Hits():
            return {"hits": [[encode(hit, seen) for hit in value], value.pending]}
        case [Block(), *_] if all(isinstance(item, Block) for item in value):
            seen.extend(value)
            return {"blocks": [block.id for block in value]}
        case list() | tuple():
            return [encode(item, seen) for item in value]
        case dict():
            return {"dict": {name: encode(item, seen) for name, item in value.items()}}
    raise TypeError(f"The journal cannot record a {type(value).__name__}.")


def decode(tx: Transaction, value: Any) -> Any:
    match value:
        case list():
            return [decode(tx, item) for item in value]
        case {"memory": [id, tier, *times]}:
            expiry, start, end, *_ = (time and datetime.fromisoformat(time) for time in [*times, None, None])
            memory = memories.version(tx, MemId.parse(id))
            return replace(memory, tier=tier, expires_at=expiry, valid_from=start, valid_until=end)
        case {"block": id}:
            return blocks.get(tx, id)
        case {"blocks": ids}:
            return blocks.get_many(tx, ids)
        case {"hit": [item, score, why, *spans]}:
            return Hit(decode(tx, item), score, why, tuple((start, stop) for start, stop in spans))
        case {"hits": [hits, pending]}:
            return Hits(decode(tx, hits), pending)
        case {"dict": entries}:
            return {name: decode(tx, item) for name, item in entries.items()}
    return value


def witness(tx: Transaction, cycle: int, seen: list[Memory | Block], commit: int = 0) -> None:
    """Record what a cycle was shown in this commit, or at its start, other than its own work."""
    others = [item for item in seen if item.cycle != cycle]
    if versions := {(each.version, key_of(each.id)) for each in others if isinstance(each, Memory)}:
        tx.change_many(
            "INSERT INTO sights (memory, cycle, commit_number, version) SELECT id, ?, ?, ? FROM memories "
            "WHERE key = ? ON CONFLICT DO NOTHING",
            [(cycle, commit, *version) for version in versions],
        )
    _add_readings(tx, cycle, commit, _stretches(each for each in others if isinstance(each, Block)))


def witness_summaries(tx: Transaction, cycle: int, shown: list[Summary]) -> None:
    """A cycle that was shown a summary counts as having read the turns that it covers."""
    stretches = [(tx.reach.home, each.thread, each.first, each.last) for each in shown]
    _add_readings(tx, cycle, tx.stamp().number, stretches)


def _add_readings(
    tx: Transaction, cycle: int, commit: int, stretches: list[tuple[str, str, int, int]]
) -> None:
    if stretches:
        tx.change_many(
            "INSERT INTO readings (cycle, commit_number, namespace, thread, first_block, last_block) "
            "VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            [(cycle, commit, *stretch) for stretch in stretches],
        )


def _stretches(turns: Iterable[Block]) -> list[tuple[str, str, int, int]]:
    """The namespace, the thread, and the first and last of each run of turns that follow one another."""
    firsts: dict[tuple[str, str, int], int] = {}
    for id, turn in sorted({turn.id: turn for turn in turns}.items()):
        thread = (turn.namespace or SHARED, turn.thread or "")
        firsts[*thread, id] = firsts.pop((*thread, turn.parent or 0), id)
    return [(namespace, thread, first, last) for (namespace, thread, last), first in firsts.items()]


def holds_erased(tx: Transaction, value: Any) -> bool:
    """Whether a value that was read earlier has text that the store has erased since."""
    seen: list[Memory | Block] = []
    encode(value, seen)
    keys = [key_of(item.id) for item in seen if item.text and isinstance(item, Memory)]
    turns = [item.id for item in seen if item.text and isinstance(item, Block)]
    queries: list[tuple[str, list[str] | list[int]]] = [
        ("memories WHERE erased_at IS NOT NULL AND key", keys),
        ("hidden h JOIN blocks b ON b.id = h.block WHERE b.text = '' AND h.block", turns),
    ]
    for rows, wanted in queries:
        among, parameter = tx.among(wanted)
        if wanted and tx.row(f"SELECT 1 FROM {rows} {among} LIMIT 1", parameter):
            return True
    return False


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=12).hexdigest()


def put_part(tx: Transaction, cycle: int, value: Any) -> str:
    """Store JSON that many prompts share, once, and return its hash."""
    text = dump(value)
    tx.change(
        "INSERT INTO parts (hash, cycle, text) VALUES (?, ?, ?) "
        "ON CONFLICT (hash) DO UPDATE SET cycle = excluded.cycle WHERE parts.cycle < excluded.cycle",
        *(hash := digest(text), cycle, text),
    )
    return hash


def get_part(tx: Transaction, hash: str) -> Any:
    return json.loads(tx.value("SELECT text FROM parts WHERE hash = ?", hash))


def parts_in(records: Iterable[str | None]) -> set[str]:
    """The hashes of the parts that these snapshots and steps' data may refer to."""
    return {hash for record in records for hash in _HASH.findall(record or "")}


def add_chunk(tx: Transaction, cycle: int, step: int, text: str, aloud: bool = False) -> None:
    """A reply is `aloud` if it is meant for the person."""
    sql = "INSERT INTO streams (cycle, step, text, aloud) VALUES (?, ?, ?, ?)"
    tx.change(sql, cycle, step, text, int(aloud))


def chunks(tx: Transaction, cycle: int) -> list[str]:
    """What has arrived of the cycle's unfinished replies."""
    return tx.column("SELECT text FROM streams WHERE cycle = ? ORDER BY step, id", cycle)


def drop_chunks(tx: Transaction, cycle: int, step: int | None = None) -> None:
    if step is None:
        tx.change("DELETE FROM streams WHERE cycle = ?", cycle)
    else:
        tx.change("DELETE FROM streams WHERE cycle = ? AND step = ?", cycle, step)
