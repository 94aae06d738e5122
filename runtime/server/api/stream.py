"""The live stream, as server-sent events. It follows the store, so it has the writes of every process."""

import json
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated

import trio
from fastapi import Header, Query
from starlette.responses import StreamingResponse

from ltm import Block, Event, Memory, StoreError
from ltm.db.database import Database, Transaction
from ltm.memory import changes
from ltm.store import database_of
from ltm.timeline import blocks, traffic
from runtime.documents import document
from runtime.server.inputs import Input, Number, Store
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


class Following(Input):
    after: Number | None = None
    """Start after this commit. Without it, start now."""
    records: bool = True
    """If false, only ticks are sent."""


@router.get("/stream", response_class=StreamingResponse, responses={200: {"content": _EVENTS}})
async def follow(
    store: Store, asked: Annotated[Following, Query()], last_event_id: LastEventId = None
) -> StreamingResponse:
    """Follow the store.

    Each new `version`, `event` and `block` is an event of that name, in the order of their commits.
    A `tick` follows any change at all, and its id is the commit up to which all has been sent.
    """
    db, after = database_of(store), asked.after if last_event_id is None else last_event_id

    def start(tx: Transaction) -> int:
        tx.instant(after)  # It refuses a commit that has not happened.
        return tx.head.number if after is None else after

    batches = _Batches(db, await trio.to_thread.run_sync(db.read, start), asked.records)
    return StreamingResponse(batches, media_type="text/event-stream")


class _Batches(AsyncIterator[str]):
    """Not a generator, as nobody would close one when the client leaves."""

    def __init__(self, db: Database, seen: int, records: bool) -> None:
        self._db = db
        self._seen = seen
        self._records = records
        self._token: object = None
        self._behind = True
        self._on_thread = partial(trio.to_thread.run_sync, limiter=trio.CapacityLimiter(1))

    async def __anext__(self) -> str:
        try:
            if not self._behind:
                await trio.sleep(GAP)
            patience = 0 if self._behind else HEARTBEAT
            self._token = await self._on_thread(self._db.wait, self._token, patience, abandon_on_cancel=True)
            return await self._on_thread(self._db.read, self._read)
        except StoreError:
            raise StopAsyncIteration from None

    def _read(self, tx: Transaction) -> str:
        until = min(tx.head.number, self._seen + COMMITS_AT_ONCE) if self._records else tx.head.number
        records = _between(tx, self._seen, until) if self._records and until > self._seen else []
        self._seen, self._behind = until, until < tx.head.number
        events = [_event(_NAMES[type(record)], record) for record in records]
        return "".join([*events, f"id: {until}\n", _event("tick", {"commit": until})])


def _between(tx: Transaction, since: int, until: int) -> list[Memory | Event | Block]:
    first, last = traffic.last_block(tx, since), traffic.last_block(tx, until)
    said = blocks.listing(tx, after=first, before=last + 1)
    records: list[Memory | Event | Block] = [
        *changes.log(tx, changes.Writes(since=since, until=until)),
        *said,
    ]
    return sorted(records, key=lambda record: record.committed_at)


def _event(name: str, value: object) -> str:
    return f"event: {name}\ndata: {json.dumps(document(value), separators=(',', ':'))}\n\n"
