import json
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from brains.testing import WordEmbedder
from ltm import LTM, MemId
from ltm.db import schema
from ltm.execution import cycles, inbox, journal, pending, requests, state, workers
from ltm.store import database_of

PLAN = "Ops:Shared:Plan"


@pytest.fixture
def busy(store, clock):
    """A store with a row in every table of format 1."""
    plan = store.create(PLAN, "Launch \0 on Friday\u2028 😀", meta={"team": "ops"})
    store.mention("Ops:Chat:Mood", f"Tired of {MemId.parse(PLAN).delimited}")
    store.erase(store.create("Ops:Shared:Secret", "Hush").id)
    clock.advance(days=8)
    store.update(PLAN, "Launch on Monday", author="Ops:Lead")
    turn = store.timeline.append("chat", "Ana", "Hello", at="2020-01-01T00:00Z")
    store.timeline.append(store.timeline.branch(turn.id), "Ana", "Elsewhere")

    def work(tx):
        worker = workers.join(tx, 15)
        asked, _ = (inbox.post(tx, "Ops:Lead", text) for text in ("one", "two"))
        cycle = cycles.take(tx, worker.id, "Ops:Lead", ["Ops:Lead"]).id
        requests.await_reply(tx, asked.id, cycle, late=False)
        pending.ask(tx, cycle, 1, "Well?")
        journal.witness(tx, cycle, [plan, turn])
        journal.put_part(tx, cycle, "instructions")
        journal.add_chunk(tx, cycle, 1, "Hel")
        state.put_ram(tx, "Ops:Lead", [PLAN])
        state.put_scratch(tx, "Ops:Lead", "key", "1", cycle)
        workers.spend(tx, worker.run, "", workers.Spent(cost=0.1))
        tx.change("INSERT INTO rom (scope, name, value) VALUES ('', 'mode', '1')")
        tx.change("INSERT INTO hidden (block, memory, at) VALUES (?, 2, ?)", asked.id, tx.now)

    database_of(store).write(work)
    store.sync()
    return store


def rows_of(store):
    tables = schema.tables()
    return database_of(store).read(
        lambda tx: {name: set(tx.rows(f"SELECT * FROM {name}")) for name in tables}
    )


def test_an_export_in_an_empty_store_gives_the_same_answers(cli, busy, tmp_path, clock):
    assert cli("store", "export", tmp_path / "all.jsonl").status == 0
    assert cli("store", "import", tmp_path / "all.jsonl", "--store", tmp_path / "copy.db").status == 0
    with LTM(tmp_path / "copy.db", embedder=WordEmbedder(), clock=clock) as copy:
        assert [name for name in schema.tables(1) if not rows_of(busy)[name]] == []
        assert rows_of(copy) == rows_of(busy)
        assert copy.history(PLAN) == busy.history(PLAN)
        for commit in range(busy.log()[-1].commit + 1):
            assert copy.list(as_of=commit) == busy.list(as_of=commit)
        assert copy.search("monday")[0].item == busy.get(PLAN)
        assert copy.update(PLAN, "Later") == busy.update(PLAN, "Later")
        assert copy.verify() == []


def test_an_export_goes_through_a_pipe_and_survives_being_saved_as_utf16(cli, busy, tmp_path):
    export = cli("store", "export").out
    (saved := tmp_path / "saved.jsonl").write_text(export, "utf-16", newline="\r\n")
    for number, source in enumerate(["-", saved]):
        target = ["--store", tmp_path / f"{number}.db"]
        assert cli("store", "import", source, "--no-embed", *target, stdin=export).status == 0
        assert cli("store", "export", *target).out == export


