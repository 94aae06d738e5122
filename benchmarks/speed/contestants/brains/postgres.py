"""`brains run` on a PostgreSQL server of its own, with the default output and embedder."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from time import perf_counter

import psycopg

from benchmarks.speed.contestants.brains.command import run, whole_process, write_team
from benchmarks.speed.job import Figures, Job, expect
from ltm import LTM
from ltm.db.postgres.server import LOCKS
from tests.support.postgres import Server, sql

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


def checked_cycles(job: Job, url: str) -> int:
    cycles = job.sizes.brains * job.sizes.rounds
    done = "SELECT count(*), (SELECT count(*) FROM memories) FROM cycles WHERE state = 'done'"
    expect("cycles, memories", sql(url, done), [(cycles, cycles)])
    expect("synchronous commits", sql(url, "SHOW synchronous_commit"), [("on",)])
    return cycles


def on_postgres(job: Job) -> Figures:
    with Server(durable=True) as server:
        figures = whole_process(job, server.url)
        checked_cycles(job, server.url)
    return figures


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
    "postgres": on_postgres,
    **{f"lock-{workers}": partial(under_lock, workers=workers) for workers in (1, 2, 4)},
}
