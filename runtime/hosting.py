"""Running trio code for a caller that may be under trio, under asyncio, or on a plain thread."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Generic, TypeVar

import trio

from rom.bridge import HOST_LOOP

T = TypeVar("T")


async def on_trio(work: Callable[[], Awaitable[T]]) -> T:
    """Under asyncio, the work gets a thread, and is cancelled with its caller."""
    if trio.lowlevel.in_trio_task():
        return await work()
    thread = TrioThread(work, asyncio.get_running_loop())
    await thread.until(thread.result)
    return thread.result.result()


class RunThread:
    """The trio thread on which this is made, for other threads to reach."""

    def __init__(self) -> None:
        self._id = threading.get_ident()
        self._token = trio.lowlevel.current_trio_token()
        self._host = HOST_LOOP.get()

    def call(self, function: Callable[[], None]) -> None:
        """At once on that thread, and soon from any other."""
        if threading.get_ident() == self._id:
            function()
            return
        with suppress(trio.RunFinishedError):
            self._token.run_sync_soon(function)

    async def run(self, work: Callable[[], Awaitable[T]]) -> T:
        """Await work on that thread, from any trio task. Raises `RunFinishedError` if its loop ends."""
        if threading.get_ident() == self._id:
            return await work()

        def there() -> T:
            try:
                return trio.from_thread.run(work, trio_token=self._token)
            except trio.Cancelled:
                raise trio.RunFinishedError from None

        return await trio.to_thread.run_sync(there, abandon_on_cancel=True)

    def needs_this_thread(self) -> bool:
        """Whether the caller is on that thread, or on the asyncio loop that its tools borrow."""
        is_host = self._host is not None and self._host is asyncio._get_running_loop()
        return is_host or threading.get_ident() == self._id


class TrioThread(Generic[T]):
    """A thread that runs one piece of trio work. Its tools await asyncio on the loop `host`, if any."""

    def __init__(self, work: Callable[[], Awaitable[T]], host: asyncio.AbstractEventLoop | None) -> None:
        self.result: Future[T] = Future()
        self._scope = trio.CancelScope()
        self._token: Future[trio.lowlevel.TrioToken] = Future()
        threading.Thread(target=self._run, args=(work, host), name="swarm", daemon=True).start()

    def cancel(self) -> None:
        with suppress(trio.RunFinishedError):
            self._token.result().run_sync_soon(self._scope.cancel)

    async def until(self, *futures: Future[Any]) -> None:
        """For asyncio: wait for the first of these. If the caller is cancelled, the work ends first."""
        try:
            await _first_of(*futures)
        except asyncio.CancelledError:
            self.cancel()
            await _first_of(self.result)
            raise

    def _run(self, work: Callable[[], Awaitable[T]], host: asyncio.AbstractEventLoop | None) -> None:
        async def main() -> T:
            self._token.set_result(trio.lowlevel.current_trio_token())
            HOST_LOOP.set(host)
            with self._scope:
                return await work()
            raise asyncio.CancelledError

        try:
            self.result.set_result(trio.run(main))
        except BaseException as error:
            self.result.set_exception(error)


async def _first_of(*futures: Future[Any]) -> None:
    loop, done = asyncio.get_running_loop(), asyncio.Event()

    def tell(_: object) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(done.set)

    for future in futures:
        future.add_done_callback(tell)
    await done.wait()
