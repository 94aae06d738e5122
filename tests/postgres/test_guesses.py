"""A write goes on from guessed answers, and yet ends as if it had waited for each."""

from contextlib import suppress

import pytest

from ltm import Conflict
from ltm.db.database import Write
from ltm.db.postgres.connection import Connection
from ltm.ids import MemId
from ltm.memory import versions
from ltm.store import database_of
from tests.support.postgres import sql

pytestmark = pytest.mark.postgres
IS_TAKEN = "SELECT 1 FROM memories WHERE name = ?"


def creating(name):
    return Write(lambda tx: versions.create(tx, MemId("A", "B", name), name, versions.Author("user")))


@pytest.fixture
def db(store):
    """Its writes have learnt that a name is never taken, though `Old` is."""
    store.create("A:B:Old", "old")
    db = database_of(store)
    db.write(lambda tx: [tx.row(IS_TAKEN, "free") for _ in range(20)])
    return db


def test_many_writes_take_few_round_trips(db, monkeypatch):
    trips, receive = [], Connection._receive

    def counted(connection):
        trips.append(connection)
        receive(connection)

    writer = db.write(lambda tx: tx.connection)
    monkeypatch.setattr(Connection, "_receive", counted)
    db.write_all(writes := [creating(f"N{number}") for number in range(300)])
    assert [write.result().commit for write in writes] == [*range(2, 302)]
    assert trips.count(writer) < 40


@pytest.mark.parametrize("taken", ["Old", "N20"])
def test_a_taken_id_among_many_free_ones_fails_alone_and_leaves_no_gap(store, db, taken):
    names = [f"N{number}" for number in range(40)]
    db.write_all(writes := [creating(name) for name in (*names[:30], taken, *names[30:])])
    assert isinstance(writes.pop(30).error, Conflict)
    assert [write.result().commit for write in writes] == [*range(2, 42)]
    assert [entry.id.name for entry in store.log()] == ["Old", *names]


@pytest.mark.parametrize("then", ["returns", "writes", "raises", "writes and raises", "catches"])
def test_nothing_that_rests_on_a_wrong_guess_is_kept(store, db, then):
    told = []

    def work(tx):
        told.append(taken := bool(tx.row(IS_TAKEN, "Old")))
        if not taken and "writes" in then:
            creating("Wrong").work(tx)
        if not taken and "raises" in then:
            raise RuntimeError("It is free.")
        if then == "catches":
            with suppress(Exception):
                tx.flush()
        return taken

    assert (db.write(work), told, len(store.list())) == (True, [False, True], 1)
    assert (db.write(work), told[2:]) == (True, [True])


def test_a_write_that_runs_only_once_gets_no_guess(db):
    assert db.write_alone(lambda tx: tx.row(IS_TAKEN, "Old")) == (1,)


def test_a_text_is_never_guessed(store, db):
    store.create("A:B:New", "new")
    text_of, told = "SELECT text FROM versions WHERE id = ?", []
    db.write(lambda tx: told.extend(tx.value(text_of, id) for id in [1] * 50 + [2]))
    assert told == ["old"] * 50 + ["new"]


def test_rows_that_are_wanted_later_are_those_of_their_moment(db):
    def work(tx):
        before = tx.rows_later(IS_TAKEN, "New")
        creating("New").work(tx)
        return before, tx.rows_later(IS_TAKEN, "New")

    assert db.write(work) == ([], [(1,)])
    assert db.write(lambda tx: tx.rows_later(IS_TAKEN, "Old")) == [(1,)]


def test_a_write_that_is_misled_again_and_again_still_ends_rightly(db):
    questions = [f"{IS_TAKEN} AND {number} > 0" for number in range(1, 6)]
    db.write(lambda tx: [tx.row(each, "free") for each in questions for _ in range(20)])
    assert db.write(lambda tx: [tx.value(each, "Old") for each in questions]) == [1] * 5


def test_an_error_is_not_believed_if_the_connection_is_lost_before_its_guess_is_checked(db, location):
    told = []

    def work(tx):
        creating("New").work(tx)
        if not told:
            sql(location, "SELECT pg_terminate_backend(%s::int, 10000)", tx.value("SELECT pg_backend_pid()"))
        told.append(taken := bool(tx.row(IS_TAKEN, "Old")))
        if not taken:
            raise RuntimeError("It is free.")
        return taken

    assert (db.write(work), told[0]) == (True, False)
