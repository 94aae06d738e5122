"""Heeding Ctrl-C and SIGTERM, which only the command line does."""

import signal
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import trio

STOPS = (signal.SIGINT, signal.SIGTERM)


@asynccontextmanager
async def heeding(on_signal: Callable[[], object], *signals: int) -> AsyncIterator[None]:
    """While the block runs, these signals call `on_signal` and do nothing else."""

    async def listen(received: AsyncIterator[int]) -> None:
        async for _ in received:
            on_signal()

    with trio.open_signal_receiver(*signals) as received:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(listen, received)
            yield
            nursery.cancel_scope.cancel()
