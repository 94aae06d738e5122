"""DBOS on PostgreSQL. `python -m benchmarks.speed.contestants.dbos URL TEXTS CHAINS` is its whole program."""

import json
import subprocess
import sys
import threading
from pathlib import Path
from time import perf_counter

from dbos import DBOS

from benchmarks.speed.job import Figures, Job, expect
from tests.support.postgres import Server, sql

QUEUE = "relay"
POLL = 0.1
"""Seconds between its looks at the queue. Its default is a whole second."""


def relay(url: str, texts: list[str], chains: int) -> None:
    """A workflow for each cycle: it takes a step, whose result is the memory's text, and queues the next."""
    ended = threading.Semaphore(0)

    @DBOS.step()
    def remember(number: int) -> str:
        return texts[number]

    @DBOS.workflow()
    def cycle(number: int) -> None:
        remember(number)
        if number + chains < len(texts):
            DBOS.enqueue_workflow(QUEUE, cycle, number + chains)
        else:
            ended.release()

    DBOS(config={"name": "relay", "system_database_url": url, "log_level": "WARNING"})
    DBOS.launch()
    DBOS.register_queue(QUEUE, polling_interval_sec=POLL)
    for number in range(chains):
        DBOS.enqueue_workflow(QUEUE, cycle, number)
    for _ in range(chains):
        ended.acquire()
    DBOS.destroy(workflow_completion_timeout_sec=60)


def postgres(job: Job) -> Figures:
    texts = [note.text for note in job.data.notes(0, job.sizes.brains * job.sizes.rounds)]
    file = job.empty_folder() / "texts.json"
    file.write_text(json.dumps(texts))
    with Server(durable=True) as server:
        started = perf_counter()
        subprocess.check_call([sys.executable, "-m", __name__, server.url, file, str(job.sizes.brains)])
        seconds = perf_counter() - started
        done = sql(server.url, "SELECT count(*) FROM dbos.workflow_status WHERE status = 'SUCCESS'")
        expect("workflows", done, [(len(texts),)])
        expect("synchronous commits", sql(server.url, "SHOW synchronous_commit"), [("on",)])
    return {"rate": len(texts) / seconds}


TRIALS = {"postgres": postgres}

if __name__ == "__main__":
    relay(sys.argv[1], json.loads(Path(sys.argv[2]).read_text()), int(sys.argv[3]))
