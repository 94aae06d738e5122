"""Routes for memories: reading, searching, writing, and their past."""

from typing import Annotated, Any

from pydantic import Field

from ltm import LTM, Event, MemId, Memory
from ltm.db.database import Transaction
from ltm.execution.inbox import PERSON
from ltm.ids import as_id, key_of
from ltm.memory import memories, undo, versions
from ltm.memory.versions import Author
from ltm.records import Mode, Tier
from ltm.store import database_of
from runtime.documents import Found, Version, changes
from runtime.reports.why import Why, why
from runtime.server.problems import Stale
from runtime.server.routing import AsOf, Input, Limit, Number, Page, Routes, page, without_limit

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
    wait: Annotated[float, Field(ge=0, le=60)] = 30
    """Seconds to wait for texts that are not yet embedded."""


class Search(Filters, Query):
    all_versions: bool = False


class One(Input):
    id: Id


class OneAsOf(One, Reading):
    pass


class History(OneAsOf):
    before: Number | None = None
    """Only versions below this number."""
    limit: Limit = 100


class Log(Input):
    id: Id | None = None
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
    text: str | None = None
    """Without it, the text stays."""
    meta: dict[str, Any] | None = None
    """Without it, the meta stays."""
    if_match: IfMatch = None


class Restoration(One):
    if_match: IfMatch = None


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


@routes.add("GET", "/memories/{id}/history")
def list_history(store: LTM, asked: History) -> Page[Memory]:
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
def list_backlinks(store: LTM, asked: OneAsOf) -> list[Memory]:
    """List the live memories whose text links to this one."""
    return store.backlinks(asked.id, as_of=asked.as_of)


@routes.add("GET", "/memories/{id}/why")
def explain_memory(store: LTM, asked: One) -> Why:
    """Report the cycle and the turn behind a version, and the cycles that later saw it."""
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
    """Write the version in the id again, as the newest."""

    def restore(tx: Transaction) -> Memory:
        id = _matching(tx, asked.id, asked.if_match)
        return undo.restore(tx, id, None, Author(PERSON))

    return database_of(store).write(restore)


@routes.add("GET", "/search")
def search_memories(store: LTM, asked: Search) -> Found[Memory]:
    """Find memories by keywords and by meaning. Each hit's `why` adds up to its score."""
    hits = store.search(**dict(asked))
    return Found(hits, hits.pending)


@routes.add("GET", "/log")
def list_changes(store: LTM, asked: Log) -> list[Version | Event]:
    """List the last versions and events of all memories, oldest first. `kind` tells them apart."""
    return changes(store.log(**dict(asked)))


def _matching(tx: Transaction, id: str, etag: str | None) -> MemId:
    target = as_id(id)
    if etag not in (None, "*") and etag != f'"{(current := memories.get(tx, target.latest)).version}"':
        raise Stale(f"It has changed since it was read. Start again from {current.id}.", current)
    return target
