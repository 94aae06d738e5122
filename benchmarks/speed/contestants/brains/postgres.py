"""`brains run` on a PostgreSQL server of its own, with the default output and embedder."""

import json
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from time import perf_counter

import psycopg

from benchmarks.speed.contestants.brains.store import COMMAND
from benchmarks.speed.job import Figures, Job, expect
from ltm import LTM
from ltm.db.postgres.server import LOCKS
from tests.support.postgres import Server, sql

RELAY = """
import json
from pathlib import Path

from brains import Brain

BRAINS, TEXTS = json.loads(Path(__file__).with_name("texts.json").read_text())


class Relay(Brain):
    async def think(self, cycle):
        number = int(cycle.message.text)
        await cycle.memory.create(f"{cycle.address}:N{number}", TEXTS[number])
        if (onward := number + BRAINS) < len(TEXTS):
            await cycle.send(f"Ring:Relay{(onward + onward // BRAINS) % BRAINS + 1}", str(onward))
        else:
            await cycle.say("Done.")
"""
"""The brain of the `cycles` row, as a user's file."""

WATCH = """
DO $$
DECLARE
    held interval := '0';
    last timestamptz := clock_timestamp();
    moment timestamptz;
BEGIN
    LOOP
        PERFORM pg_sleep(0.005);
        moment := clock_timestamp();
        IF EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND granted AND classid = %d) THEN
            held := held + (moment - last);
        END IF;
        last := moment;
        EXIT WHEN pg_try_advisory_lock(0);
    END LOOP;
    PERFORM set_config('bench.held', extract(epoch FROM held)::text, false);
END $$
"""
"""Samples the writers' lock inside the server, until it can take the advisory lock 0."""


@contextmanager
def lock_watch(url: str) -> Iterator[list[float]]:
    """Afterwards, the list holds the seconds for which anybody had the writers' lock."""
    held: list[float] = []
    with psycopg.connect(url, autocommit=True) as watcher, ThreadPoolExecutor(1) as pool:
        with psycopg.connect(url, autocommit=True) as brake:
            brake.execute("SELECT pg_advisory_lock(0)")
            watching = pool.submit(watcher.execute, WATCH % LOCKS)
            yield held
        watching.result()
        held.append(float(watcher.execute("SHOW bench.held").fetchone()[0]))


def write_team(job: Job, url: str) -> Path:
    folder, brains = job.empty_folder(), job.sizes.brains
    texts = [note.text for note in job.data.notes(0, brains * job.sizes.rounds)]
    team = {
        "store": url,
        "agents": {"Ring": {"brains": {"Relay": {"class": "relay.py:Relay", "replicas": brains}}}},
        "input": [{"to": f"Ring:Relay{number + 1}", "text": str(number)} for number in range(brains)],
    }
    (folder / "relay.py").write_text(RELAY)
    (folder / "texts.json").write_text(json.dumps([brains, texts]))
    (folder / "team.yaml").write_text(json.dumps(team))
    return folder / "team.yaml"


def run(team: Path, workers: int) -> None:
    with ExitStack() as stack:
        outputs = [stack.enter_context(team.with_name(f"{n}.log").open("w")) for n in range(workers)]
        processes = [subprocess.Popen([COMMAND, "run", team], stdout=output) for output in outputs]
        expect("statuses", [process.wait() for process in processes], [0] * workers)


def checked_cycles(job: Job, url: str) -> int:
    cycles = job.sizes.brains * job.sizes.rounds
    done = "SELECT count(*), (SELECT count(*) FROM memories) FROM cycles WHERE state = 'done'"
    expect("cycles, memories", sql(url, done), [(cycles, cycles)])
    expect("synchronous commits", sql(url, "SHOW synchronous_commit"), [("on",)])
    return cycles


def whole_process(job: Job) -> Figures:
    """The command does not wait for the last texts to be embedded, so a second figure does."""
    with Server(durable=True) as server:
        team = write_team(job, server.url)
        started = perf_counter()
        run(team, 1)
        ran = perf_counter() - started
        with LTM(server.url) as store:
            store.sync()
            seconds = perf_counter() - started
            expect("problems", store.verify(), [])
        cycles = checked_cycles(job, server.url)
    return {"rate": cycles / ran, "rate_until_embedded": cycles / seconds}


def under_lock(job: Job, workers: int) -> Figures:
    with Server(durable=True) as server:
        team = write_team(job, server.url)
        LTM(server.url).close()
        with lock_watch(server.url) as held:
            started = perf_counter()
            run(team, workers)
            seconds = perf_counter() - started
        cycles = checked_cycles(job, server.url)
    return {"ms": held[0] / cycles * 1000, "rate": cycles / seconds}


TRIALS: dict[str, Callable[[Job], Figures]] = {
    "postgres": whole_process,
    **{f"lock-{workers}": partial(under_lock, workers=workers) for workers in (1, 2, 4)},
}
