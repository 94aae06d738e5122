"""The live stream, as server-sent events. It follows the store, so it has the writes of every process."""

from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated

import trio
from fastapi import Header, Query
from starlette.responses import StreamingResponse

from ltm import Block, Event, Memory, StoreError, tokens
from ltm.db.database import Transaction
from ltm.db.within import Within
from ltm.memory import changes
from ltm.store import transactions_of
from ltm.timeline import blocks, traffic
from runtime.server.inputs import Granted, InNamespace, Number, Store
from runtime.server.responses import server_sent_event
from runtime.server.router import Router

router = Router()

HEARTBEAT = 10.0
GAP = 0.05
"""The least seconds between two looks at a busy store."""

COMMITS_AT_ONCE = 500
_EVENTS = {"text/event-stream": {"schema": {"type": "string"}}}
_NAMES = {Memory: "version", Event: "event", Block: "block"}


LastEventId = Annotated[
    Number | None,
    Header(alias="Last-Event-ID", description="The id of the last `tick` received. It overrides `after`."),
]


class Following(InNamespace):
    after: Number | None = None
    """Start after this commit. Without it, start now."""
    records: bool = True
    """If false, only ticks are sent."""


@router.get("/stream", response_class=StreamingResponse, responses={200: {"content": _EVENTS}})
async def follow(
    store: Store, grant: Granted, asked: Annotated[Following, Query()], last_event_id: LastEventId = None
) -> StreamingResponse:
    """Follow the store.

    Each new `version`, `event` and `block` is an event of that name, in the order of their commits.
    A `tick` follows any change at all, and its id is the commit up to which all has been sent.
    A bound token gets only what happens in its own namespace, and a tick only after that.
    """
    db = transactions_of(asked.enter(store)).narrowed(grant.namespace)
    after = asked.after if last_event_id is None else last_event_id

    def start(tx: Transaction) -> int:
        tx.instant(after)  # It refuses a commit that has not happened.
        return tx.head.number if after is None else after

    seen = await trio.to_thread.run_sync(db.read, start)
    batches = (
        _BoundBatches(db, seen, asked.records, grant.token)
        if grant.token
        else _Batches(db, seen, asked.records)
    )
    return StreamingResponse(batches, media_type="text/event-stream")


class _Batches(AsyncIterator[str]):
    """Not a generator, as nobody would close one when the client leaves."""

    def __init__(self, db: Within, seen: int, records: bool) -> None:
        self._db = db
        self._seen = seen
        self._records = records
        self._token: object = None
        self._behind = True
        self._on_thread = partial(trio.to_thread.run_sync, limiter=trio.CapacityLimiter(1))

    async def __anext__(self) -> str:
        return await self._next(HEARTBEAT)

    async def _next(self, patience: float) -> str:
        try:
            if self._behind:
                patience = 0
            else:
                await trio.sleep(GAP)
            self._token = await self._on_thread(
                self._db.db.wait, self._token, patience, abandon_on_cancel=True
            )
            return await self._on_thread(self._db.read, self._read)
        except StoreError:
            raise StopAsyncIteration from None

    def _read(self, tx: Transaction) -> str:
        if self._records:
            return self._batch(self._advance(tx))
        self._seen, self._behind = tx.head.number, False
        return self._batch([])

    def _advance(self, tx: Transaction) -> list[Memory | Event | Block]:
        since, self._seen = self._seen, min(tx.head.number, self._seen + COMMITS_AT_ONCE)
        self._behind = self._seen < tx.head.number
        return _between(tx, since, self._seen) if self._seen > since else []

    def _batch(self, records: list[Memory | Event | Block]) -> str:
        events = [server_sent_event(record, _NAMES[type(record)]) for record in records]
        return "".join([*events, f"id: {self._seen}\n", server_sent_event({"commit": self._seen}, "tick")])


class _BoundBatches(_Batches):
    """Silent about others' commits, but for a comment now and then. It ends when its token is revoked."""

    def __init__(self, db: Within, seen: int, records: bool, bound: str) -> None:
        super().__init__(db, seen, records)
        self._bound = bound
        self._opening = self._batch([])

    async def __anext__(self) -> str:
        batch, self._opening, deadline = self._opening, "", trio.current_time() + HEARTBEAT
        while not batch and (left := deadline - trio.current_time()) > 0:
            batch = await self._next(left)
        return batch or ":\n\n"

    def _read(self, tx: Transaction) -> str:
        if not tokens.find(tx, self._bound):
            raise StoreError("The token was revoked.")
        records = self._advance(tx)
        return self._batch(records if self._records else []) if records else ""


def _between(tx: Transaction, since: int, until: int) -> list[Memory | Event | Block]:
    first, last = traffic.last_block(tx, since), traffic.last_block(tx, until)
    said = blocks.listing(tx, after=first, before=last + 1)
    records: list[Memory | Event | Block] = [
        *changes.log(tx, changes.Writes(since=since, until=until)),
        *said,
    ]
    return sorted(records, key=lambda record: record.committed_at)
