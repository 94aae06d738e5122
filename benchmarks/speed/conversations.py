"""The trial of an LLM agent's turn. The same code times and checks every contestant."""

import asyncio
from collections.abc import AsyncIterator, Callable
from statistics import median
from time import perf_counter, process_time

from benchmarks.speed.data import Note
from benchmarks.speed.instant_model import reply_for
from benchmarks.speed.job import Figures, Job, expect

THREADS = 10
EARLIER, TIMED = 20, 5
"""Exchanges in each thread: before the clock, and for each of the two figures. Windows average 49 turns."""

RECALLED = 8
INSTRUCTIONS = "You help a shop's customers. Use what you recall, and look up the opening hours."

Stream = Callable[[str, str], AsyncIterator[str]]
"""From a thread and a question to the pieces of the answer."""


async def opening_hours(shop: str) -> str:
    """When a shop is open."""
    return f"The shop in {shop} is open from nine until five."


def memories_for(job: Job) -> list[Note]:
    return job.data.notes(0, max(job.sizes.memories // 10, THREADS * (EARLIER + 2 * TIMED)))


async def converse(stream: Stream, memories: list[Note], settle: Callable[[], None]) -> Figures:
    """First one turn at a time, for the time to the first token. Then every thread at once, for the rate."""

    async def turn(thread: int, number: int) -> float:
        started, arrivals, pieces = perf_counter(), [], []
        async for piece in stream(f"t{thread}", memories[number * THREADS + thread].text):
            arrivals.append(perf_counter() - started)
            pieces.append(piece)
        expect("the answer", "".join(pieces), reply_for(number + 1))
        return arrivals[0]

    async def talk(thread: int, numbers: range) -> None:
        for number in numbers:
            await turn(thread, number)

    async def all_at_once(numbers: range) -> None:
        await asyncio.gather(*(talk(thread, numbers) for thread in range(THREADS)))
        await asyncio.to_thread(settle)

    await all_at_once(range(EARLIER))
    alone = range(EARLIER, EARLIER + TIMED)
    waits = [await turn(thread, number) for number in alone for thread in range(THREADS)]
    await asyncio.to_thread(settle)
    started, used, turns = perf_counter(), process_time(), THREADS * TIMED
    await all_at_once(range(alone.stop, alone.stop + TIMED))
    return {
        "rate": turns / (perf_counter() - started),
        "first_token_ms": median(waits) * 1e3,
        "cpu_ms": (process_time() - used) / turns * 1e3,
    }
