"""Heeding Ctrl-C and SIGTERM, which only the command line does."""

import os
import signal
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import trio

from runtime.cli.display import note

STOPS = (signal.SIGINT, signal.SIGTERM)

LAST_GRACE = 5.0
"""Seconds after a second signal at which the process ends, whatever it is waiting for."""


@asynccontextmanager
async def heeding(on_signal: Callable[[], object], *signals: int) -> AsyncIterator[None]:
    """While the block runs, these signals call `on_signal`.

    A write cannot be cancelled, and may be waiting for a frozen process. So if the block outlasts a second
    signal by `LAST_GRACE`, the process ends as in a crash, which loses nothing.
    """
    last_resort = threading.Timer(LAST_GRACE, _give_up)
    last_resort.daemon = True

    async def listen(received: AsyncIterator[int]) -> None:
        count = 0
        async for _ in received:
            if (count := count + 1) == 2:
                last_resort.start()
            on_signal()

    with trio.open_signal_receiver(*signals) as received:
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(listen, received)
                yield
                nursery.cancel_scope.cancel()
        finally:
            last_resort.cancel()


def _give_up() -> None:
    try:
        note("Stopped without waiting any longer. A frozen process may hold the store. The next run resumes.")
    finally:
        os._exit(1)