def without(table):
    def edit(lines):
        kept = [line for line in lines[1:] if table not in json.loads(line)]
        return [json.dumps({"brains_export": schema.FORMAT, "rows": len(kept)}), *kept]

    return edit


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda lines: lines[:-1], "was cut"),
        (lambda lines: [*lines[:-1], lines[-1][:-3]], "is not JSON"),
        (lambda lines: [*lines[:2], *lines[1:-1]], "repeats"),
        (lambda lines: [lines[0], lines[1].replace('"number":1', '"number":"one"')], "Line 2: its number"),
        (lambda lines: [lines[0], '{"sqlite_master": {}}'], "Line 2 is not a row"),
        (lambda lines: ['{"brains_export": 9, "rows": 0}'], "format 9"),
        (lambda lines: ['{"text": "mine"}'], "brains mem import"),
        (lambda lines: [], "brains mem import"),
        (without("versions"), "contradicts itself"),
    ],
)
def test_a_bad_export_is_refused_whole(cli, busy, tmp_path, edit, cause):
    lines = edit(cli("store", "export").out.splitlines())
    outcome = cli("store", "import", "-", "--store", tmp_path / "copy.db", stdin="\n".join(lines))
    assert (outcome.status, cause in outcome.err) == (2, True), outcome.err
    with LTM(tmp_path / "copy.db") as copy:
        assert not any(rows_of(copy).values())


def test_an_export_goes_only_into_an_empty_store(cli, busy):
    outcome = cli("store", "import", "-", stdin=cli("store", "export").out)
    assert (outcome.status, "not empty" in outcome.err) == (1, True)


@pytest.mark.parametrize("command", ["export", "backup"])
def test_no_file_is_overwritten(cli, store, tmp_path, command):
    (precious := tmp_path / "precious").write_text("mine")
    assert (cli("store", command, precious).status, precious.read_text()) == (2, "mine")


@pytest.mark.parametrize(("stop", "left"), [(signal.SIGTERM, 0), (signal.SIGKILL, 1)])
def test_an_interrupted_backup_leaves_no_copy_for_long(cli, store, tmp_path, stop, left):
    script = """
import sys
from pathlib import Path
from runtime.cli.drafts import new_file
with new_file(Path(sys.argv[1])) as draft:
    print(draft.write_text("secret"), flush=True)
    input()
"""
    (place := tmp_path / "backups").mkdir()
    command = [sys.executable, "-c", script, place / "cut.db"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as cut:
        cut.stdout.readline()
        assert cli("store", "backup", place / "during.db").status == 0
        assert len([*place.glob("*/draft")]) == 1
        cut.send_signal(stop)
        cut.wait()
    assert len([*place.glob("brains-unfinished-*")]) == left
    assert cli("store", "export", place / "after.jsonl").status == 0
    assert sorted(path.name for path in place.iterdir()) == ["after.jsonl", "during.db"]


def test_a_backup_taken_during_writes_is_a_sound_store(cli, store, tmp_path):
    before, stop = store.create(PLAN, "0"), threading.Event()

    def count():
        while not stop.is_set():
            store.modify(PLAN, lambda n: str(int(n) + 1))

    (writer := threading.Thread(target=count)).start()
    try:
        assert cli("store", "backup", tmp_path / "backup.db").status == 0
    finally:
        stop.set()
        writer.join()
    with LTM(tmp_path / "backup.db") as backup:
        history = backup.history(PLAN)
        assert (history[0], backup.verify()) == (before, [])
        assert history == store.history(PLAN)[: len(history)]


def test_verify_fails_on_a_lost_vector_and_reindex_cures_it(cli, tmp_path):
    path, note = tmp_path / "own.db", tmp_path / "note.md"
    note.write_text("Fixed the roof.")
    cli("mem", "import", note, "--store", path)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("DELETE FROM memory_vectors")
    failed = cli("store", "verify", "--store", path)
    assert (failed.status, "brains store reindex" in failed.out) == (1, True)
    assert cli("store", "reindex", "--store", path).status == 0
    assert cli("store", "verify", "--store", path, "--json").json == {"problems": []}


def test_stats_count_what_is_there(cli, busy):
    stats = cli("store", "stats", "--json").json
    assert stats.items() >= {"salient": 1, "gone": 2, "versions": 4, "blocks": 4, "cycles": 1}.items()
    assert "versions" in cli("store", "stats").out
