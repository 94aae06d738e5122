"""Waiting for the events of a message: under asyncio, under trio, or on a plain thread."""

import asyncio
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from contextvars import copy_context
from functools import partial

import outcome
import trio

from runtime.asking.events import Answer, StreamEvent
from runtime.asking.listeners import Listener

Begin = Callable[[Callable[[], None]], Listener]
"""Sends a message, and follows it with this function to wake its caller. It may block."""


class Events(AsyncIterator[StreamEvent]):
    """A message's events. It is not a generator, so it may be left at any point, or cancelled and resumed."""

    def __init__(self, begin: Begin) -> None:
        self._begin: Begin | None = begin
        self._sent: outcome.Outcome[Listener] | None = None
        self._listener: Listener | None = None
        self._new: Iterator[StreamEvent] = iter(())
        self._over = False
        self._bell = _Bell()

    async def __anext__(self) -> StreamEvent:
        if begin := self._begin:  # On a thread that is not awaited, so that no cancellation stops it.
            self._begin = None
            trio.lowlevel.start_thread_soon(
                partial(copy_context().run, begin, self._bell.ring), self._note_sent
            )
        try:
            while not self._over:
                if event := next(self._new, None):
                    self._over = event.kind == "done"
                    return event
                await self._bell.wait()
                if sent := self._sent:
                    self._sent, self._listener = None, sent.unwrap()
                if self._listener:
                    self._new = self._listener.events()
        except Exception:
            self._over = True
            raise
        raise StopAsyncIteration

    async def aclose(self) -> None:
        """Stop listening. The work goes on."""
        self._over, self._new = True, iter(())
        self._begin = self._listener = None

    def _note_sent(self, sent: outcome.Outcome[Listener]) -> None:
        self._sent = sent
        self._bell.ring()


async def answer_of(begin: Begin) -> Answer:
    async for event in Events(begin):
        if event.answer:
            return event.answer
    raise AssertionError("A stream ends with its answer.")


def answer_on_this_thread(begin: Begin) -> Answer:
    rung = threading.Event()
    listener = begin(rung.set)
    while rung.wait():
        rung.clear()
        for event in listener.events():
            if event.answer:
                return event.answer
    raise AssertionError("A wait with no time-out ends only when it is rung.")


class _Bell:
    """Any thread may ring it, and that never blocks. Rings that come before a wait count as one."""

    def __init__(self) -> None:
        self._rung = False
        self._wakers: deque[Callable[[], object]] = deque(maxlen=1)

    def ring(self) -> None:
        self._rung = True
        with suppress(IndexError, RuntimeError):  # Nobody waits, or their loop has gone.
            self._wakers.pop()()

    async def wait(self) -> None:
        event: trio.Event | asyncio.Event
        if trio.lowlevel.in_trio_task():
            event = trio.Event()
            self._wakers.append(partial(trio.lowlevel.current_trio_token().run_sync_soon, event.set))
        else:
            event = asyncio.Event()
            self._wakers.append(partial(asyncio.get_running_loop().call_soon_threadsafe, event.set))
        if not self._rung:
            await event.wait()
        self._rung = False
