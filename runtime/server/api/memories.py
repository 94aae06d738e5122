"""Routes for memories: reading, searching, writing, and their past."""

from typing import Annotated, Any

from fastapi import Body, Header, Path, Query
from pydantic import Field

from ltm import Event, MemId, Memory
from ltm.db.database import Transaction
from ltm.execution.inbox import PERSON
from ltm.ids import as_id
from ltm.memory import memories, names, undo, versions
from ltm.memory.statements import Validity
from ltm.memory.versions import Author
from ltm.records import Mode, Tier
from ltm.store import transactions_of
from runtime.documents import Found, Version, changes
from runtime.server.inputs import AsOf, InNamespace, Input, Number, Store, Time
from runtime.server.paging import Limit, Page, page
from runtime.server.problems import PreconditionFailed
from runtime.server.router import Router

router = Router()

_ID = "Agent:Brain:Name, with or without a version."

Id = Annotated[str, Field(description=_ID)]
IdInPath = Annotated[str, Path(description=_ID)]
IfMatch = Annotated[
    str | None,
    Header(
        alias="If-Match",
        pattern=r'^(\*|"[0-9]{1,15}")$',
        description="The ETag that was read. The write fails with 412 if there is a newer version.",
    ),
]


class ReadQuery(InNamespace):
    as_of: AsOf = None


class ValidReading(ReadQuery):
    valid_at: Time = None
    """Read what was true at this time."""


class Filters(ValidReading):
    agent: str | None = None
    brain: str | None = None
    author: str | None = None
    tier: Tier | None = None
    """Without it, every tier but `gone`."""


class MemoryListing(Filters):
    after: Id | None = None
    limit: Limit = 100


class Searching(ReadQuery):
    query: str
    k: Limit = 10
    mode: Mode = "hybrid"
    relevant: bool = False
    """Leave out what is neither close in meaning nor shares a telling word."""
    wait: Annotated[float, Field(ge=0, le=60)] = 30
    """Seconds to wait for texts that are not yet embedded."""


class MemorySearch(Filters, Searching):
    all_versions: bool = False


class History(ReadQuery):
    before: Number | None = None
    """Only versions below this number."""
    limit: Limit = 100


class Log(InNamespace):
    id: Id | None = None
    agent: str | None = None
    author: str | None = None
    cycle: Number | None = None
    since: AsOf = None
    """Only what came after this time or commit."""
    until: AsOf = None
    """Only what came up to this time or commit."""
    limit: Limit = 100


class Creation(InNamespace):
    id: Id
    text: str
    meta: dict[str, Any] | None = None
    rename: bool = False
    """If the id is taken, add a number to it."""
    valid_from: Time = None
    """When it became true."""
    valid_until: Time = None
    """When it stopped being true."""


class Update(Input):
    text: str | None = None
    """Without it, the text stays."""
    meta: dict[str, Any] | None = None
    """Without it, the meta stays."""
    valid_from: Time = None
    """When it became true."""
    valid_until: Time = None
    """When it stopped being true."""
    correction: bool = False
    """The old text was never true."""

    def apply(self, tx: Transaction, target: MemId) -> Memory:
        validity = Validity.of(self.valid_from, self.valid_until, self.correction)
        return versions.update(tx, target, self.text, Author(PERSON), self.meta, validity=validity)


@router.get("/memories")
def list_memories(store: Store, asked: Annotated[MemoryListing, Query()]) -> Page[Memory]:
    """List the latest versions in the order of their ids. The cursor is `after`."""
    found = asked.enter(store).list(**asked.arguments(limit=asked.limit + 1))
    return page(found, asked.limit, lambda memory: memory.id.latest)


@router.post("/memories", status_code=201)
def create_memory(store: Store, asked: Creation) -> Memory:
    """Store a new, salient memory."""
    return asked.enter(store).create(**asked.arguments())


@router.get("/memories/{id}")
def get_memory(store: Store, id: IdInPath, asked: Annotated[ValidReading, Query()]) -> Memory:
    """Read a memory, or one version of it."""
    return asked.enter(store).get(id, **asked.arguments())


@router.put("/memories/{id}")
def update_memory(
    store: Store,
    id: IdInPath,
    asked: Annotated[Update, Body(default_factory=Update)],
    if_match: IfMatch = None,
) -> Memory:
    """Add a version. With `If-Match`, or a version in the id, this is compare-and-swap."""
    return transactions_of(store).write(lambda tx: asked.apply(tx, _matching(tx, id, if_match)))


@router.get("/memories/{id}/history")
def list_history(store: Store, id: IdInPath, asked: Annotated[History, Query()]) -> Page[Memory]:
    """List a memory's versions, newest first, even if it is gone. The cursor is `before`."""

    def read(tx: Transaction) -> list[Memory]:
        return memories.history_page(
            tx, names.resolve(tx, as_id(id)), asked.as_of, asked.before, asked.limit + 1
        )

    return page(transactions_of(asked.enter(store)).read(read), asked.limit, lambda memory: memory.version)


@router.get("/memories/{id}/events")
def list_events(store: Store, id: IdInPath, asked: Annotated[ReadQuery, Query()]) -> list[Event]:
    """List what has moved a memory between tiers, oldest first."""
    return asked.enter(store).events(id, as_of=asked.as_of)


@router.get("/memories/{id}/backlinks")
def list_backlinks(store: Store, id: IdInPath, asked: Annotated[ReadQuery, Query()]) -> list[Memory]:
    """List the live memories whose text links to this one."""
    return asked.enter(store).backlinks(id, as_of=asked.as_of)


@router.post("/memories/{id}/pin")
def pin_memory(store: Store, id: IdInPath) -> Memory:
    """Make a memory salient."""
    return store.pin(id)


@router.post("/memories/{id}/forget", status_code=204)
def forget_memory(store: Store, id: IdInPath) -> None:
    """Hide a memory from every brain. Its history stays."""
    store.forget(id)


@router.post("/memories/{id}/unforget")
def unforget_memory(store: Store, id: IdInPath) -> Memory:
    """Bring back a forgotten or expired memory, as salient."""
    return store.unforget(id)


@router.post("/memories/{id}/restore")
def restore_memory(store: Store, id: IdInPath, if_match: IfMatch = None) -> Memory:
    """Write the version in the id again, as the newest."""

    def restore(tx: Transaction) -> Memory:
        target = _matching(tx, id, if_match)
        return undo.restore(tx, target, None, Author(PERSON))

    return transactions_of(store).write(restore)


@router.get("/search")
def search_memories(store: Store, asked: Annotated[MemorySearch, Query()]) -> Found[Memory]:
    """Find memories by keywords and by meaning. Each hit's `why` adds up to its score."""
    hits = asked.enter(store).search(**asked.arguments())
    return Found(hits, hits.pending)


@router.get("/log")
def list_changes(store: Store, asked: Annotated[Log, Query()]) -> list[Version | Event]:
    """List the last versions and events of all memories, oldest first. `kind` tells them apart."""
    return changes(asked.enter(store).log(**asked.arguments()))


def _matching(tx: Transaction, id: str, etag: str | None) -> MemId:
    target = names.resolve(tx, as_id(id))
    if etag not in (None, "*") and etag != f'"{(current := memories.get(tx, target.latest)).version}"':
        raise PreconditionFailed(f"It has changed since it was read. Start again from {current.id}.", current)
    return target
