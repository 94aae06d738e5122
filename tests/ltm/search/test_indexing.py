import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent

import apsw
import numpy as np
import pytest

from brains.testing import WordEmbedder
from ltm import LTM, InvalidInput, StoreError
from ltm.db import database
from ltm.search import indexer, passages
from ltm.store import database_of
from ltm.timeline import blocks
from tests.support.embedders import GatedEmbedder


def start(location, script):
    prelude = (
        "import sys\nfrom ltm import LTM\nfrom tests.support.embedders import *\nlocation = sys.argv[1]\n"
    )
    command = [sys.executable, "-W", "error", "-c", prelude + dedent(script), location]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def finish(process):
    output = process.communicate(timeout=120)[0]
    assert (process.returncode, output) == (0, "")


def texts(hits):
    return [hit.item.text for hit in hits]


def test_a_write_by_another_process_is_in_the_next_search(store, location):
    store.create("A:B:Mine", "an old plan")
    assert texts(store.search("plan")) == ["an old plan"]
    script = """
        store = LTM(location, embedder=WordEmbedder())
        store.update("A:B:Mine", "a new plan")
        store.timeline.append("chat", "Ana", "another plan")
    """
    finish(start(location, script))
    for mode in ("keyword", "vector"):
        assert texts(store.search("plan", mode=mode)) == ["a new plan"]
        assert texts(store.timeline.search("plan", mode=mode)) == ["another plan"]


@pytest.mark.sqlite
def test_short_texts_with_much_meta_do_not_outgrow_what_sqlite_can_return(location, monkeypatch):
    def lower_limit(connection):  # From a thousand million bytes.
        connection.limit(apsw.SQLITE_LIMIT_LENGTH, 3_000_000)

    monkeypatch.setattr(apsw, "connection_hooks", [lower_limit])
    with LTM(location, embedder=WordEmbedder()) as store:
        with store.batch() as batch:
            for number in range(12):
                batch.create(f"A:B:N{number}", "a plan", meta={"page": "x" * 300_000})
        assert len(store.search("plan", 20, mode="keyword")) == 12


def test_processes_and_threads_index_together_and_each_finds_its_own_writes(store, location):
    script = """
        with LTM(location, embedder=WordEmbedder()) as store:
            for number in range(25):
                memory = store.create("A:B:Note", f"note {store.get('A:B:Seed').text}", rename=True)
                assert memory in [hit.item for hit in store.search("note", k=200, mode="vector")]
    """

    def write_and_find(number):
        memory = store.create(f"A:B:Own{number}", f"note own{number}")
        assert store.search(f"own{number}")[0].item == memory

    store.create("A:B:Seed", "seed")
    others = [start(location, script) for _ in range(2)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write_and_find, range(60)))
    for other in others:
        finish(other)
    assert len(store.search("note", k=200, mode="keyword")) == 110
    assert store.verify() == []


def test_opening_and_keyword_search_load_no_model_and_no_faiss(location):
    script = """
        import ltm.search.indexer
        ltm.search.indexer.PAUSE = 600
        with LTM(location) as store:
            store.create("A:B:Note", "the gate")
            hits = store.search("gate", mode="keyword")
            assert (len(hits), hits.pending) == (1, 1)
        assert not {"faiss", "onnxruntime", "torch", "huggingface_hub"} & set(sys.modules)
    """
    finish(start(location, script))


def test_a_store_left_open_in_mid_embedding_exits_cleanly(location):
    script = """
        store = LTM(location, embedder=WordEmbedder())
        with store.batch() as batch:
            for number in range(3000):
                batch.create(f"A:B:N{number}", f"note {number}")
        store.search("note", wait=0)
    """
    finish(start(location, script))


@pytest.mark.parametrize(("work", "waits"), [("sum(range(10**5))", True), ("time.sleep(600)", False)])
def test_an_exit_waits_for_an_embedder_that_computes_but_not_for_one_that_is_blocked(location, work, waits):
    script = f"""
        import threading, time, ltm.search.exiting
        ltm.search.exiting.PATIENCE = 0.3
        busy = threading.Event()

        def encode(texts):
            busy.set()
            end = time.monotonic() + 1.5
            while time.monotonic() < end:
                {work}
            print("finished")
            return WordEmbedder().encode(texts)

        (embedder := WordEmbedder()).encode = encode
        store = LTM(location, embedder=embedder)
        store.create("A:B:Note", "a note")
        store.search("note", wait=0)
        busy.wait()
    """
    process = start(location, script)
    assert (process.communicate(timeout=120)[0], process.returncode) == ("finished\n" * waits, 0)


