"""Routes for the timeline, and for sending a message."""

from typing import Annotated

from fastapi import Query

from ltm import Block
from ltm.db.database import Transaction
from ltm.execution import inbox
from ltm.records import BlockKind
from ltm.store import transactions_of
from runtime.documents import Found
from runtime.roster import directory_of
from runtime.server.api.memories import ReadQuery, Searching
from runtime.server.inputs import InNamespace, Number, NumberInPath, Store
from runtime.server.paging import Limit, Page, page
from runtime.server.router import Router

router = Router()


class BlockListing(ReadQuery):
    thread: str | None = None
    kind: BlockKind | None = None
    speaker: str | None = None
    cycle: Number | None = None
    git: str | None = None
    """Only blocks from this Git commit."""
    before: Number | None = None
    """Only blocks below this id."""
    limit: Limit = 100


class TimelineSearch(Searching):
    thread: str | None = None
    speaker: str | None = None


class Message(InNamespace):
    to: str
    """Agent:Brain, of a swarm that has run on this store."""
    text: str
    thread: str | None = None
    speaker: str = inbox.PERSON
    """Who is talking. This hides nothing."""


@router.get("/timeline")
def list_blocks(store: Store, asked: Annotated[BlockListing, Query()]) -> Page[Block]:
    """List blocks, newest first. The cursor is `before`."""
    found = asked.enter(store).timeline.list(**asked.arguments(limit=asked.limit + 1))
    return page(found[::-1], asked.limit, lambda block: block.id)


@router.get("/timeline/search")
def search_timeline(store: Store, asked: Annotated[TimelineSearch, Query()]) -> Found[Block]:
    """Find what was said, by keywords and by meaning."""
    hits = asked.enter(store).timeline.search(**asked.arguments())
    return Found(hits, hits.pending)


@router.get("/blocks/{id}")
def get_block(store: Store, id: NumberInPath) -> Block:
    """Read one block."""
    return store.timeline.get(id)


@router.get("/threads")
def list_threads(store: Store, asked: Annotated[InNamespace, Query()]) -> list[str]:
    """List the names of the threads."""
    return asked.enter(store).timeline.threads()


@router.post("/messages", status_code=201)
def send_message(store: Store, asked: Message) -> Block:
    """Give a brain a message from the person. If no swarm is running, it waits for one."""

    def post(tx: Transaction) -> Block:
        to = directory_of(tx).resolve(asked.to)
        return inbox.post(
            tx, to, asked.text, sender=inbox.checked_speaker(asked.speaker), thread=asked.thread
        )

    return transactions_of(asked.enter(store)).write(post)
