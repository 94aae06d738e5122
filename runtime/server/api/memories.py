"""Routes for memories: reading, searching, writing, and their past."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated, Any, Generic

from pydantic import Field

from ltm import LTM, Event, Hit, MemId, Memory
from ltm.backend import (
    Mode,
    Tier,
    Transaction,
    as_id,
    database_of,
    from_micros,
    key_of,
    memories,
    undo,
    versions,
)
from ltm.backend.inbox import PERSON
from ltm.backend.versions import Author
from runtime.documents import document
from runtime.reports.why import why
from runtime.server.problems import Stale
from runtime.server.routing import AsOf, Input, Item, Limit, Number, Page, Routes, page, without_limit

routes = Routes()

Id = Annotated[str, Field(description="Agent:Brain:Name, with or without a version.")]
IfMatch = Annotated[
    str | None,
    Field(
        pattern=r'^(\*|"[0-9]{1,15}")$',
        description="The ETag that was read. The write fails with 412 if there is a newer version.",
    ),
]


class Reading(Input):
    as_of: AsOf = None


class Filters(Reading):
    agent: str | None = None
    brain: str | None = None
    author: str | None = None
    tier: Tier | None = None
    """Without it, every tier but `gone`."""


class Listing(Filters):
    after: Id | None = None
    limit: Limit = 100


class Query(Reading):
    query: str
    k: Limit = 10
    mode: Mode = "hybrid"
    relevant: bool = False
    """Leave out what is neither close in meaning nor shares a telling word."""
    wait: Annotated[float, Field(ge=0, le=60)] = 10
    """Seconds to wait for texts that are not yet embedded."""


class Search(Filters, Query):
    all_versions: bool = False


class One(Input):
    id: Id


class OneAsOf(One, Reading):
    pass


class Versions(OneAsOf):
    before: Number | None = None
    """Only versions below this number."""
    limit: Limit = 100


class Log(Input):
    agent: str | None = None
    author: str | None = None
    cycle: Number | None = None
    since: AsOf = None
    """Only what came after this time or commit."""
    until: AsOf = None
    """Only what came up to this time or commit."""
    limit: Limit = 100


class Creation(One):
    text: str
    meta: dict[str, Any] | None = None
    rename: bool = False
    """If the id is taken, add a number to it."""


class Update(One):
    text: str
    meta: dict[str, Any] | None = None
    """Without it, the meta stays."""
    if_match: IfMatch = None


class Restoration(One):
    version: Annotated[Number, Field(ge=1)]
    if_match: IfMatch = None


@dataclass(frozen=True)
class Found(Generic[Item]):
    """Hits, best first. `pending` counts the texts that were not yet embedded."""

    hits: list[Hit[Item]]
    pending: int


@dataclass(frozen=True)
class Moment:
    """`commit` is the last one up to `at`. At `earlier` and `later`, the memories are one change away."""

    at: datetime | None
    commit: int
    earlier: int | None
    later: int | None
    latest: int


@routes.add("GET", "/memories")
def list_memories(store: LTM, asked: Listing) -> Page[Memory]:
    """List the latest versions in the order of their ids. The cursor is `after`."""
    found = store.list(**without_limit(asked), limit=asked.limit + 1)
    return page(found, asked.limit, lambda memory: memory.id.latest)


@routes.add("POST", "/memories", 201)
def create_memory(store: LTM, asked: Creation) -> Memory:
    """Store a new, salient memory."""
    return store.create(**dict(asked))


@routes.add("GET", "/memories/{id}")
def get_memory(store: LTM, asked: OneAsOf) -> Memory:
    """Read a memory, or one version of it."""
    return store.get(asked.id, as_of=asked.as_of)


@routes.add("PUT", "/memories/{id}")
def update_memory(store: LTM, asked: Update) -> Memory:
    """Add a version. With `If-Match`, or a version in the id, this is compare-and-swap."""

    def update(tx: Transaction) -> Memory:
        id = _matching(tx, asked.id, asked.if_match)
        return versions.update(tx, id, asked.text, Author(PERSON), asked.meta)

    return database_of(store).write(update)


@routes.add("GET", "/memories/{id}/versions")
def list_versions(store: LTM, asked: Versions) -> Page[Memory]:
    """List a memory's versions, newest first, even if it is gone. The cursor is `before`."""

    def read(tx: Transaction) -> list[Memory]:
        id, view = as_id(asked.id), memories.View(tx, asked.as_of)
        latest = memories.head_of(tx, id, live=False).id.version or 0
        where = f"m.key = ? AND v.version < ? AND {view.written} ORDER BY v.version DESC LIMIT ?"
        before = latest + 1 if asked.before is None else asked.before
        return view.select(where, key_of(id), before, asked.limit + 1)

    return page(database_of(store).read(read), asked.limit, lambda memory: memory.version)


