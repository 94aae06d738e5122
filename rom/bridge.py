"""Letting a user's coroutine await both trio and asyncio.

Nothing tells in advance which of the two a function needs, and a tool that takes the cycle may need both. So
it runs in its trio task, and for each stretch between two awaits it borrows an asyncio loop: that loop's own
thread stands still, and the code finds the loop running, with a task of its own. Whatever asyncio future it
then awaits, that task waits for in its place.

It is here because `rom` is the lowest package that calls users' code.
"""

import asyncio
import math
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine, Generator, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, Generic, TypeVar, cast

import outcome
import sniffio
import trio

T = TypeVar("T")

HOST_LOOP = trio.lowlevel.RunVar[asyncio.AbstractEventLoop | None]("host loop", None)
"""The loop of the asyncio application that started this trio run. Its clients and pools are bound to that."""

CLEAN_UP = 5.0
"""Seconds for which a cancelled coroutine may still await asyncio, as in a `finally`."""

_starting = threading.Lock()


async def bridged(work: Awaitable[T]) -> T:
    """Await this from trio, whether it awaits trio, asyncio or both."""

    async def whole() -> T:
        return await work

    host = HOST_LOOP.get()
    with _starting:
        loop = host or _spare_loop()
    return await _Bridge(whole(), loop, "asyncio" if host else "trio")


@contextmanager
def speaking(library: str | None) -> Iterator[None]:
    """Name the library that code which supports both, such as an HTTP client, is to use in this block."""
    before, sniffio.thread_local.name = sniffio.thread_local.name, library
    try:
        yield
    finally:
        sniffio.thread_local.name = before


class _Bridge(Generic[T]):
    """An awaitable that shows the frames of its coroutine, from which a cycle tells what a task waits for."""

    def __init__(self, work: Coroutine[Any, Any, T], loop: asyncio.AbstractEventLoop, library: str) -> None:
        self._work = work
        self._library: str | None = library
        self._stand_in = _StandIn(loop)
        steps = self._steps()
        self.send, self.throw, self.close = steps.send, steps.throw, steps.close

    cr_frame = property(lambda self: self._work.cr_frame)
    cr_await = property(lambda self: self._work.cr_await)

    def __await__(self) -> Generator[Any, Any, T]:
        return cast(Generator[Any, Any, T], self)

    def __next__(self) -> Any:
        return self.send(None)

    def _steps(self) -> Generator[Any, Any, T]:
        given: outcome.Outcome[Any] = outcome.Value(None)
        try:
            while True:
                awaited = self._step(given)
                if awaited is None or asyncio.isfuture(awaited):
                    given = yield from self._stand_in.wait_for(awaited).__await__()
                else:
                    given = outcome.Value((yield awaited))
        except StopIteration as end:
            return cast(T, end.value)
        except asyncio.CancelledError:
            yield from trio.lowlevel.checkpoint_if_cancelled().__await__()
            raise
        finally:
            self._stand_in.dismiss()

    def _step(self, given: outcome.Outcome[Any]) -> Any:
        with self._stand_in.as_current_task(), speaking(self._library):
            awaited = given.send(cast(Generator[Any, Any, T], self._work))
            self._library = sniffio.thread_local.name  # It may have stopped inside a `speaking` block.
            if asyncio.isfuture(awaited):
                awaited._asyncio_future_blocking = False  # As a task does with each future that it is handed.
            return awaited


class _StandIn:
    """The asyncio task that a bridged coroutine takes for its own, and which a time-out there cancels."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._task: asyncio.Task[None] | None = None
        self._orders: asyncio.Queue[tuple[Any, Callable[[Any], None]] | None] = asyncio.Queue()
        self._last_chance = math.inf

    @contextmanager
    def as_current_task(self) -> Iterator[None]:
        with _borrowed(self._loop):
            self._task = self._task or self._loop.create_task(self._serve())
            if outer := asyncio.current_task():  # A tool is calling this one.
                asyncio._leave_task(self._loop, outer)
            asyncio._enter_task(self._loop, self._task)
            try:
                yield
            finally:
                asyncio._leave_task(self._loop, self._task)
                if outer:
                    asyncio._enter_task(self._loop, outer)

    async def wait_for(self, future: "asyncio.Future[Any] | None") -> outcome.Outcome[Any]:
        """What to resume the coroutine with. trio's cancellation reaches it as asyncio's, and only once."""
        assert self._task is not None
        over, came = trio.Event(), list[outcome.Outcome[Any]]()
        token = trio.lowlevel.current_trio_token()

        def report(result: outcome.Outcome[Any]) -> None:
            came.append(result)
            with suppress(trio.RunFinishedError):
                token.run_sync_soon(over.set)

        self._loop.call_soon_threadsafe(self._orders.put_nowait, (future, report))
        with suppress(trio.Cancelled), trio.CancelScope(deadline=self._last_chance) as scope:
            scope.shield = self._last_chance < math.inf
            await over.wait()
        if not came:
            self._last_chance = min(self._last_chance, trio.current_time() + CLEAN_UP)
            self._loop.call_soon_threadsafe(self._task.cancel)
            with trio.move_on_after(CLEAN_UP, shield=True):
                await over.wait()
        return came[0] if came else outcome.Error(asyncio.CancelledError())

    def dismiss(self) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._orders.put_nowait, None)

    async def _serve(self) -> None:
        task, missed = asyncio.current_task(), None
        assert task is not None
        while True:
            try:
                if (order := await self._orders.get()) is None:
                    return
            except asyncio.CancelledError as cancelled:
                missed = cancelled
                continue
            future, report = order
            # A cancellation that came between two awaits is for this one, unless it was taken back.
            if missed and task.cancelling() and not (future and future.cancel(*missed.args)):
                report(outcome.Error(missed))
            else:
                report(await outcome.acapture(_finish, future))
            missed = None


async def _finish(future: "asyncio.Future[Any] | None") -> None:
    await (asyncio.sleep(0) if future is None else future)


@contextmanager
def _borrowed(loop: asyncio.AbstractEventLoop) -> Iterator[None]:
    """Hold the loop's thread between two callbacks, and be that thread meanwhile."""
    if (before := asyncio._get_running_loop()) is loop:
        yield
        return
    held, given_back = threading.Event(), threading.Event()

    def hold() -> None:
        held.set()
        given_back.wait()

    debugging = loop.get_debug()
    loop.call_soon_threadsafe(hold)
    try:
        while not held.wait(1):
            if not loop.is_running():
                raise RuntimeError("The asyncio loop that started this swarm has stopped. Keep it running.")
        asyncio._set_running_loop(loop)
        if debugging:  # It would object to the thread.
            loop.set_debug(False)
        yield
    finally:
        if debugging:
            loop.set_debug(True)
        asyncio._set_running_loop(before)
        given_back.set()


@cache
def _spare_loop() -> asyncio.AbstractEventLoop:
    """For a program that has none. It lasts as long as the process, as clients stay bound to it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="asyncio for tools", daemon=True).start()
    asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop).result()
    return loop


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_spare_loop.cache_clear)
