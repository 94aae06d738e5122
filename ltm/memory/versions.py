"""Writing memories: every change is a new version."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from ltm.db.database import Transaction
from ltm.errors import Conflict, InvalidInput
from ltm.ids import EOT, MAX_NAME, MemId, fold, key_of, untagged
from ltm.limits import checked_meta, checked_text
from ltm.memory import memories, names
from ltm.memory.conditions import labels_of
from ltm.memory.memories import Head
from ltm.memory.statements import UNDATED, Statements, Validity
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
    validity: Validity = UNDATED,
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
        id = free_id(id, lambda id: memories.exists(tx, id))
    row = tx.insert(
        "INSERT INTO memories (key, agent, brain, name, agent_key, namespace, version) "
        "VALUES (?, ?, ?, ?, ?, ?, 1)",
        *(key_of(id), id.agent, id.brain, id.name, fold(id.agent), home),
    )
    head = Head(row, id.with_version(1), None, None, home)
    if validity == UNDATED:
        return _add_version(tx, head, text, meta_json, None, by)
    statements = Statements(tx, head)
    statements.add(statements.draft(1, text, validity, by.cycle), 1)
    return _settle(tx, head, statements, _add_version(tx, head, text, meta_json, None, by), by)


def update(
    tx: Transaction,
    id: MemId,
    text: str | None,
    by: Author,
    meta: dict[str, Any] | None = None,
    *,
    validity: Validity = UNDATED,
    copy_of: int | None = None,
) -> Memory:
    """Add a version, unless it would equal the latest. With a version in `id`, compare and swap.

    Returns the latest version, which has another text if this one is about an earlier time.
    """
    refuse_relative(id)
    head = memories.head_to_change(tx, id, live=True)
    current = memories.version(tx, head.id)
    if id.version not in (None, current.version):
        raise Conflict(f"{id} is not the latest version. Start again from {current.id}.", current)
    keeps_text = text is None or (text == current.text and validity.start is None)
    text = current.text if text is None else checked_text(text)
    current_meta = _meta_of(current)
    meta_json = checked_meta(meta) or current_meta
    is_same = (text, meta_json) == (current.text, current_meta)
    if is_same and validity.start is None and validity.end is None:
        return current
    if validity == UNDATED and head.dated_at is None:
        memory = _replace(tx, head, current, text, meta_json, by, copy_of)
    else:
        statements = Statements(tx, head)
        validity = validity._replace(correction=True) if keeps_text else validity
        draft = statements.draft(current.version + 1, text, validity, by.cycle)
        if is_same and head.dated_at is not None and statements.adds_nothing(draft):
            return current
        statements.add(draft, draft.version)
        memory = _settle(tx, head, statements, _replace(tx, head, current, text, meta_json, by), by, current)
    return _revised(tx, head, memory, by)


def state(tx: Transaction, head: Head, text: str, by: Author, validity: Validity) -> Memory:
    """A mention's part: like `update`, but to repeat what is known of its time adds no version."""
    memories.check_changeable(tx, head)
    latest = current = memories.version(tx, head.id)
    if validity == UNDATED and head.dated_at is None:
        return current if text == current.text else _replace(tx, head, current, text, _meta_of(current), by)
    statements = Statements(tx, head)
    draft = statements.draft(current.version + 1, text, validity, by.cycle)
    joined = next(
        (period.statements for period in statements.periods(draft) if draft in period.statements), []
    )
    if text == current.text:
        draft = draft._replace(version=current.version)
    elif known := [statement.version for statement in joined if statement.version != draft.version]:
        draft = draft._replace(version=max(known))
    else:
        latest = _replace(tx, head, current, text, _meta_of(current), by)
    statements.add(draft, latest.version)
    return _settle(tx, head, statements, latest, by, current)


def go_back(tx: Transaction, old: Memory, by: Author) -> Memory:
    """Write an old version again. What has been stated about the memory's periods since then is undone."""
    head = memories.head_to_change(tx, old.id, live=True)
    if head.dated_at is None or head.id == old.id:
        return update(tx, old.id.latest, old.text, by, old.meta, copy_of=old.version)
    current, statements = memories.version(tx, head.id), Statements(tx, head)
    latest = _replace(tx, head, current, checked_text(old.text), _meta_of(old), by, old.version)
    statements.go_back(old.version, latest.version)
    if [period.text for period in statements.periods()[-1:]] != [old.text]:
        statements.add(statements.draft(latest.version, old.text, UNDATED, by.cycle), latest.version)
    return _revised(tx, head, _settle(tx, head, statements, latest, by), by)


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


def _settle(
    tx: Transaction,
    head: Head,
    statements: Statements,
    latest: Memory,
    by: Author,
    before: Memory | None = None,
) -> Memory:
    """Store the periods. If the latest version is about an earlier time, write the present value again."""
    present = statements.periods()[-1]
    if latest.text != present.text:
        if before is None or before.text != present.text:
            before = memories.version(tx, latest.id.with_version(present.version))
        latest = _replace(tx, head, latest, before.text, _meta_of(before), by, before.version)
    statements.save()
    return memories.version(tx, latest.id)


def _revised(tx: Transaction, head: Head, memory: Memory, by: Author) -> Memory:
    """What somebody took the trouble to revise no longer fades."""
    if head.expires_at is None:
        return memory
    add_event(tx, head._replace(id=memory.id), "pin", "revised", None, by)
    return replace(memory, tier="salient", expires_at=None)


def _replace(
    tx: Transaction, head: Head, current: Memory, text: str, meta: str, by: Author, copy_of: int | None = None
) -> Memory:
    """`copy_of` is the earlier version that the text was taken from."""
    tx.change(
        "UPDATE versions SET replaced_at = ? WHERE memory = ? AND version = ?",
        *(tx.stamp().at, head.row, current.version),
    )
    tx.change("UPDATE memories SET version = version + 1 WHERE id = ?", head.row)
    head = head._replace(id=head.id.with_version(current.version + 1))
    copy_of = copy_of or (current.version if text == current.text else None)
    return _add_version(tx, head, text, meta, current.keyword, by, copy_of)


def _meta_of(memory: Memory) -> str:
    return checked_meta(memory.meta) or "{}"


def _add_version(
    tx: Transaction,
    head: Head,
    text: str,
    meta: str,
    keyword: str | None,
    by: Author,
    copy_of: int | None = None,
) -> Memory:
    number, at = tx.stamp()
    row = tx.insert(
        "INSERT INTO versions (memory, version, author, cycle, commit_number, committed_at, meta, text, "
        "copy_of) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(head.row, head.id.version, by.name, by.cycle, number, at, meta, text, copy_of),
    )
    index_version(tx, row, text, meta)
    parsed = {} if meta == "{}" else json.loads(meta)
    written = (by.name, by.cycle, number, from_micros(at))
    return Memory(head.id, text, parsed, "salient", None, keyword, *written, head.namespace or None)


def free_id(id: MemId, is_taken: Callable[[MemId], bool]) -> MemId:
    """The name with a free number after it, found by doubling and halving, as many may be taken."""
    name = untagged(id).name
    stem, tag = name[: MAX_NAME - 16], id.name.removeprefix(name)
    stem += "_" if stem[-1].isdigit() else ""

    def numbered(number: int) -> MemId:
        return MemId(id.agent, id.brain, f"{stem}{number}{tag}")

    taken, free = 1, 2
    while is_taken(numbered(free)):
        taken, free = free, free * 2
    while free - taken > 1:
        middle = (taken + free) // 2
        taken, free = (middle, free) if is_taken(numbered(middle)) else (taken, middle)
    return numbered(free)
