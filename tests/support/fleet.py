"""Worker processes on one PostgreSQL store. `python -m tests.support.fleet URL JOB LEASE SIZE` is one."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import trio

from brains.testing import WordEmbedder
from ltm import LTM
from ltm.execution import inbox
from ltm.store import database_of
from tests.support.swarms import brain_of

ADDRESS = "Ops:Worker"
COUNT = "Ops:Shared:Count"
REPLICAS = 32
"""For each worker."""
EMBEDDER = WordEmbedder(dimension=384)


async def count(cycle):
    """Every cycle of every worker changes the same memory."""
    await cycle.memory.modify(COUNT, lambda n: str(int(n) + 1))
    await cycle.say(cycle.message.text)


async def note(cycle):
    await cycle.memory.create(f"Note{cycle.id}", cycle.message.text)
    await cycle.say(cycle.message.text)


@contextmanager
def fleet(url, size, job, lease=15):
    """Processes that have all joined the run. Each works until `finish` is called on it."""
    command = [sys.executable, "-m", "tests.support.fleet", url, job.__name__, str(lease), str(size)]
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": Path(__file__).parents[2]}
    with ExitStack() as stack:
        processes = [stack.enter_context(subprocess.Popen(command, **options)) for _ in range(size)]
        for process in processes:
            stack.callback(process.kill)
        for process in processes:
            assert process.stdout.readline(), "A worker did not start."
        yield processes


def finish(process):
    """Stop a worker, and return its `cycles`, `round_trips` and `cpu` seconds."""
    report = json.loads(process.communicate()[0])
    assert process.returncode == 0
    return report


def post(store, texts):
    """In commits of 200, over 100 threads."""
    for start in range(0, len(texts), 200):

        def write(tx, start=start):
            for number, text in enumerate(texts[start : start + 200], start):
                inbox.post(tx, ADDRESS, text, thread=f"chat{number % 100}")

        database_of(store).write(write)


def done(store):
    return database_of(store).read(lambda tx: tx.value("SELECT count(*) FROM cycles WHERE state = 'done'"))


def until(condition, seconds=120, pause=0.05):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It did not happen."
        time.sleep(pause)


def endure(server, url, messages, lease):
    """Three workers count messages while one is killed, one is frozen past its lease, and the server crashes.

    Returns the count, the texts that were answered, and the store's problems.
    """
    with LTM(url, embedder=EMBEDDER) as store, fleet(url, 3, count, lease) as (killed, frozen, spared):
        read = database_of(store).read

        def work_up_to(share):
            post(store, [str(number) for number in range(messages * (share - 1) // 4, messages * share // 4)])
            until(lambda: done(store) >= messages * (2 * share - 1) // 8, messages)

        def holds_a_cycle(process):
            sql = "SELECT 1 FROM cycles c JOIN workers w ON w.id = c.worker WHERE w.pid = ? LIMIT 1"
            return read(lambda tx: tx.row(sql, process.pid))

        def caught_at_work(process):
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.1)
            if not (caught := holds_a_cycle(process)):
                process.send_signal(signal.SIGCONT)
            return caught

        work_up_to(1)
        until(lambda: caught_at_work(killed))
        killed.kill()
        killed.wait()
        work_up_to(2)
        until(lambda: caught_at_work(frozen))
        until(lambda: not holds_a_cycle(frozen))
        frozen.send_signal(signal.SIGCONT)
        work_up_to(3)
        server.stop()
        server.start()
        work_up_to(4)
        until(lambda: done(store) >= messages, messages)
        finish(frozen), finish(spared)
        answered = [block.text for block in store.timeline.list(kind="assistant", limit=None)]
        return int(store.get(COUNT).text), answered, store.verify()


async def _work(url, job, lease, size):
    from ltm.db.postgres.connection import Connection
    from runtime import Swarm

    round_trips, receive = [], Connection._receive
    Connection._receive = lambda connection: (round_trips.append(None), receive(connection))
    config = {
        "agents": {"Ops": {"brains": {"Worker": {"class": brain_of(job), "replicas": REPLICAS * size}}}},
        "memories": {COUNT: "0"},
        "limits": {"lease": lease},
    }

    async def serve(swarm):
        def has_joined(tx):
            return tx.row("SELECT 1 FROM workers WHERE pid = ?", os.getpid())

        await trio.to_thread.run_sync(until, lambda: database_of(swarm.store).read(has_joined))
        print(flush=True)
        await trio.to_thread.run_sync(sys.stdin.read, abandon_on_cancel=True)
        swarm.stop()

    with Swarm.from_dict(config, store=url, embedder=EMBEDDER) as swarm:
        started = time.process_time()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(serve, swarm)
            summary = await swarm.run(forever=True)
            nursery.cancel_scope.cancel()
    assert not summary.stopped, summary.stopped
    cpu = time.process_time() - started
    print(json.dumps({"cycles": summary.cycles, "round_trips": len(round_trips), "cpu": cpu}))


if __name__ == "__main__":
    url, job, lease, size = sys.argv[1:]
    trio.run(_work, url, {"count": count, "note": note}[job], float(lease), int(size))
