"""Writing what was read from files as memories."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ltm import InvalidInput, MemId
from ltm.db.database import Transaction
from ltm.ids import key_of
from ltm.limits import checked_meta, checked_text
from ltm.memory import memories, tiers, undo, versions
from runtime.imports import AUTHOR
from runtime.imports.files import Skipped, bad

LEFT = "its file left the folder"
_BY = versions.Author(AUTHOR)


class Note(NamedTuple):
    """A memory to be, and the place that it was read from."""

    place: str
    id: MemId
    text: str
    meta: dict[str, Any]
    released_as: tuple[str, dict[str, Any]] | None = None
    """The text and meta that release 0.1 made of the same file."""


@dataclass
class Imported:
    """What an import did: the versions written, and the memories that needed none.

    Those that are `gone` were left so. Those that have `left` are documents that their folder no longer has.
    """

    created: list[MemId] = field(default_factory=list)
    updated: list[MemId] = field(default_factory=list)
    unchanged: list[MemId] = field(default_factory=list)
    gone: list[MemId] = field(default_factory=list)
    left: list[MemId] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def distinct(notes: Sequence[Note]) -> list[Note]:
    by_key: dict[str, Note] = {}
    for note in notes:
        first = by_key.setdefault(key_of(note.id), note)
        if (first.text, first.meta) != (note.text, note.meta):
            raise bad(note.place, f"{first.place} is also named {note.id.name}. Give each its own name.")
    return list(by_key.values())


def store_note(tx: Transaction, note: Note, imported: Imported) -> None:
    try:
        _store(tx, note, imported)
    except InvalidInput as error:
        raise bad(note.place, error) from None


def retire(tx: Transaction, id: MemId) -> None:
    """Hide a document until its file returns."""
    tiers.forget(tx, id, _BY, LEFT, hide=False)


def is_kept_by_import(tx: Transaction, id: MemId) -> bool:
    """Whether a document is live, and not because somebody brought it back after it was retired."""
    if not memories.head_of(tx, id, live=False).is_live(tx.now):
        return False
    turns = [event for event in tiers.events(tx, id) if event.kind in ("forget", "unforget")]
    return len(turns) < 2 or turns[-2].cause != LEFT or turns[-1].author == AUTHOR


def _store(tx: Transaction, note: Note, imported: Imported) -> None:
    head = memories.find_head(tx, note.id)
    if head is None:
        imported.created.append(versions.create(tx, note.id, note.text, _BY, note.meta).id)
    elif head.is_live(tx.now):
        written = _update_if_changed(tx, note, head.id)
        (imported.unchanged if written == head.id else imported.updated).append(written)
    elif (cause := tiers.events(tx, note.id)[-1].cause) == undo.REVERTED:
        tiers.unforget(tx, note.id, _BY)
        imported.created.append(versions.update(tx, note.id, note.text, _BY, note.meta).id)
    elif cause == LEFT:
        tiers.unforget(tx, note.id, _BY)
        imported.created.append(_update_if_changed(tx, note, head.id))
    else:
        imported.gone.append(head.id.latest)


def _update_if_changed(tx: Transaction, note: Note, latest: MemId) -> MemId:
    """While the file is as it was last imported, a brain's revision since then must stand."""
    if last := memories.last_written_by(tx, note.id, AUTHOR):
        is_same = (last.text, checked_meta(last.meta)) == (checked_text(note.text), checked_meta(note.meta))
        if is_same or (last.id != latest and (last.text, last.meta) == note.released_as):
            return latest
    return versions.update(tx, note.id, note.text, _BY, note.meta).id