def test_the_background_embeds_unasked_and_then_its_thread_ends(location, monkeypatch):
    monkeypatch.setattr(indexer, "PAUSE", 0.01)
    with LTM(location, embedder=(embedder := GatedEmbedder())) as store:
        store.create("A:B:Note", "slow note")
        embedder.finish()
        assert store.search("note", mode="keyword").pending == 0


def test_a_search_waits_only_so_long_and_counts_what_is_pending(location):
    with LTM(location, embedder=(embedder := GatedEmbedder())) as store:
        store.create("A:B:Quick", "quick note")
        store.sync()
        store.create("A:B:Slow", "slow note")
        hits = store.search("note", wait=0.05)
        assert (sorted(texts(hits)), hits.pending) == (["quick note", "slow note"], 1)
        assert texts(store.search("note", mode="vector", wait=0)) == ["quick note"]
        embedder.gate.set()
        hits = store.search("note", mode="vector")
        assert (len(hits), hits.pending) == (2, 0)


def test_close_does_not_wait_for_the_embedder_and_the_next_opener_carries_on(location):
    with LTM(location, embedder=(embedder := GatedEmbedder())) as store:
        store.create("A:B:Slow", "slow note")
        store.search("note", wait=0)
        assert embedder.entered.wait(60)
    assert embedder.thread.is_alive()
    embedder.finish()
    with LTM(location, embedder=WordEmbedder()) as store:
        assert texts(store.search("note", mode="vector")) == ["slow note"]


@pytest.mark.parametrize(
    ("encode", "cause"),
    [
        (lambda texts: 1 / 0, "division by zero"),
        (lambda texts: np.zeros((len(texts), 3)), "shape"),
        (lambda texts: np.full((len(texts), 256), np.nan), "NaN"),
    ],
)
def test_a_failing_embedder_is_explained_harms_no_write_and_may_recover(location, encode, cause):
    embedder = WordEmbedder()
    embedder.encode = encode
    with LTM(location, embedder=embedder) as store:
        store.create("A:B:One", "first note")
        for attempt in (store.sync, lambda: store.search("note")):
            with pytest.raises(StoreError, match=f"The embedder 'words' failed: .*{cause}"):
                attempt()
        store.create("A:B:Two", "second note")
        assert len(store.search("note", mode="keyword")) == 2
        del embedder.encode
        assert len(store.search("note", mode="vector")) == 2


@pytest.mark.parametrize("other", [WordEmbedder("other"), WordEmbedder(dimension=8), "all-MiniLM-L6-v2"])
def test_another_embedder_is_refused_with_the_cure(location, other):
    with LTM(location, embedder=WordEmbedder()) as store:
        store.create("A:B:Note", "a note")
    with pytest.raises(StoreError, match=r"indexed with the embedder 'words'.*brains store reindex"):
        LTM(location, embedder=other)


def test_an_embedder_made_in_python_is_asked_for_and_not_replaced_by_the_default(store, location):
    store.create("A:B:Note", "a note")
    store.sync()
    with LTM(location) as bare:
        assert len(bare.search("note", mode="keyword")) == 1
        with pytest.raises(StoreError, match="Pass that as embedder="):
            bare.search("note")


def test_a_name_that_never_worked_does_not_bind_the_store(location, monkeypatch):
    monkeypatch.setattr(indexer, "PAUSE", 600)
    with LTM(location, embedder="mistyped/model") as store:
        store.create("A:B:Note", "a note")
    with LTM(location, embedder=WordEmbedder()) as store:
        assert len(store.search("note", mode="vector")) == 1


@pytest.mark.parametrize("embedder", [object(), "", 7])
def test_what_is_no_embedder_is_refused(location, embedder):
    with pytest.raises(InvalidInput, match="name or folder"):
        LTM(location, embedder=embedder)


def test_reindex_switches_the_embedder_and_survives_an_interruption(store, location):
    with store.batch() as batch:
        for number in range(100):
            batch.create(f"A:B:N{number}", f"note {number}")
    store.timeline.append("chat", "Ana", "a turn")
    store.search("note")
    other, reports = WordEmbedder("other", 64), []

    def interrupt(done, total):
        raise KeyboardInterrupt

    with LTM(location) as bare, pytest.raises(KeyboardInterrupt):
        bare.reindex(other, progress=interrupt)
    with pytest.raises(StoreError, match="indexed with the embedder 'other'"):
        store.search("note")
    with LTM(location, embedder=other) as switched:
        assert texts(switched.search("note 7", k=1, mode="vector")) == ["note 7"]
        switched.reindex(progress=lambda *report: reports.append(report))
        assert (reports[0], reports[-1], switched.verify()) == ((0, 101), (101, 101), [])


