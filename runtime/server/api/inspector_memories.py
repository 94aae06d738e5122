"""The routes behind the inspector's memory views. They change with those, and are promised to nobody else."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import zip_longest
from typing import Annotated

from fastapi import Query

from ltm import LTM, Event, MemId, Memory
from ltm.db.database import Transaction
from ltm.execution.inbox import PERSON
from ltm.ids import as_id
from ltm.memory import browsing, changes, memories, names, tiers, undo
from ltm.memory.versions import Author
from ltm.store import database_of
from ltm.times import from_micros
from ltm.word_changes import WordRun
from runtime.server.api.inspector_changes import brief_changes
from runtime.server.api.memories import IdInPath, Update
from runtime.server.inputs import AsOf, Input, Number, WholeStore
from runtime.server.router import Router

router = Router("/api/inspector", include_in_schema=False)

VERSIONS_SHOWN = 20
EVENTS_SHOWN = 20
"""For each version."""
RECENT_VERSIONS = 20_000


class Past(Input):
    as_of: AsOf = None


class Paging(Past):
    before: Number | None = None


@dataclass(frozen=True)
class Moment:
    """`commit` is the last one up to `at`. At `earlier` and `later`, the memories are one change away."""

    at: datetime | None
    commit: int
    earlier: int | None
    later: int | None
    latest: int


@dataclass(frozen=True)
class Names:
    """What the filters suggest."""

    namespace: list[str]
    agent: list[str]
    author: list[str]


@dataclass(frozen=True)
class Change:
    """A version without its text, how its `text` and `meta` came to be, and its last events, newest first."""

    version: Memory
    text: list[WordRun]
    meta: list[WordRun]
    events: list[Event]


@dataclass(frozen=True)
class Story:
    """A memory's latest version, if it had one by then, and a page of its history, newest first."""

    head: Memory | None
    is_erased: bool
    changes: list[Change]
    has_older: bool


@dataclass(frozen=True)
class WriteOutcome:
    """The latest version after a write, and whether the write added any."""

    memory: Memory
    is_new: bool


@router.get("/moment")
def get_moment(store: WholeStore, asked: Annotated[Past, Query()]) -> Moment:
    """Turn a time into a commit number, or the reverse."""

    def read(tx: Transaction) -> Moment:
        at = tx.instant(asked.as_of)
        commit = changes.commit_at(tx, at)
        last_change, later = changes.last_change(tx, commit), changes.next_change(tx, commit)
        earlier = changes.last_change(tx, last_change - 1) if last_change else None
        time = None if asked.as_of == 0 else from_micros(at)
        return Moment(time, commit, earlier, later, tx.head.number)

    return database_of(store).read(read)


@router.get("/names")
def list_names(store: WholeStore) -> Names:
    """List the namespaces, agents and authors of the latest versions."""
    rows = database_of(store).read(lambda tx: browsing.recent_writers(tx, RECENT_VERSIONS))
    return Names(*(sorted({row[column] for row in rows} - {""}) for column in range(3)))


@router.get("/memories/{id}/story")
def get_story(store: WholeStore, id: IdInPath, asked: Annotated[Paging, Query()]) -> Story:
    """Tell what each version changed."""

    def read(tx: Transaction) -> tuple[list[Memory], bool, list[Memory], list[Event]]:
        target = names.resolve(tx, as_id(id))
        return (
            memories.history_page(tx, target, asked.as_of, None, 1),
            memories.head_of(tx, target, live=False).erased_at is not None,
            memories.history_page(tx, target, asked.as_of, asked.before, VERSIONS_SHOWN + 1),
            tiers.events(tx, target, asked.as_of),
        )

    latest, is_erased, page, events = database_of(store).read(read)
    pairs = zip_longest(page[:VERSIONS_SHOWN], page[1:])
    found = [_change(version, previous, events) for version, previous in pairs]
    return Story(next(iter(latest), None), is_erased, found, len(page) > VERSIONS_SHOWN)


@router.post("/memories/{id}/save")
def save_memory(store: WholeStore, id: IdInPath, asked: Update) -> WriteOutcome:
    """Add a version. With a version in the id, this is compare-and-swap."""
    return _written(store, id, asked.apply)


@router.post("/memories/{id}/restore")
def restore_version(store: WholeStore, id: IdInPath) -> WriteOutcome:
    """Write the version in the id again, as the newest."""
    return _written(store, id, lambda tx, target: undo.restore(tx, target, None, Author(PERSON)))


def _written(store: LTM, id: str, work: Callable[[Transaction, MemId], Memory]) -> WriteOutcome:
    def write(tx: Transaction) -> WriteOutcome:
        target = names.resolve(tx, as_id(id))
        before = memories.head_of(tx, target, live=False).id
        memory = work(tx, target)
        return WriteOutcome(memory, memory.id != before)

    return database_of(store).write(write)


def _change(version: Memory, previous: Memory | None, events: list[Event]) -> Change:
    metas = [json.dumps(side.meta, ensure_ascii=False) for side in (previous or version, version)]
    return Change(
        replace(version, text=""),
        brief_changes((previous or version).text, version.text),
        brief_changes(*metas) if metas[0] != metas[1] else [],
        [event for event in events if event.id.version == version.version][: -EVENTS_SHOWN - 1 : -1],
    )
