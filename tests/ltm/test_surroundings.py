"""A store among other programs, and on a machine that is not on UTC."""

import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime

import apsw
import pytest

from brains.testing import WordEmbedder
from ltm import LTM

PLAN = "Ops:Shared:Plan"


@pytest.fixture
def path(tmp_path):
    with LTM(tmp_path / "store.db", embedder=WordEmbedder()) as store:
        store.create(PLAN, "今天讨论了部署方案 at the café")
        store.timeline.append("chat", "Ana", "Which café?")
        store.sync()
    return tmp_path / "store.db"


@pytest.fixture
def _in_new_york():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        yield
    time.tzset()


def test_a_store_opens_and_is_read_during_anothers_write(path):
    with closing(apsw.Connection(str(path))) as other:
        other.execute("BEGIN IMMEDIATE; UPDATE versions SET text = 'not committed'")
        with LTM(path, embedder=WordEmbedder()) as store:
            assert "café" in store.get(PLAN).text


def test_a_store_changes_nothing_for_the_other_databases_of_its_process(path):
    with LTM(path, embedder=WordEmbedder()):
        assert apsw.connection_hooks == []


def test_plain_sqlite_reads_every_table_and_the_keyword_index(path):
    with closing(sqlite3.connect(path)) as plain:
        for (table,) in plain.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            plain.execute(f"SELECT * FROM {table}").fetchall()
        assert plain.execute("SELECT rowid FROM memory_words('cafe')").fetchall() == [(1,)]
        assert plain.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.usefixtures("_in_new_york")
@pytest.mark.parametrize(("month", "hour"), [(1, 7), (7, 8)])
def test_local_time_is_the_same_instant_as_utc_in_winter_and_summer(store, clock, month, hour):
    clock.now = datetime(2030, month, 5, 11, 59, tzinfo=UTC)
    store.create(PLAN, "before noon")
    clock.advance(minutes=2)
    store.update(PLAN, "after noon")
    day = f"2030-{month:02}-05"
    for as_of in (f"{day}T12:00:00Z", f"{day}T21:00:00+09:00", f"{day}T{hour:02}:00:00"):
        assert store.get(PLAN, as_of=as_of).text == "before noon"