def test_reindex_with_a_broken_embedder_changes_nothing(store):
    store.create("A:B:Note", "a note")
    store.sync()
    broken = WordEmbedder("broken")
    broken.encode = None
    with pytest.raises(StoreError, match="'broken' failed"):
        store.reindex(broken)
    assert len(store.search("note", mode="vector", wait=0)) == 1


def test_turns_are_found_among_many_journal_blocks_even_if_ids_come_round_again(store):
    db = database_of(store)
    store.timeline.append("chat", "Ana", "first turn")
    db.write(
        lambda tx: [blocks.append(tx, None, "Bot", "a turn of thought", "cognition") for _ in range(1500)]
    )
    assert texts(store.timeline.search("turn")) == ["first turn"]
    assert db.read(lambda tx: passages.cursor(tx, "turn")).item == 1501
    db.write(lambda tx: tx.change("DELETE FROM blocks WHERE thread IS NULL"))
    store.timeline.append("chat", "Ana", "second turn")
    assert sorted(texts(store.timeline.search("turn"))) == ["first turn", "second turn"]


def test_rows_with_ids_of_their_own_and_erased_rows_are_followed(store):
    store.create("A:B:Gone", "a secret note")
    store.erase("A:B:Gone")

    def load(tx):
        row = 10**12
        tx.change(
            "INSERT INTO memories (id, key, agent, brain, name, agent_key, version) "
            "VALUES (?, 'a:b:far', 'A', 'B', 'Far', 'a', 1)",
            row,
        )
        tx.change(
            "INSERT INTO versions (id, memory, version, author, commit_number, committed_at, meta, text) "
            "VALUES (?, ?, 1, 'user', ?, ?, '{}', 'a far note')",
            *(row, row, *tx.stamp()),
        )

    database_of(store).write(load)
    assert texts(store.search("secret note")) == ["a far note"]
    assert store.verify() == []


def test_a_waiting_sync_ends_when_the_store_is_closed(location):
    with ThreadPoolExecutor(1) as pool:
        with LTM(location, embedder=(embedder := GatedEmbedder())) as store:
            store.create("A:B:Slow", "slow note")
            waiting = pool.submit(store.sync)
            assert embedder.entered.wait(60)
        with pytest.raises(StoreError, match="closed"):
            waiting.result(60)
    embedder.finish()
    assert embedder.thread not in threading.enumerate()


def test_the_background_leaves_a_backlog_to_a_process_that_is_embedding_but_a_search_does_not(
    location, monkeypatch
):
    monkeypatch.setattr(indexer, "PAUSE", 600)
    monkeypatch.setattr(indexer, "_GIVE_WAY", 600)
    with LTM(location, embedder=WordEmbedder()) as store, LTM(location, embedder=WordEmbedder()) as other:
        step = other._engine._indexer._step
        step("memory")
        store.create("A:B:First", "the gate")
        store.sync()
        memory = store.create("A:B:Second", "the roof")
        step("memory")
        assert other.search("roof", mode="keyword").pending == 1
        assert other.search("roof", 1, mode="vector")[0].item == memory


def test_the_background_does_not_embed_while_a_write_is_under_way(location, monkeypatch):
    monkeypatch.setattr(indexer, "PAUSE", 600)
    with LTM(location, embedder=WordEmbedder()) as store:
        store.create("A:B:Note", "the roof")
        assert store.search("roof", mode="keyword").pending == 1
        step = store._engine._indexer._step
        database_of(store).write_alone(lambda _: step("memory"))
        assert store.search("roof", mode="keyword").pending == 1
        step("memory")
        assert store.search("roof", mode="keyword").pending == 0


def test_the_background_does_not_embed_after_a_crowd_of_writes_but_a_search_does(location, monkeypatch):
    monkeypatch.setattr(indexer, "PAUSE", 600)
    monkeypatch.setattr(database, "BUSY_FOR", 600)
    with LTM(location, embedder=WordEmbedder()) as store:
        memory = store.create("A:B:Note", "the roof")
        database_of(store).write_all([database.Write(lambda _: None) for _ in range(database.CROWD)])
        store._engine._indexer._step("memory")
        assert store.search("roof", mode="keyword").pending == 1
        assert store.search("roof", 1, mode="vector")[0].item == memory
