"""Lost connections, crashed servers and frozen processes."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from brains.testing import WordEmbedder
from ltm import LTM, StoreError
from ltm.db.keyvalue import KeyValue
from ltm.db.postgres import database
from ltm.db.postgres.connection import Connection
from ltm.db.postgres.server import LOCKS
from ltm.store import database_of
from tests.support import fleet
from tests.support.postgres import new_schema, sql

pytestmark = pytest.mark.postgres
COUNT = "Ops:Shared:Count"


def cut_off(tx, location):
    sql(location, "SELECT pg_terminate_backend(%s::int, 10000)", tx.value("SELECT pg_backend_pid()"))


def count_up(tx):
    counts = KeyValue("count", str)
    counts.put(tx, "", count := str(int(counts.get(tx, "") or 0) + 1))
    return count


@pytest.mark.parametrize("method", ["write", "write_alone"])
@pytest.mark.parametrize("arrived", [False, True])
def test_a_commit_whose_answer_is_lost_applies_once(store, monkeypatch, method, arrived):
    db, send, losses = database_of(store), Connection._send, [psycopg.OperationalError("lost")]

    def lossy(connection):
        if losses and connection._queued[-1][0] == b"COMMIT" and len(connection._queued) > 1:
            if arrived:
                send(connection), connection._receive()
            raise losses.pop()
        send(connection)

    db.write(count_up)
    monkeypatch.setattr(Connection, "_send", lossy)
    if method == "write_alone" and not arrived:
        with pytest.raises(StoreError, match="nothing was written"):
            db.write_alone(count_up)
    else:
        assert getattr(db, method)(count_up) == "2"
    assert (losses, db.write(count_up)) == ([], "2" if method == "write_alone" and not arrived else "3")


@pytest.mark.parametrize("method", ["read", "write"])
def test_a_transaction_that_is_cut_off_runs_again(store, location, method):
    tries = []

    def work(tx):
        count = count_up(tx) if method == "write" else "1"
        if not tries:
            tries.append(1)
            cut_off(tx, location)
        return count, tx.value("SELECT 2")

    assert getattr(database_of(store), method)(work) == ("1", 2)


def test_a_stream_that_is_cut_off_is_not_passed_on_twice(store, location):
    passed = []

    def work(tx):
        for (number,) in tx.stream("SELECT generate_series(1, 1000)"):
            passed.append(number)
            if number == 1:
                cut_off(tx, location)

    with pytest.raises(StoreError, match="cannot be reached"):
        database_of(store).read(work)
    assert len(passed) == len(set(passed))


def test_a_frozen_writer_loses_the_lock_and_then_applies_once(store, location, monkeypatch):
    monkeypatch.setattr(database, "STALL", 0.2)
    frozen, thawed = threading.Event(), threading.Event()

    def freeze(tx):
        count = count_up(tx)
        frozen.set()
        assert thawed.wait(60)
        return count

    with LTM(location) as other, ThreadPoolExecutor(1) as pool:
        late = pool.submit(database_of(other).write, freeze)
        assert frozen.wait(60)
        assert store.list() == []
        assert database_of(store).write(count_up) == "1"
        thawed.set()
        assert late.result() == "2"


def test_a_frozen_import_loses_the_lock_and_writes_nothing(store, location, monkeypatch):
    monkeypatch.setattr(database, "STALL", 0.1)

    def freeze(tx):
        count_up(tx)
        assert database_of(store).write(count_up) == "1"

    with LTM(location) as other, pytest.raises(StoreError, match="nothing was written"):
        database_of(other).write_alone(freeze)
    assert database_of(store).write(count_up) == "2"


def test_a_writer_that_froze_halfway_through_sending_loses_the_lock(store, location, monkeypatch):
    monkeypatch.setattr(database, "STALL", 0.2)
    lock = f"SELECT pg_advisory_xact_lock({LOCKS}, current_schema()::regnamespace::int)"
    with closing(psycopg.connect(location)) as frozen:
        frozen.execute(lock)
        frozen.pgconn.enter_pipeline_mode()
        frozen.pgconn.send_query_params(b"SELECT 1", None)
        frozen.pgconn.flush()
        assert store.create(COUNT, "0").commit == 1


def test_a_write_that_takes_longer_than_a_stall_gets_through(store, monkeypatch):
    monkeypatch.setattr(database, "STALL", 0.05)
    assert database_of(store).write(lambda tx: (threading.Event().wait(0.15), count_up(tx))[1]) == "1"


def test_a_server_that_stays_away_is_an_error_and_is_found_again(own_server, monkeypatch):
    with new_schema(own_server.url) as url, LTM(url, embedder=WordEmbedder()) as store:
        kept = store.create(COUNT, "0")
        monkeypatch.setattr(database, "PATIENCE", 0.2)
        own_server.stop()
        try:
            with pytest.raises(StoreError, match="cannot be reached"):
                store.update(COUNT, "lost")
        finally:
            own_server.start()
        assert store.history(COUNT) == [kept]
        assert store.update(COUNT, "1").version == 2


def test_three_workers_handle_each_message_once_through_a_kill_a_freeze_and_a_crash(own_server):
    with new_schema(own_server.url) as url:
        count, answered, problems = fleet.endure(own_server, url, 400, lease=2)
    assert (count, sorted(map(int, answered)), problems) == (400, [*range(400)], [])
