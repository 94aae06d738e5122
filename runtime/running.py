"""A swarm that runs for as long as a `with` block does."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, asynccontextmanager, contextmanager
from typing import Any, Generic, TypeVar

import structlog
import trio

from brains.durable.halt import first_of
from runtime.hosting import TrioThread
from runtime.runner import Runner

S = TypeVar("S")

log = structlog.get_logger("swarm")


class RunningSwarm(Generic[S]):
    """What `Swarm.running` returns. A `with` or an `async with` gets the swarm once its run has started."""

    def __init__(self, runner: Runner, swarm: S) -> None:
        self._runner = runner
        self._swarm = swarm
        self._started: Future[None] = Future()

    def __enter__(self) -> S:
        self._block = self._on_a_thread()
        self._block.__enter__()
        return self._swarm

    def __exit__(self, *_: object) -> None:
        self._block.__exit__(None, None, None)  # After an error too, running cycles get time to finish.

    async def __aenter__(self) -> S:
        self._async_block = self._in_trio() if trio.lowlevel.in_trio_task() else self._beside_asyncio()
        await self._async_block.__aenter__()
        return self._swarm

    async def __aexit__(self, *error: Any) -> bool | None:
        return await self._async_block.__aexit__(*error)

    @contextmanager
    def _on_a_thread(self) -> Iterator[None]:
        with self._runner.store.kept_open():
            thread = TrioThread(self._run, None)
            try:
                wait([self._started, thread.result], return_when=FIRST_COMPLETED)
                if self._started.done():
                    yield
                    self._runner.stop()
                thread.result.result()
            finally:
                thread.cancel()
                wait([thread.result])

    @asynccontextmanager
    async def _beside_asyncio(self) -> AsyncIterator[None]:
        with ExitStack() as held:
            await asyncio.to_thread(held.enter_context, self._runner.store.kept_open())
            thread = TrioThread(self._run, asyncio.get_running_loop())
            await thread.until(self._started, thread.result)
            if not self._started.done():
                thread.result.result()
            try:
                yield
            finally:
                self._runner.stop()
                await thread.until(thread.result)
                thread.result.result()

    @asynccontextmanager
    async def _in_trio(self) -> AsyncIterator[None]:
        """In the caller's own loop, so that tools can share its channels and clients."""
        started, failure = trio.Event(), None
        self._started.add_done_callback(lambda _: started.set())
        with self._runner.store.kept_open():
            try:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._run)
                    await started.wait()
                    try:
                        yield
                    except Exception as error:  # It is the application's, so it is raised as it was.
                        failure = error
                    self._runner.stop()
            except BaseExceptionGroup as group:
                raise first_of(group) from None
        if failure:
            raise failure

    async def _run(self) -> None:
        summary = await self._runner.run(
            lambda run: self._started.set_result(None), forever=True, patient=True
        )
        if not self._started.done():
            raise RuntimeError(f"The swarm could not start: {summary.stopped or 'it was stopped'}")
        if summary.stopped:
            log.error("the swarm has stopped", reason=summary.stopped)
