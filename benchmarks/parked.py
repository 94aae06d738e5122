"""What parked cycles cost in tasks, polling, memory and others' speed, and how soon approval is acted on.

    python -m benchmarks.parked [--cycles 10000] [--rounds 9] [--postgres]

Two workers, each with its own store, handle the same messages. In one, each cycle's tool needs approval, so
all are parked, each with a second message behind it. In the other it needs none, so all end. The figures
compare the two. Memory needs Linux.
With --postgres it starts a server of its own, so PostgreSQL and pgvector must be on the PATH.
"""

import argparse
import multiprocessing
import os
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import trio

from brains import Cycle, tool
from brains.testing import WordEmbedder
from ltm import LTM
from ltm.execution import cycles, inbox, parking, pending
from ltm.store import database_of
from tests.support.fleet import until
from tests.support.postgres import Server, new_schema
from tests.support.swarms import brain_of, swarm_of

OTHERS = 1000
"""The ordinary cycles of one round. They go to the same brains as those that are parked."""

IDLE = 15.0
"""Seconds. A worker renews its lease three times in these."""

APPROVALS = 30


class Gauges(NamedTuple):
    tasks: int
    transactions: int
    cpu: float
    megabytes: float
    paid_at: list[float]


def work(location: str, approve: bool, pipe: Connection) -> None:
    """A worker, which answers each request on the pipe with its gauges."""
    paid_at, transactions = [0.0], [0]

    @tool(approve=approve)
    async def refund(order: str) -> str:
        """Refund an order."""
        paid_at[0] = time.time()
        return "Refunded."

    async def think(cycle: Cycle) -> None:
        text = cycle.message.text
        await cycle.say(await cycle.call(refund, order=text) if text.startswith("Refund") else text)

    def counting(method: Any) -> Any:
        def counted(*arguments: Any, **keywords: Any) -> Any:
            transactions[0] += 1
            return method(*arguments, **keywords)

        return counted

    async def serve() -> None:
        with swarm_of(location, {"Desk": {"class": brain_of(think), "replicas": 16}}) as swarm:
            db: Any = database_of(swarm.store)
            db.read, db.write_all = counting(db.read), counting(db.write_all)
            async with trio.open_nursery() as nursery:
                nursery.start_soon(lambda: swarm.run(forever=True))
                while await trio.to_thread.run_sync(pipe.recv):
                    pages = int(Path("/proc/self/statm").read_text().split()[1])
                    size = pages * os.sysconf("SC_PAGESIZE") / 1e6
                    tasks = trio.lowlevel.current_statistics().tasks_living
                    pipe.send(Gauges(tasks, transactions[0], time.process_time(), size, paid_at))
                swarm.stop()

    trio.run(serve)


class Side:
    """One of the two workers, as another process sees it."""

    def __init__(self, store: LTM, pipe: Connection) -> None:
        self.db = database_of(store)
        self._pipe = pipe

    def gauges(self) -> Gauges:
        self._pipe.send(True)
        return Gauges(*self._pipe.recv())

    def handle(self, word: str, numbers: range) -> float:
        """Send messages, each in the thread of its number. Returns the seconds until all had been handled."""

        def post(tx: Any) -> None:
            for number in numbers:
                inbox.post(tx, "Ops:Desk", f"{word} order {number}", thread=f"c{number}")

        self.db.write(post)
        started = time.time()
        self.rest()
        latest = self.db.read(lambda tx: tx.value("SELECT max(finished_at) FROM cycles"))
        return float((latest or 0) / 1e6 - started)

    def rest(self) -> None:
        def is_quiet(tx: Any) -> bool:
            return not (inbox.ready_counts(tx, 1) or cycles.holders(tx))

        until(lambda: self.db.read(is_quiet), 3600, pause=0.25)
        cpu = -1.0
        while (now := self.gauges().cpu) - cpu > 0.05:  # Search is indexed in the background.
            cpu = now
            time.sleep(0.5)

    def act_on(self, id: int) -> float:
        """The seconds from the start of an approval until its tool runs."""
        started = time.time()
        self.db.write(lambda tx: pending.decide(tx, id, "approved", "", "Ana"))
        until(lambda: self.gauges().paid_at[0] > started, pause=0.02)
        return self.gauges().paid_at[0] - started


@contextmanager
def side(location: str, approve: bool) -> Iterator[Side]:
    ours, theirs = multiprocessing.Pipe()
    with LTM(location, embedder=WordEmbedder()) as store:
        worker = multiprocessing.get_context("spawn").Process(target=work, args=(location, approve, theirs))
        worker.start()
        try:
            yield Side(store, ours)
        finally:
            ours.send(False)
            worker.join()


def compare(parked: Side, ended: Side, count: int, rounds: int) -> None:
    sides, fresh = (parked, ended), parked.gauges()
    for each in sides:
        for start in range(0, count, OTHERS):
            for word in ("Refund", "Any news of"):
                each.handle(word, range(count)[start : start + OTHERS])
    _row("", "parked", "ended")
    _row("parked cycles", *(f"{each.db.read(parking.count):,}" for each in sides))
    before = [each.gauges() for each in sides]
    time.sleep(IDLE)
    spans = [(first, each.gauges()) for first, each in zip(before, sides, strict=True)]
    _row("trio tasks", *(last.tasks for _, last in spans))
    _row("idle transactions a second", *(f"{(b.transactions - a.transactions) / IDLE:.1f}" for a, b in spans))
    _row("idle CPU", *(f"{(b.cpu - a.cpu) / IDLE:.1%}" for a, b in spans))
    _row("MB more than at the start", *(f"{last.megabytes - fresh.megabytes:.1f}" for _, last in spans))
    times, cpus = [], []
    for number in range(rounds):
        turn, cpu = 1 if number % 2 else -1, [each.gauges().cpu for each in sides]
        threads = range(count + number * OTHERS, count + (number + 1) * OTHERS)
        times.append([each.handle("Track", threads) for each in sides[::turn]][::turn])
        cpus.append([each.gauges().cpu - used for each, used in zip(sides, cpu, strict=True)])
    for name, pairs in (("ms for another cycle", times), ("ms of CPU for it", cpus)):
        medians = [statistics.median(column) / OTHERS * 1000 for column in zip(*pairs, strict=True)]
        slower = statistics.median(ours / theirs - 1 for ours, theirs in pairs)
        _row(name, *(f"{median:.2f}" for median in medians), f"{slower:+.1%}")
    chance, delays = random.Random(1), []
    for item in chance.sample(parked.db.read(pending.listing), min(APPROVALS, count)):
        time.sleep(chance.uniform(0.1, 0.5))
        delays.append(parked.act_on(item.id) * 1000)
    print(f"From approval to action: {statistics.median(delays):.0f} ms, and {max(delays):.0f} ms at worst.")


def _row(name: str, *figures: object) -> None:
    print(f"{name:28}", *(f"{figure:>8}" for figure in figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cycles", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        if options.postgres:
            server = stack.enter_context(Server(durable=True))
            locations = [stack.enter_context(new_schema(server.url)) for _ in range(2)]
        else:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            locations = [str(Path(folder, name)) for name in ("parked.db", "ended.db")]
        parked, ended = (stack.enter_context(side(place, place == locations[0])) for place in locations)
        compare(parked, ended, options.cycles, options.rounds)


if __name__ == "__main__":
    main()
