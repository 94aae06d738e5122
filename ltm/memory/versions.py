"""Writing memories: every change is a new version."""

import json
from typing import Any, NamedTuple

from ltm.db.database import Transaction
from ltm.errors import Conflict, InvalidInput
from ltm.ids import EOT, MAX_NAME, MemId, fold, key_of, untagged
from ltm.limits import checked_meta, checked_text
from ltm.memory import memories, names
from ltm.memory.conditions import labels_of
from ltm.memory.memories import Head
from ltm.records import Memory
from ltm.times import from_micros


class Author(NamedTuple):
    """Who writes, in which cycle, and because of which turn."""

    name: str
    cycle: int | None = None
    block: int | None = None


def create(
    tx: Transaction,
    id: MemId,
    text: str,
    by: Author,
    meta: dict[str, Any] | None = None,
    rename: bool = False,
) -> Memory:
    if id.version is not None:
        raise InvalidInput(f"A new memory starts at version 1. Create {id.latest}, not {id}.")
    text, meta_json = checked_text(text), checked_meta(meta) or "{}"
    id, home = names.for_new(tx, id), tx.reach.home
    if memories.exists(tx, id):
        if not rename:
            raise Conflict(
                f"The id {id} is taken. Update that memory, or create with rename=True.",
                memories.find(tx, id),
            )
        id = _free_id(tx, id)
    row = tx.insert(
        "INSERT INTO memories (key, agent, brain, name, agent_key, namespace, version) "
        "VALUES (?, ?, ?, ?, ?, ?, 1)",
        *(key_of(id), id.agent, id.brain, id.name, fold(id.agent), home),
    )
    return _add_version(tx, Head(row, id.with_version(1), None, None, home), text, meta_json, None, by)


def update(
    tx: Transaction,
    id: MemId,
    text: str | None,
    by: Author,
    meta: dict[str, Any] | None = None,
    *,
    pin: bool = True,
) -> Memory:
    """Add a version, unless it would equal the latest. With a version in `id`, compare and swap."""
    refuse_relative(id)
    head = memories.head_to_change(tx, id, live=True)
    current = memories.version(tx, head.id)
    if id.version not in (None, current.version):
        raise Conflict(f"{id} is not the latest version. Start again from {current.id}.", current)
    text = current.text if text is None else checked_text(text)
    current_meta = checked_meta(current.meta) or "{}"
    meta_json = checked_meta(meta) or current_meta
    if (text, meta_json) == (current.text, current_meta):
        return current
    tx.change(
        "UPDATE versions SET replaced_at = ? WHERE memory = ? AND version = ?",
        *(tx.stamp().at, head.row, current.version),
    )
    tx.change("UPDATE memories SET version = version + 1 WHERE id = ?", head.row)
    head = head._replace(id=head.id.with_version(current.version + 1))
    memory = _add_version(tx, head, text, meta_json, current.keyword, by)
    if pin and head.expires_at is not None:
        add_event(tx, head, "pin", "revised", None, by)
    return memory


def add_event(tx: Transaction, head: Head, kind: str, cause: str, expires_at: int | None, by: Author) -> None:
    """Record what happened, and leave the memory with this expiry: None for salient, now for gone."""
    memories.check_changeable(tx, head)
    tx.change(
        "INSERT INTO events (memory, version, kind, cause, expires_at, author, cycle, block, "
        "commit_number, committed_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(head.row, head.id.version, kind, cause, expires_at, *by, *tx.stamp()),
    )
    tx.change("UPDATE memories SET expires_at = ? WHERE id = ?", expires_at, head.row)


def refuse_relative(id: MemId) -> None:
    if id.version is not None and id.version < 1:
        raise InvalidInput(
            f"A write cannot use the relative version in {id}. Give the version that you read, "
            f"or {id.latest} for whichever is the latest."
        )


def index_version(tx: Transaction, row: int, text: str, meta: str) -> None:
    """Record a version's labels and links."""
    if meta != "{}":
        labels = [(label, row) for label in labels_of(meta)]
        tx.change_many("INSERT INTO labels (label, version) VALUES (?, ?)", labels)
    if EOT in text:
        links = {(key_of(target), row) for target in MemId.find_all(text)}
        tx.change_many("INSERT INTO links (target, version) VALUES (?, ?)", links)


def _add_version(
    tx: Transaction, head: Head, text: str, meta: str, keyword: str | None, by: Author
) -> Memory:
    number, at = tx.stamp()
    row = tx.insert(
        "INSERT INTO versions (memory, version, author, cycle, commit_number, committed_at, meta, text) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        *(head.row, head.id.version, by.name, by.cycle, number, at, meta, text),
    )
    index_version(tx, row, text, meta)
    parsed = {} if meta == "{}" else json.loads(meta)
    written = (by.name, by.cycle, number, from_micros(at))
    return Memory(head.id, text, parsed, "salient", None, keyword, *written, head.namespace or None)


def _free_id(tx: Transaction, id: MemId) -> MemId:
    """The name with a free number after it, found by doubling and halving, as many may be taken."""
    name = untagged(id).name
    stem, tag = name[: MAX_NAME - 16], id.name.removeprefix(name)
    stem += "_" if stem[-1].isdigit() else ""

    def numbered(number: int) -> MemId:
        return MemId(id.agent, id.brain, f"{stem}{number}{tag}")

    taken, free = 1, 2
    while memories.exists(tx, numbered(free)):
        taken, free = free, free * 2
    while free - taken > 1:
        middle = (taken + free) // 2
        taken, free = (middle, free) if memories.exists(tx, numbered(middle)) else (taken, middle)
    return numbered(free)
