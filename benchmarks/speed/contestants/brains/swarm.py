"""Swarms: busy, idle, and under every load at once."""

import shutil
from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter, process_time
from typing import Any

import numpy as np
import trio

from benchmarks.speed.contestants.brains.store import FILE, count, numbers
from benchmarks.speed.data import Data, Floats, Note
from benchmarks.speed.job import WAIT, Figures, Job, expect, peak_megabytes
from benchmarks.speed.stores import K
from brains import Brain, Cycle
from runtime import Swarm

TICK = 0.005
SEARCHERS = 20


class Chat(Data):
    """Messages are indexed too, as `speaker: text`. Each gets the vector of some real sentence."""

    def encode(self, texts: Sequence[str]) -> Floats:
        real = self.sentences
        return super().encode([real[hash(text) % len(real)] if ": " in text else text for text in texts])


class Relay(Brain):
    """Takes a note's number, remembers that note, and sends the next brain the number of its next one."""

    class Options(Brain.Options):
        brains: int
        wait: float = 0
        search: bool = False

    notes: list[Note]

    async def think(self, cycle: Cycle) -> None:
        number, brains = int(cycle.message.text), self.options.brains
        if self.options.wait:
            await trio.sleep(self.options.wait)
        if self.options.search:
            expect("hits", len(await cycle.memory.search(self.notes[number].text, K)), K)
        await cycle.memory.create(f"{cycle.address}:N{number}", self.notes[number].text)
        if (onward := number + brains) < len(self.notes):
            await cycle.send(f"Ring:Relay{(onward + onward // brains) % brains + 1}", str(onward))
        else:
            await cycle.say("Done.")


def ring(brains: int, started: int, **options: Any) -> dict[str, Any]:
    relay = {"class": f"{__name__}:Relay", "replicas": brains, "options": {"brains": brains, **options}}
    return {
        "agents": {"Ring": {"brains": {"Relay": relay}}},
        "input": [{"to": f"Ring:Relay{number + 1}", "text": str(number)} for number in range(started)],
    }


def cycles(job: Job, wait: float = 0) -> Figures:
    brains = job.sizes.brains
    notes = Relay.notes = job.data.notes(0, brains * job.sizes.rounds)
    config = ring(brains, brains, wait=wait)
    with Swarm.from_dict(config, store=job.empty_folder() / FILE, embedder=Chat(job.data_folder)) as swarm:
        started = perf_counter()
        summary = trio.run(swarm.run)
        ran = perf_counter() - started
        swarm.store.sync()
        seconds = perf_counter() - started
        expect(
            "ok, cycles, memories",
            (summary.ok, summary.cycles, count(swarm.store)),
            (True, *[len(notes)] * 2),
        )
        expect("the last is found", len(notes) - 1 in numbers(swarm.store.search(notes[-1].text)), True)
    figures = {"rate": len(notes) / seconds, "rate_before_sync": len(notes) / ran}
    return figures | ({"percent_of_ideal": 100 * job.sizes.rounds * wait / seconds} if wait else {})


def idle(job: Job) -> Figures:
    """One brain works before the watch, and the last one after it, to show that the swarm was alive."""
    brains = job.sizes.idle
    Relay.notes = job.data.notes(0, 2)

    async def watch(swarm: Swarm) -> float:
        async def wake(address: str, number: int) -> None:
            await trio.to_thread.run_sync(swarm.send, address, str(number))
            with trio.fail_after(60):
                while count(swarm.store) <= number:
                    await trio.sleep(0.05)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(partial(swarm.run, forever=True))
            await wake("Ring:Relay1", 0)
            await trio.sleep(3)
            used = process_time()
            await trio.sleep(2 * job.sizes.seconds)
            used = process_time() - used
            await wake(f"Ring:Relay{brains}", 1)
            swarm.stop()
        return 100 * used / (2 * job.sizes.seconds)

    with Swarm.from_dict(
        ring(brains, 0), store=job.empty_folder() / FILE, embedder=Chat(job.data_folder)
    ) as swarm:
        return {"cpu_percent": trio.run(watch, swarm), "megabytes": peak_megabytes()}


def lag(job: Job) -> Figures:
    """The real model embeds, and the store comes without its index file, so that is built meanwhile."""
    file, first = job.empty_folder() / FILE, job.sizes.memories
    shutil.copy(job.folder("base") / FILE, file)
    Relay.notes = job.data.notes(first, first + SEARCHERS * 2 * job.sizes.rounds)
    delays: list[float] = []

    async def tick() -> None:
        while True:
            due = trio.current_time() + TICK
            await trio.sleep_until(due)
            delays.append(trio.current_time() - due)

    async def load(swarm: Swarm) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(tick)
            summary = await swarm.run()
            await trio.to_thread.run_sync(swarm.store.sync)
            nursery.cancel_scope.cancel()
        expect("ok, cycles", (summary.ok, summary.cycles), (True, len(Relay.notes)))

    with Swarm.from_dict(ring(SEARCHERS, SEARCHERS, search=True), store=file) as swarm:
        trio.run(load, swarm)
    middle, p99, worst = (np.percentile(delays, [50, 99, 100]) * 1e3).tolist()
    return {"ms": middle, "p99_ms": p99, "worst_ms": worst}


TRIALS: dict[str, Callable[[Job], Figures]] = {
    "cycles": cycles,
    "waiting": partial(cycles, wait=WAIT),
    "idle": idle,
    "lag": lag,
}