@routes.add("GET", "/memories/{id}/events")
def list_events(store: LTM, asked: OneAsOf) -> list[Event]:
    """List what has moved a memory between tiers, oldest first."""
    return store.events(asked.id, as_of=asked.as_of)


@routes.add("GET", "/memories/{id}/backlinks")
def list_backlinks(store: LTM, asked: OneAsOf) -> list[MemId]:
    """List the live memories whose text links to this one."""
    return [memory.id for memory in store.backlinks(asked.id, as_of=asked.as_of)]


@routes.add("GET", "/memories/{id}/why")
def explain_memory(store: LTM, asked: One) -> dict[str, Any]:
    """Report the `cycle` and the `source` turn behind a version, and the cycles that it was `seen_by`."""
    return database_of(store).read(lambda tx: why(tx, asked.id))


@routes.add("POST", "/memories/{id}/pin")
def pin_memory(store: LTM, asked: One) -> Memory:
    """Make a memory salient."""
    return store.pin(asked.id)


@routes.add("POST", "/memories/{id}/forget", 204)
def forget_memory(store: LTM, asked: One) -> None:
    """Hide a memory from every brain. Its history stays."""
    store.forget(asked.id)


@routes.add("POST", "/memories/{id}/unforget")
def unforget_memory(store: LTM, asked: One) -> Memory:
    """Bring back a forgotten or expired memory, as salient."""
    return store.unforget(asked.id)


@routes.add("POST", "/memories/{id}/restore")
def restore_memory(store: LTM, asked: Restoration) -> Memory:
    """Write an old version again, as the newest."""

    def restore(tx: Transaction) -> Memory:
        id = _matching(tx, asked.id, asked.if_match)
        return undo.restore(tx, replace(id, version=asked.version), None, Author(PERSON))

    return database_of(store).write(restore)


@routes.add("GET", "/search")
def search_memories(store: LTM, asked: Search) -> Found[Memory]:
    """Find memories by keywords and by meaning. Each hit's `why` adds up to its score."""
    hits = store.search(**dict(asked))
    return Found(hits, hits.pending)


@routes.add("GET", "/log")
def list_changes(store: LTM, asked: Log) -> list[dict[str, Any]]:
    """List the last versions and events of all memories, oldest first. `kind` tells them apart."""
    return [{"kind": "version"} | document(entry) for entry in store.log(**dict(asked))]


@routes.add("GET", "/moment")
def get_moment(store: LTM, asked: Reading) -> Moment:
    """Turn a time into a commit number, or the reverse."""

    def read(tx: Transaction) -> Moment:
        at = tx.instant(asked.as_of)
        commit = tx.value("SELECT number FROM commits WHERE at <= ? ORDER BY number DESC LIMIT 1", at) or 0
        last_change = max(_nearest(tx, "<=", "DESC", commit), default=0)
        earlier = max(_nearest(tx, "<", "DESC", last_change), default=0) if last_change else None
        later = min(_nearest(tx, ">", "ASC", commit), default=None)
        time = None if asked.as_of == 0 else from_micros(at)
        return Moment(time, commit, earlier, later, tx.head.number)

    return database_of(store).read(read)


def _nearest(tx: Transaction, side: str, order: str, commit: int) -> list[int]:
    test = f"WHERE commit_number {side} ? ORDER BY id {order} LIMIT 1"
    return [
        number
        for table in ("versions", "events")
        for number in tx.column(f"SELECT commit_number FROM {table} {test}", commit)
    ]


def _matching(tx: Transaction, id: str, etag: str | None) -> MemId:
    target = as_id(id)
    if etag not in (None, "*") and etag != f'"{(current := memories.get(tx, target.latest)).version}"':
        raise Stale(f"It has changed since it was read. Start again from {current.id}.", current)
    return target
