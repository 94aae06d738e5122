"""Routes for the timeline, and for sending a message."""

from ltm import LTM, Block
from ltm.db.database import Transaction
from ltm.execution import inbox
from ltm.records import BlockKind
from ltm.store import database_of
from runtime.documents import Found
from runtime.roster import directory_of
from runtime.server.api.memories import Query, Reading
from runtime.server.routing import Input, Limit, Number, Page, Routes, page, without_limit

routes = Routes()


class Listing(Reading):
    thread: str | None = None
    kind: BlockKind | None = None
    speaker: str | None = None
    cycle: Number | None = None
    git: str | None = None
    """Only blocks from this Git commit."""
    before: Number | None = None
    """Only blocks below this id."""
    limit: Limit = 100


class Search(Query):
    thread: str | None = None
    speaker: str | None = None


class One(Input):
    id: Number


class Message(Input):
    to: str
    """Agent:Brain, of a swarm that has run on this store."""
    text: str
    thread: str | None = None


@routes.add("GET", "/timeline")
def list_blocks(store: LTM, asked: Listing) -> Page[Block]:
    """List blocks, newest first. The cursor is `before`."""
    found = store.timeline.list(**without_limit(asked), limit=asked.limit + 1)
    return page(found[::-1], asked.limit, lambda block: block.id)


@routes.add("GET", "/timeline/search")
def search_timeline(store: LTM, asked: Search) -> Found[Block]:
    """Find what was said, by keywords and by meaning."""
    hits = store.timeline.search(**dict(asked))
    return Found(hits, hits.pending)


@routes.add("GET", "/blocks/{id}")
def get_block(store: LTM, asked: One) -> Block:
    """Read one block."""
    return store.timeline.get(asked.id)


@routes.add("GET", "/threads")
def list_threads(store: LTM, asked: Input) -> list[str]:
    """List the names of the threads."""
    return store.timeline.threads()


@routes.add("POST", "/messages", 201)
def send_message(store: LTM, asked: Message) -> Block:
    """Give a brain a message from the person. If no swarm is running, it waits for one."""

    def post(tx: Transaction) -> Block:
        return inbox.post(tx, directory_of(tx).resolve(asked.to), asked.text, thread=asked.thread)

    return database_of(store).write(post)
