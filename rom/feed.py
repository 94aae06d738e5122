"""One source's latest value, and the task that keeps it current."""

import asyncio
from collections.abc import Callable
from datetime import datetime
from functools import partial

import structlog
import trio

from rom.source import Source
from rom.sources import call
from rom.text import as_text

SNAPSHOT_WAIT = 0.2
"""The most seconds that a snapshot waits for eager sources. One that misses it is not waited for again."""

log = structlog.get_logger("rom")


class SourceFeed:
    def __init__(
        self, name: str, source: Source, clock: Callable[[], datetime], redact: Callable[[str], str]
    ) -> None:
        self.name = name
        self.source = source
        self.value = ""
        self.stale = True
        self.first_read = trio.Event()
        self._clock = clock
        self._redact = redact
        self._error: str | None = None
        self._slow = False
        self._wanted = trio.Event()
        self._next_read = trio.Event()
        self._one_thread = trio.CapacityLimiter(1)

    async def read(self) -> None:
        """Take the source's value, or keep the last one if that fails."""
        timeout = self.source.options.timeout
        error: str | None = f"no answer in {timeout:g} s"
        with trio.move_on_after(timeout):
            try:
                self.value = as_text(await call(partial(self.source.read, self._clock()), self._one_thread))
                error = None
            except (Exception, SystemExit, asyncio.CancelledError) as failure:
                error = f"{type(failure).__name__}: {failure}"
        if error and error != self._error:
            log.warning("rom value is stale", name=self.name, error=self._redact(error))
        self._error = error
        self.stale = error is not None
        self.first_read.set()

    async def follow(self, on_change: Callable[[], None]) -> None:
        """Read on the source's timer, and sooner when a snapshot asks."""
        while True:
            done, self._next_read, self._wanted = self._next_read, trio.Event(), trio.Event()
            before, started = self.value, trio.current_time()
            await self.read()
            self._slow = trio.current_time() - started >= min(SNAPSHOT_WAIT, self.source.options.timeout)
            done.set()
            if self.value != before:
                on_change()
            if self.source.kind == "fixed" and not self.stale:
                return
            with trio.move_on_after(self.source.options.every):
                await self._wanted.wait()

    def ask(self) -> trio.Event | None:
        """Ask for a read that starts after now, and give the event of its end, unless the source is slow."""
        if self._slow:
            return None
        self._wanted.set()
        return self._next_read

    def give_up(self) -> None:
        self._slow = self.stale = True


async def catch_up(feeds: list[SourceFeed]) -> None:
    """Have these feeds read again. Callers that ask together share one read."""
    reads = [(feed, done) for feed in feeds if (done := feed.ask()) is not None]
    with trio.move_on_after(SNAPSHOT_WAIT):
        for _, done in reads:
            await done.wait()
    for feed, done in reads:
        if not done.is_set():
            feed.give_up()
