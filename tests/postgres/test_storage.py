"""Where PostgreSQL differs from SQLite, and must not seem to."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from brains.testing import WordEmbedder
from ltm import LTM, MemId
from ltm.db.postgres import connection, database
from ltm.db.postgres.transaction import PostgresTransaction
from ltm.execution import journal, state
from ltm.search.postgres import index, scopes
from ltm.store import database_of
from tests.support.cli import brains
from tests.support.postgres import new_schema, sql

pytestmark = pytest.mark.postgres
AWKWARD = ["\0", "\1", "\1\1", "\1\2", "\0\2", "\2", "a\0b", "NULL", "{a,b}", '"', "\\", "?", "B", "a", "é"]


def test_any_text_comes_back_and_sorts_by_its_bytes(store):
    for text in AWKWARD:
        assert store.timeline.get(store.timeline.append(text, text, text).id).text == text
    assert store.timeline.threads() == sorted(AWKWARD)

    def find(tx):
        among, texts = tx.among(AWKWARD)
        return tx.column(f"SELECT text FROM blocks WHERE text {among} AND '?' <> '' ORDER BY id", texts)

    assert database_of(store).read(find) == AWKWARD


def test_a_sum_of_integers_is_an_integer(store):
    store.create("A:B:C", "text")
    total = database_of(store).read(lambda tx: tx.value("SELECT sum(version) FROM versions"))
    assert (type(total), total) == (int, 1)


def test_the_longest_names_fit(store):
    rng = random.Random(0)

    def wide(length):
        return "".join(chr(rng.randrange(0x20000, 0x2A000)) for _ in range(length))

    id, key = MemId(wide(120), wide(120), wide(120)), wide(500)
    brain = f"{id.agent}:{id.brain}"
    store.mention(id, f"{id.delimited} {'x' * 5000}")
    store.timeline.append(key, key, "text")
    db = database_of(store)
    db.write(lambda tx: (state.put_scratch(tx, brain, key, "1", 1), state.put_rom(tx, brain, key, "2")))
    assert db.read(lambda tx: state.get_scratch(tx, brain, key, 1)) == "1"
    assert db.read(state.get_rom) == {(brain, key): "2"}
    assert len(store.backlinks(id)) == len(store.search("x" * 5000)) == 1


def test_statements_go_on_working_when_too_many_are_prepared(store, monkeypatch):
    monkeypatch.setattr(connection, "_MAX_PREPARED", 5)
    for number in range(20):
        assert (
            database_of(store).read(lambda tx, n=number: [tx.value(f"SELECT {n}") for _ in "abc"])
            == [number] * 3
        )


def test_commit_times_are_the_servers(location, monkeypatch):
    monkeypatch.setattr("time.time_ns", lambda: 0)
    with LTM(location, embedder=WordEmbedder()) as store:
        assert abs(store.create("A:B:C", "text").committed_at - datetime.now(UTC)) < timedelta(days=1)


def test_a_follower_of_the_log_misses_nothing_while_writers_race(store, location):
    def write(writer):
        with LTM(location, embedder=WordEmbedder()) as own:
            for number in range(30):
                own.create(f"A:W{writer}:N{number}", "text")

    seen, then = [], {}
    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, writer) for writer in range(4)]
        while True:
            ended = all(writer.done() for writer in writers)
            seen += [entry.commit for entry in store.log(since=len(seen))]
            then[len(seen)] = store.list(as_of=len(seen))
            if ended:
                break
    assert seen == [*range(1, 121)]
    assert all(store.list(as_of=commit) == listed for commit, listed in then.items())


@pytest.mark.parametrize("notified", [True, False])
def test_a_commit_ends_a_wait_by_notification_or_else_by_polling(store, location, monkeypatch, notified):
    db = database_of(store)
    if notified:
        monkeypatch.setattr(database, "POLL", 600)
    with LTM(location, embedder=WordEmbedder()) as other, ThreadPoolExecutor(1) as pool:
        if not notified:
            database_of(other)._channel = "unheard"
        token = db.wait(db.wait(None, 0), 0.1)
        waiting = pool.submit(db.wait, token, 600)
        threading.Event().wait(0.1)
        database_of(other).write(lambda tx: state.put_rom(tx, "", "mode", "on"))
        assert waiting.result(60) != token


def test_a_store_moves_from_sqlite_and_goes_on(location, tmp_path, clock):
    def work(store):
        store.mention("A:B:Fact", f"said at {clock()} \0")
        return store.timeline.append("chat", "Ana", "hello"), store.log(), store.search("said")[0].item

    options = {"clock": clock, "embedder": WordEmbedder(), "workspace": tmp_path}
    with LTM(tmp_path / "old.db", **options) as old:
        work(old)
        export = brains("store", "export", "--store", tmp_path / "old.db").out
        assert brains("store", "import", "-", "--no-embed", "--store", location, stdin=export).status == 0
        assert brains("store", "export", "--store", location).out == export
        clock.advance(days=1)
        with LTM(location, **options) as new:
            assert (work(new), new.verify()) == (work(old), [])


def test_a_large_scope_is_searched_through_the_indexes_under_any_filter(store, monkeypatch):
    monkeypatch.setattr(scopes, "FEW", 20)
    monkeypatch.setattr(index, "FEW", 20)
    monkeypatch.setattr(index, "_PLAN_FOR_EACH_SEARCH", "SELECT set_config('enable_sort', 'off', true)")
    with store.batch() as batch:
        for number in range(600):
            batch.create(f"A:B:N{number}", f"roof gate tile{number}")
        for number in range(30):
            batch.create(f"Z:B:N{number}", f"roof far{number} away{number} off{number}")
    store.sync()
    for mode in ("vector", "keyword", "hybrid"):
        assert store.search("roof gate tile77", mode=mode)[0].item.id.name == "N77"
        assert [hit.item.id.agent for hit in store.search("roof gate", 25, agent="Z", mode=mode)] == [
            "Z"
        ] * 25
    monkeypatch.undo()
    store.reindex(WordEmbedder("short", 8))
    assert store.verify() == []


def test_erased_text_is_in_no_row_and_after_a_full_vacuum_in_no_table_file(own_server):
    def files_with(word):
        sql(url, "CHECKPOINT")
        files = (own_server.data / "base").rglob("*")
        return [file for file in files if file.is_file() and word in file.read_bytes()]

    with new_schema(own_server.url) as url, LTM(url, embedder=WordEmbedder()) as store:
        store.create("A:B:Secret", "the code is zqxjkvw")
        store.sync()
        assert files_with(b"zqxjkvw")
        store.erase("A:B:Secret")
        for (table,) in sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"):
            assert "zqxjkvw" not in str(sql(url, f"SELECT * FROM {table}"))
        sql(url, "VACUUM FULL")
        assert files_with(b"zqxjkvw") == []


def test_erased_text_is_not_left_among_the_planners_samples(store, location):
    """ANALYZE keeps the old samples of a table that has become empty."""
    for _ in range(3):
        store.mention("A:B:Secret", "zqxjkvw", author="A:B")
        store.update("A:B:Secret", "the code is zqxjkvw")
    store.sync()
    db = database_of(store)
    db.write(lambda tx: [journal.add_chunk(tx, 1, step, "zqxjkvw") for step in range(3)])
    sql(location, "ANALYZE streams, versions, memory_words")
    db.write(lambda tx: journal.drop_chunks(tx, 1))
    store.erase("A:B:Secret")
    samples = sql(location, "SELECT tablename, s::text FROM pg_stats s WHERE schemaname = current_schema()")
    assert [table for table, sample in samples if "zqxjkvw" in sample] == []
    assert store.verify() == []


def test_reindexing_leaves_the_store_alone_that_shares_a_schema_with_pgvector(own_server):
    sql(own_server.url, "CREATE DATABASE neighbours")
    public = own_server.url.removesuffix("postgres") + "neighbours"
    with LTM(public, embedder=WordEmbedder()) as neighbour, new_schema(public) as url:
        neighbour.create("A:B:C", "text")
        neighbour.sync()
        with LTM(url, embedder=WordEmbedder()) as store:
            store.reindex()
        assert sql(public, "SELECT 1 FROM pg_indexes WHERE indexname = 'memory_vectors_nearest'")


def test_a_search_that_began_before_a_reindex_still_finds_by_meaning(store, location, monkeypatch):
    """TRUNCATE empties a table even for the snapshots that came before it."""
    memory = store.create("A:B:C", "the roof")
    store.sync()
    rows, interrupted = PostgresTransaction.rows, []

    def reindex_meanwhile(tx, statement, *parameters):
        found = rows(tx, statement, *parameters)
        if statement == index._PLAN_FOR_EACH_SEARCH and not interrupted:
            interrupted.append(statement)
            with LTM(location, embedder=WordEmbedder()) as other:
                other.reindex()
        return found

    monkeypatch.setattr(PostgresTransaction, "rows", reindex_meanwhile)
    assert [hit.item for hit in store.search("roof", mode="vector")] == [memory]
    assert interrupted
