"""Check that age costs a swarm nothing: the desk in a long thread, memory over many cycles, and the status.

python -m benchmarks.long_run desk [--blocks 1000000]
python -m benchmarks.long_run memory [--cycles 100000]
"""

import argparse
import resource
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import trio

from brains import Brain, Cycle
from brains.models.base import Model, OnText, Reply, Request
from brains.testing import WordEmbedder
from ltm.db.database import Transaction
from ltm.execution import inbox
from ltm.store import database_of
from runtime import Swarm
from runtime.reports.status import status

SHORT = 10_000
ROUNDS = 15
REPLICAS = 100
BATCH = 1_000


class Instant(Model):
    async def request(self, request: Request, on_text: OnText) -> Reply:
        return Reply("Noted.")


def swarm_of(path: Path, brain: dict[str, Any]) -> Swarm:
    config = {"agents": {"Ops": {"brains": {"Clerk": brain}}}, "durability": "relaxed", "cache_mb": 16}
    model = Instant(Model.Options(context=32_000))
    return Swarm.from_dict(config, store=path, models={"default": model}, embedder=WordEmbedder())


def fill(tx: Transaction, length: int) -> None:
    """A thread of that length, each block with a finished cycle. Their kind keeps them from the embedder."""
    thread, (commit, at) = inbox.thread_between(inbox.PERSON, "Ops:Clerk"), tx.stamp()
    tx.change_many(
        "INSERT INTO blocks (thread, parent, kind, speaker, at, commit_number, committed_at, text) "
        "VALUES (?, ?, 'system', 'user', ?, ?, ?, ?)",
        ((thread, n or None, at, commit, at, f"Order {n:07} has left the depot.") for n in range(length)),
    )
    tx.change(
        "INSERT INTO cycles (brain, message, state, hops, started_at, finished_at) "
        "SELECT 'Ops:Clerk', id, 'done', 0, at, at FROM blocks"
    )


def desk(folder: Path, length: int) -> None:
    seconds: dict[str, list[float]] = {str(SHORT): [], str(length): []}

    class Asker(Brain):
        async def think(self, cycle: Cycle) -> None:
            started = time.process_time()
            await cycle.ask()
            seconds[cycle.message.text].append(time.process_time() - started)

    brain = {"class": Asker, "recall": {"tokens": 0}}
    with swarm_of(folder / "short.db", brain) as short, swarm_of(folder / "long.db", brain) as long:
        swarms = {SHORT: short, length: long}
        for size, swarm in swarms.items():
            database_of(swarm.store).write_alone(partial(fill, length=size))
            swarm.store.sync()
        for _ in range(ROUNDS):
            for size, swarm in swarms.items():
                swarm.send("Ops:Clerk", str(size))
                assert trio.run(swarm.run).ok
        started = time.process_time()
        database_of(long.store).read(status)
        print(f"status with {length:,} cycles: {(time.process_time() - started) * 1000:.1f} ms of CPU")
    few, many = (statistics.median(times) * 1000 for times in seconds.values())
    print(
        f"desk: {few:.1f} ms of CPU at {SHORT:,} blocks, {many:.1f} ms at {length:,}: {many / few:.2f} times"
    )


def memory(folder: Path, cycles: int) -> None:
    """One run. Its messages are system blocks, which have no vectors, so the index stays out of it."""
    handled = 0

    class Worker(Brain):
        async def think(self, cycle: Cycle) -> None:
            nonlocal handled
            await cycle.scratch.set("last", cycle.id if cycle.id % 10 else await cycle.ask())
            handled += 1
            if handled % (cycles // 10) == 0:
                print(f"{handled:>9,} cycles: {peak_megabytes():.1f} MB at most so far", flush=True)
            if handled % BATCH == 0 and handled < cycles:
                await trio.to_thread.run_sync(database_of(swarm.store).write, post)

    def post(tx: Transaction) -> None:
        for number in range(BATCH):
            inbox.post(tx, f"Ops:Clerk{number % REPLICAS + 1}", "An order has left.", kind="system")

    brain = {"class": Worker, "replicas": REPLICAS, "recall": {"tokens": 0}, "window": 100}
    with swarm_of(folder / "memory.db", brain) as swarm:
        database_of(swarm.store).write(post)
        assert trio.run(swarm.run).cycles == handled >= cycles


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["desk", "memory"])
    parser.add_argument("--blocks", type=int, default=1_000_000)
    parser.add_argument("--cycles", type=int, default=100_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if arguments.part == "desk":
            desk(Path(name), arguments.blocks)
        else:
            memory(Path(name), arguments.cycles)
