"""SQLite's write-ahead log, among readers and other processes."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from ltm.db import sqlite
from ltm.store import database_of

pytestmark = pytest.mark.sqlite


@contextmanager
def reading(store):
    with database_of(store).transaction(write=False) as tx:
        tx.value("SELECT count(*) FROM commits")
        yield


@contextmanager
def overlapping_reads(store):
    """Each read ends only after the next has begun."""
    done = threading.Event()

    def relay():
        (held := reading(store)).__enter__()
        while not done.wait(0.005):
            (following := reading(store)).__enter__()
            held.__exit__(None, None, None)
            held = following
        held.__exit__(None, None, None)

    with ThreadPoolExecutor(1) as pool:
        reads = pool.submit(relay)
        try:
            yield
        finally:
            done.set()
        reads.result()


def test_the_log_stays_short_when_there_is_always_a_reader(store, location, monkeypatch):
    monkeypatch.setattr(sqlite, "_LONG_LOG", 200)
    with overlapping_reads(store):
        for number in range(100):
            store.timeline.append("chat", "Ana", f"{number:100000}", kind="system")
        assert Path(f"{location}-wal").stat().st_size < 1000 * 4096


@pytest.mark.skipif(os.name != "posix", reason="takes SQLite's checkpoint lock as it does on POSIX")
def test_erase_waits_for_the_checkpoint_of_another_process(store, location):
    script = """
import fcntl, sys, time
with open(sys.argv[1], "r+b") as index:
    fcntl.lockf(index, fcntl.LOCK_EX, 1, 121)
    print(flush=True)
    time.sleep(0.5)
"""
    store.create("A:B:Secret", "zqxjkvw")
    with subprocess.Popen([sys.executable, "-c", script, f"{location}-shm"], stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        store.erase("A:B:Secret")
    assert b"zqxjkvw" not in Path(f"{location}-wal").read_bytes()


def test_others_can_write_while_erase_waits_for_a_long_read(store, location, monkeypatch):
    monkeypatch.setattr(sqlite, "_READER_WAIT", 0.01)
    store.create("A:B:Secret", "zqxjkvw")
    with ThreadPoolExecutor(2) as pool:
        with reading(store):
            erasing = pool.submit(store.erase, "A:B:Secret")
            while store.list() and not erasing.done():
                time.sleep(0.01)
            for number in range(5):
                time.sleep(0.05)
                pool.submit(store.create, f"A:B:N{number}", "text").result(30)
            assert not erasing.done()
        erasing.result(30)
    assert b"zqxjkvw" not in Path(f"{location}-wal").read_bytes()
