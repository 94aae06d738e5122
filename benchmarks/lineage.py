"""What `impact` and `why` cost, by the size of the answer and the size of the store.

    python -m benchmarks.lineage [--cycles 100000] [--store FILE_OR_URL]

The store's own functions write the rows, with no brains running. Each cycle takes a message, is shown five of
1,000 memories and a window of ten turns, and replies. Every fourth writes a memory. A `--store` that has been
filled before is used again. Times are the calling thread's CPU and the clock's, as medians of five.
"""

import argparse
import random
import tempfile
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

from brains.testing import WordEmbedder
from ltm import LTM, Block, Impact, MemId, Memory, Why
from ltm.db.database import Transaction, Write
from ltm.db.opening import open_database
from ltm.execution import cycles, inbox, journal
from ltm.memory import versions
from ltm.memory.versions import Author
from ltm.timeline import blocks

BRAIN = "Ops:Clerk"
SIZES = (10, 100, 1_000, 10_000)
SHAPES = {
    "wide": "conversations of ten cycles, each of which began by seeing it",
    "deep": "a chain in which each cycle sees the memory that the last one wrote",
    "late": "the last cycles of one thread, which has a fifth of all cycles",
}


class Step(NamedTuple):
    """A cycle to record. It `sees` one of the planted memories, or is a link of that one's `chain`."""

    thread: str
    sees: str | None = None
    chain: str | None = None


def sizes_for(total: int) -> list[int]:
    return [size for size in SIZES if size <= total // 10]


def plan(total: int) -> Iterator[Step]:
    """The parts of the history are shuffled into one another, and each keeps its own order."""
    parts: list[list[Step]] = []
    for size in sizes_for(total):
        for number in range(size // 10):
            thread = f"wide{size}-{number}"
            parts.append([Step(thread, f"wide{size}"), *[Step(thread)] * 9])
        parts.append([Step(f"deep{size}-{number}", chain=f"deep{size}") for number in range(size)])
    starts = {total // 5 - size: f"late{size}" for size in sizes_for(total)}
    parts.append([Step("long", starts.get(number)) for number in range(total // 5)])
    parts += [[Step(f"other{number}")] * 10 for number in range((total - sum(map(len, parts))) // 10)]
    order = [place for place, part in enumerate(parts) for _ in part]
    random.Random(1).shuffle(order)
    remaining = [iter(part) for part in parts]
    return (next(remaining[place]) for place in order)


class History:
    def __init__(self, tx: Transaction, total: int) -> None:
        def create(name: str) -> Memory:
            return versions.create(tx, MemId("Ops", "Shared", name), f"What {name} is.", Author("user"))

        self._common = [create(f"Common{number}") for number in range(1_000)]
        self._planted = {name: create(name) for name in (f"{a}{b}" for a in SHAPES for b in sizes_for(total))}
        self._windows: dict[str, deque[Block]] = defaultdict(partial(deque, maxlen=10))
        self._chance = random.Random(1)

    def record(self, tx: Transaction, step: Step) -> None:
        window, planted = self._windows[step.thread], step.sees or step.chain
        message = blocks.append(tx, step.thread, "user", "What about it?", "user", recipient=BRAIN)
        cycle = cycles.begin(tx, "builder", BRAIN, message.id, inbox.OUTSIDE)
        seen: list[Memory | Block] = [*self._chance.sample(self._common, 5), *window]
        seen += [self._planted[planted]] if planted else []
        journal.witness(tx, cycle.id, seen, tx.stamp().number)
        if step.chain or cycle.id % 4 == 0:
            id, by = MemId("Ops", "Clerk", f"Note{cycle.id}"), Author(BRAIN, cycle.id)
            note = versions.create(tx, id, "Noted.", by)
            self._planted |= {step.chain: note} if step.chain else {}
        said = blocks.append(
            tx, step.thread, BRAIN, "So.", "assistant", recipient="user", cycle=cycle.id, step=1
        )
        cycles.end(tx, cycle, "done")
        window += [message, said]


def fill(location: str, total: int) -> None:
    with closing(open_database(location, None, Path(), "relaxed", 256)) as db:
        if db.read(lambda tx: tx.head.number):
            return
        history, steps = db.write(partial(History, total=total)), plan(total)
        while batch := [Write(partial(history.record, step=step)) for step in islice(steps, 1_000)]:
            db.write_all(batch)
            for write in batch:
                write.result()


def report(ask: Callable[[], Impact | Why], size: int) -> None:
    cpu, clock = [], []
    for _ in range(5):
        started = time.thread_time(), time.perf_counter()
        found = len(ask().cycles)
        cpu.append((time.thread_time() - started[0]) * 1000)
        clock.append((time.perf_counter() - started[1]) * 1000)
    assert found == size, f"The answer has {found} cycles, not {size}. Was the store built for --cycles?"
    print(f"  {size:>6,} cycles: {median(cpu):8.1f} ms of CPU, {median(clock):8.1f} ms in all")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cycles", type=int, default=100_000)
    parser.add_argument("--store")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        fill(location := asked.store or f"{folder}/lineage.db", asked.cycles)
        with LTM(location, embedder=WordEmbedder()) as store:
            for shape, description in SHAPES.items():
                print(f"{shape}: {description}")
                for size in sizes_for(asked.cycles):
                    report(partial(store.impact, f"Ops:Shared:{shape}{size}:1"), size)
            last = store.impact("Ops:Shared:late10:1").cycles[-1]
            print("why: back from the last cycle of that thread, up to a limit")
            for size in sizes_for(asked.cycles):
                report(partial(store.why, cycle=last, limit=size), size)


if __name__ == "__main__":
    main()
