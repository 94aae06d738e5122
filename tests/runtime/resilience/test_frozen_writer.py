"""A process that froze while it was writing holds up writes, but neither a search nor a stop."""

import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from brains.testing import WordEmbedder
from ltm import LTM
from ltm.db import database
from ltm.search import indexer
from ltm.store import database_of

RUN = """
import sys
from runtime.cli import main, signals
signals.LAST_GRACE = 0.2
main(["run", sys.argv[1], "--store", sys.argv[2], "--forever", "--quiet"])
"""
BRAIN = """
from brains import Brain
class Greeter(Brain):
    async def think(self, cycle):
        await cycle.say("up")
"""
CONFIG = "agents: {A: {brains: {B: {class: 'greeter.py:Greeter'}}}}\ninput: [{to: 'A:B', text: hi}]"


@contextmanager
def frozen_writer(store):
    holding, thawed = threading.Event(), threading.Event()

    def freeze(tx):
        tx.hold_index()
        tx.flush()
        holding.set()
        thawed.wait(60)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(database_of(store).write_alone, freeze)
        assert holding.wait(60)
        try:
            yield
        finally:
            thawed.set()


def test_a_search_answers_from_what_is_indexed_and_counts_the_rest(store, location, monkeypatch):
    monkeypatch.setattr(database, "HELD_UP", 0.1)
    monkeypatch.setattr(indexer, "PAUSE", 60)
    old = store.create("A:B:Old", "old cats")
    store.sync()
    with LTM(location, embedder=WordEmbedder()) as other:
        other.create("A:B:New", "fresh cats")
        with frozen_writer(other):
            for mode in ("keyword", "hybrid"):
                hits = store.search("cats", mode=mode, wait=0)
                assert ([hit.item for hit in hits], hits.pending) == ([old], 1)
        assert len(store.search("cats", mode="keyword")) == 2


def test_a_second_signal_ends_a_run(store, location, tmp_path):
    (tmp_path / "greeter.py").write_text(BRAIN)
    (config := tmp_path / "team.yaml").write_text(CONFIG)
    command = [sys.executable, "-c", RUN, config, location]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        try:
            assert "A:B" in run.stdout.readline()
            with frozen_writer(store):
                for _ in range(2):
                    run.send_signal(signal.SIGTERM)
                    assert "Stopping" in run.stderr.readline()
                assert run.wait(10) == 1
            assert "A frozen process may hold the store" in run.stderr.read()
        finally:
            run.kill()
