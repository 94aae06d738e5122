"""Search's tables have a lock of their own."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from brains.testing import WordEmbedder
from ltm import LTM
from ltm.db.postgres import database
from ltm.db.postgres.server import INDEX_LOCKS
from ltm.search import indexer
from ltm.search.postgres import PostgresIndex
from tests.support.fleet import until
from tests.support.postgres import sql

pytestmark = pytest.mark.postgres


@pytest.fixture
def halfway(monkeypatch):
    """Stops the first call of an index's method, after its work and before its commit, until `go_on`."""
    reached, go_on = threading.Event(), threading.Event()
    monkeypatch.setattr(indexer, "PAUSE", 600)

    def stop_in(name):
        method = getattr(PostgresIndex, name)

        def stopping(index, tx, *arguments):
            method(index, tx, *arguments)
            tx.flush()
            if not reached.is_set():
                reached.set()
                assert go_on.wait(60)

        monkeypatch.setattr(PostgresIndex, name, stopping)
        return reached, go_on

    yield stop_in
    go_on.set()


@pytest.mark.parametrize("method", ["put_words", "add_vectors"])
def test_a_write_goes_past_a_batch_that_is_being_indexed_and_an_erase_waits_for_it(
    halfway, store, location, monkeypatch, method
):
    monkeypatch.setattr(database, "STALL", 600)
    reached, go_on = halfway(method)
    waiting = f"SELECT 1 FROM pg_locks WHERE classid = {INDEX_LOCKS} AND NOT granted"
    store.within("alice").create("A:B:Secret", "zqxjkvw")
    with ThreadPoolExecutor(2) as pool:
        syncing = pool.submit(store.sync)
        assert reached.wait(60)
        assert store.create("A:B:Other", "the roof").commit == 2
        erasing = pool.submit(store.erase_namespace, "alice")
        until(lambda: sql(location, waiting), 60)
        go_on.set()
        erasing.result(), syncing.result()
    store.sync()
    assert sql(location, "SELECT id FROM memory_words WHERE words <> ''") == [(2,)]
    assert sql(location, "SELECT id FROM memory_vectors WHERE vector IS NOT NULL") == [(2,)]
    assert store.verify() == []


def test_a_frozen_indexer_loses_its_lock_and_indexes_nothing_twice(halfway, store, location, monkeypatch):
    monkeypatch.setattr(database, "STALL", 0.2)
    reached, go_on = halfway("put_words")
    memory = store.create("A:B:C", "the roof")
    with LTM(location, embedder=WordEmbedder()) as other, ThreadPoolExecutor(1) as pool:
        frozen = pool.submit(other.sync)
        assert reached.wait(60)
        assert [hit.item for hit in store.search("roof")] == [memory]
        go_on.set()
        frozen.result()
    assert store.verify() == []
