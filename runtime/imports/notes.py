"""Writing what was read from files as memories."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ltm import LTM, InvalidInput, MemId
from ltm.db.database import Transaction
from ltm.ids import key_of
from ltm.limits import checked_meta, checked_text
from ltm.memory import memories, tiers, undo, versions
from ltm.records import Progress
from ltm.store import database_of
from runtime.errors import UsageError
from runtime.imports import OWNER
from runtime.imports.files import bad

AUTHOR = versions.Author("import")


class Note(NamedTuple):
    """A memory to be, and the place that it was read from."""

    place: str
    id: MemId
    text: str
    meta: dict[str, Any]


@dataclass
class Imported:
    """The versions written, the memories that needed none, and those left alone because they are gone."""

    created: list[MemId] = field(default_factory=list)
    updated: list[MemId] = field(default_factory=list)
    unchanged: list[MemId] = field(default_factory=list)
    gone: list[MemId] = field(default_factory=list)


def owned(owner: str, name: str) -> MemId:
    agent, _, brain = owner.partition(":")
    try:
        return MemId(agent, brain, name)
    except InvalidInput:
        raise UsageError(f"{owner[:80]!r} is not an owner. Write Agent:Brain, such as {OWNER}.") from None


def store_notes(store: LTM, notes: Sequence[Note], progress: Progress) -> Imported:
    """Write all of the notes in one commit, or none."""
    distinct = _distinct(notes)

    def write(tx: Transaction) -> Imported:
        imported = Imported()
        for done, note in enumerate(distinct, 1):
            try:
                _store_note(tx, note, imported)
            except InvalidInput as error:
                raise bad(note.place, error) from None
            progress(done, len(distinct))
        return imported

    return database_of(store).write_alone(write)


def _distinct(notes: Sequence[Note]) -> list[Note]:
    by_key: dict[str, Note] = {}
    for note in notes:
        first = by_key.setdefault(key_of(note.id), note)
        if (first.text, first.meta) != (note.text, note.meta):
            raise bad(note.place, f"{first.place} is also named {note.id.name}. Give each its own name.")
    return list(by_key.values())


def _store_note(tx: Transaction, note: Note, imported: Imported) -> None:
    head = memories.find_head(tx, note.id)
    if head is None:
        imported.created.append(versions.create(tx, note.id, note.text, AUTHOR, note.meta).id)
    elif not head.is_live(tx.now):
        if tiers.events(tx, note.id)[-1].cause == undo.REVERTED:
            tiers.unforget(tx, note.id, AUTHOR)
            imported.created.append(versions.update(tx, note.id, note.text, AUTHOR, note.meta).id)
        else:
            imported.gone.append(head.id.latest)
    elif _was_last_imported(tx, note):
        imported.unchanged.append(head.id)
    else:
        written = versions.update(tx, note.id, note.text, AUTHOR, note.meta).id
        (imported.unchanged if written == head.id else imported.updated).append(written)


def _was_last_imported(tx: Transaction, note: Note) -> bool:
    """If so the file has not changed, and a brain's revision since then must stand."""
    last = memories.last_written_by(tx, note.id, AUTHOR.name)
    written = last and (last.text, checked_meta(last.meta))
    return written == (checked_text(note.text), checked_meta(note.meta))
