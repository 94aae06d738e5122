"""What forgetting and erasing cost as a store grows, and how long they hold up other writers.

    python -m benchmarks.erasing history [--cycles 1000]
    python -m benchmarks.erasing namespaces [--people 10000]

`history` runs that many cycles and ten times as many, in two shapes, and gives the CPU time of each call.
`namespaces` gives each person 100 memories, beside 10,000 shared ones. The embedder needs no model.
"""

import argparse
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial

import trio

from brains import Brain, Cycle
from brains.testing import WordEmbedder
from ltm import LTM
from runtime import Swarm

STATUS = "Ops:Shared:Status"


class Reviser(Brain):
    """Every cycle writes a version of the memory."""

    async def think(self, cycle: Cycle) -> None:
        await cycle.timeline.get(cycle.message.id)
        await cycle.memory.update(STATUS, f"At {cycle.message.text}")


class Echo(Brain):
    """Every cycle repeats the reply before it, so the trail is one chain as long as the history."""

    last: int | None = None

    async def think(self, cycle: Cycle) -> None:
        seen = await (cycle.timeline.get(self.last) if self.last else cycle.memory.get(STATUS))
        self.last = (await cycle.say(seen.text.split()[-1])).id


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.thread_time()
    work()
    return time.thread_time() - started


def costs(brain: type[Brain], cycles: int) -> tuple[float, float]:
    config = {
        "durability": "relaxed",
        "agents": {"Ops": {"brains": {"A": {"class": brain}}}},
        "memories": {STATUS: "The password is xylophone"},
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        Swarm.from_dict(config, store=f"{folder}/s.db", embedder=WordEmbedder()) as swarm,
    ):
        for number in range(cycles):
            swarm.send("Ops:A", f"job {number}")
        assert trio.run(swarm.run).cycles == cycles
        swarm.store.sync()
        swarm.store.erase(STATUS, preview=True)  # This loads the lists of common words.
        return cpu_seconds(partial(swarm.store.forget, STATUS)), cpu_seconds(
            partial(swarm.store.erase, STATUS)
        )


def history(cycles: int) -> None:
    for brain in (Reviser, Echo):
        for name, small, large in zip(
            ("forget", "erase"), costs(brain, cycles), costs(brain, 10 * cycles), strict=True
        ):
            print(f"{brain.__name__}, {name}: {small:.3f} s, then {large:.3f} s: {large / small:.1f} times")


def longest_wait(store: LTM, work: Callable[[], object]) -> float:
    """The slowest of the writes that another thread makes while `work` runs."""
    waits = [0.0]
    worker = threading.Thread(target=work)
    worker.start()
    while worker.is_alive():
        started = time.monotonic()
        store.timeline.append("busy", "someone", "")
        waits.append(time.monotonic() - started)
        time.sleep(0.01)
    return max(waits)


def namespaces(people: int) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        LTM(f"{folder}/s.db", embedder=WordEmbedder(dimension=384), durability="relaxed") as store,
    ):
        for view, count in [(store, 10_000), *((store.within(f"p{n}"), 100) for n in range(people))]:
            with view.batch() as batch:
                for number in range(count):
                    batch.create(
                        f"Ops:A:Note{number}", f"Order {number} left the depot on day {number % 30}."
                    )
        store.sync()
        for paths in (["p0"], [f"p{n}" for n in range(1, 101)]):
            waited = longest_wait(store, partial(store.erase_namespace, *paths))
            print(f"Erasing {len(paths)} of {people:,} namespaces held up a writer for {waited:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["history", "namespaces"], nargs="?")
    parser.add_argument("--cycles", type=int, default=1000)
    parser.add_argument("--people", type=int, default=10_000)
    arguments = parser.parse_args()
    if arguments.what != "namespaces":
        history(arguments.cycles)
    if arguments.what != "history":
        namespaces(arguments.people)


if __name__ == "__main__":
    main()
