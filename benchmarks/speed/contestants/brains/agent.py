"""An LLM brain's turn, and recall while texts wait to be embedded."""

import asyncio
from collections.abc import AsyncIterator
from statistics import median
from time import perf_counter

from benchmarks.speed import instant_model
from benchmarks.speed.contestants.brains.store import FILE, id_of, load
from benchmarks.speed.contestants.brains.swarm import Chat
from benchmarks.speed.conversations import INSTRUCTIONS, converse, memories_for
from benchmarks.speed.job import Figures, Job, expect
from brains import Brain, Cycle
from runtime import Swarm

ASKED = 20


async def _turns(job: Job, base_url: str) -> Figures:
    config = {
        "models": {
            "default": {"provider": "openai", "model": "instant", "base_url": base_url, "context": 32_000}
        },
        "tools": {instant_model.TOOL: {"python": "benchmarks.speed.conversations:opening_hours"}},
        "agents": {
            "Shop": {
                "brains": {
                    "Help": {
                        "instructions": INSTRUCTIONS,
                        "tools": [instant_model.TOOL],
                        "compactor": "off",
                        "replicas": 10,
                    }
                }
            }
        },
    }
    swarm = Swarm.from_dict(config, store=job.empty_folder() / FILE, embedder=Chat(job.data_folder))

    async def stream(thread: str, question: str) -> AsyncIterator[str]:
        async for event in swarm.stream("Shop:Help", question, thread=thread):
            if event.kind == "text":
                yield event.text

    with swarm:
        load(swarm.store, memories := memories_for(job))
        swarm.store.sync()
        async with swarm.running():
            return await converse(stream, memories, swarm.store.sync)


def turn(job: Job) -> Figures:
    with instant_model.served() as base_url:
        return asyncio.run(_turns(job, base_url))


class Recaller(Brain):
    """Says how many seconds its recall took, and what that found."""

    async def think(self, cycle: Cycle) -> None:
        started = perf_counter()
        found = await cycle.recall()
        await cycle.say(" ".join([str(perf_counter() - started), *(str(each.id.latest) for each in found)]))


def backlog(job: Job) -> Figures:
    """With the real model. Each cycle asks for one of the last memories of the backlog, by its text."""
    first, *waiting = job.data.notes(0, job.sizes.memories // 10 + job.sizes.texts * 2)
    config = {"agents": {"Shop": {"brains": {"Help": {"class": f"{__name__}:Recaller"}}}}}
    with Swarm.from_dict(config, store=job.empty_folder() / FILE) as swarm, swarm.running():
        load(swarm.store, [first])
        swarm.store.sync()
        load(swarm.store, waiting)
        seconds = []
        for note in waiting[-ASKED:]:
            took, *found = swarm.ask_sync("Shop:Help", note.text).text.split()
            expect("it is found by its words", id_of(note.number) in found, True)
            seconds.append(float(took))
        left = swarm.store.search(first.text, wait=0).pending
    return {
        "worst_seconds": max(seconds),
        "worst_later_seconds": max(seconds[1:]),
        "ms": median(seconds) * 1e3,
        "still_waiting": left,
    }


TRIALS = {"turn": turn, "backlog": backlog}
