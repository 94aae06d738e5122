"""A store's file on a bad day."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

from brains.testing import WordEmbedder
from ltm import LTM, InvalidInput, StoreError
from ltm.db import sqlite
from ltm.store import database_of

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits and permissions")
PRELUDE = """
import os, resource, signal, sys
from ltm import LTM, StoreError
from brains.testing import WordEmbedder
"""


def run(script, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + script, *arguments], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def opened(path, **options):
    return LTM(path, embedder=WordEmbedder(), **options)


def fill(path, count=3):
    with opened(path) as store:
        with store.batch() as batch:
            for number in range(count):
                batch.create(f"A:B:N{number}", f"note {number} " * 40)
        store.sync()


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "store.db"


def test_a_full_disk_is_named_and_writing_resumes_when_there_is_room(path):
    with opened(path) as store:
        kept = store.create("A:B:Kept", "safe")
        database_of(store).write(lambda tx: tx.rows("PRAGMA max_page_count = 100"))
        with pytest.raises(StoreError, match=r"disk is full\. Free some space"):
            store.create("A:B:Big", "x" * 1_000_000)
        assert store.list() == [kept]
        database_of(store).write(lambda tx: tx.rows("PRAGMA max_page_count = 100000"))
        assert store.create("A:B:Big", "x" * 1_000_000).commit == 2


@posix
def test_when_the_system_refuses_a_write_all_that_was_acknowledged_stays(path):
    script = """
store = LTM(sys.argv[1], embedder=WordEmbedder())
resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))
try:
    while True:
        print(store.create("A:B:Note", "word " * 2000, rename=True).id)
except StoreError as error:
    print(error)
store.close()
"""
    *acknowledged, message = run(script, path)
    assert acknowledged
    assert "not full" in message
    with opened(path) as store:
        assert {str(memory.id) for memory in store.list()} == set(acknowledged)
        assert store.verify() == []


@posix
@pytest.mark.parametrize("folder_mode", [0o555, 0o777])
def test_a_read_only_store_can_be_read_and_searched_and_refuses_writes(path, folder_mode):
    # Permissions do not bind root, so once the libraries are loaded the child becomes nobody.
    script = """
with LTM(sys.argv[1], embedder=WordEmbedder()) as store:
    store.search("note")
if os.getuid() == 0:
    os.setuid(65534)
with LTM(sys.argv[2], embedder=WordEmbedder(), workspace="/") as store:
    print(len(store.list()), store.search("1", mode="keyword")[0].item.id, store.search("2")[0].item.id)
    print(store.verify())
    try:
        store.create("A:B:New", "text")
    except StoreError as error:
        print(error)
"""
    fill(path)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copy(path, folder))
        copy.chmod(0o444)
        copy.parent.chmod(folder_mode)
        found, problems, refusal = run(script, path, copy)
        assert [*copy.parent.iterdir()] == [copy]
    assert (found, problems) == ("3 A:B:N1:1 A:B:N2:1", "[]")
    assert "is read-only. Allow writing" in refusal


def problems_of(path):
    try:
        with opened(path) as store:
            return " ".join(store.verify())
    except StoreError as error:
        return str(error)


@pytest.mark.parametrize("keep", [10, 5000, 0.5])
def test_a_file_that_was_cut_short_is_called_damaged_and_left_as_it_is(path, keep):
    fill(path, 200)
    whole = path.read_bytes()
    path.write_bytes(cut := whole[: keep if keep > 1 else int(len(whole) * keep)])
    assert "damaged" in problems_of(path)
    assert path.read_bytes() == cut


def test_a_page_of_garbage_anywhere_is_found_and_never_a_crash(path, tmp_path):
    fill(path, 30)
    whole, rng = path.read_bytes(), random.Random(1)
    for page in range(0, len(whole) // 4096, 3):
        copy = tmp_path / f"{page}.db"
        copy.write_bytes(whole[: page * 4096] + rng.randbytes(4096) + whole[(page + 1) * 4096 :])
        assert problems_of(copy), page


def test_text_that_is_no_longer_utf8_is_called_damaged(path):
    fill(path)
    path.write_bytes(path.read_bytes().replace(b"note 1", b"\xff\xfete 1"))
    with opened(path) as store, pytest.raises(StoreError, match="damaged"):
        store.get("A:B:N1")


@pytest.mark.parametrize(
    ("harm", "finding"),
    [
        ("DELETE FROM versions WHERE id = 2", "gap in their versions: a:b:n1"),
        ("UPDATE versions SET replaced_at = 5 WHERE id = 1", "does not end where the next begins"),
        ("UPDATE memories SET expires_at = 5", "another tier"),
        ("UPDATE memories SET erased_at = 5", "still have text"),
        ("DELETE FROM memories WHERE id = 1", "Versions of no memory: 1"),
        ("DELETE FROM commits", "outside any commit"),
        ("INSERT INTO commits (number, at) VALUES (9, 9)", "do not follow"),
        ("INSERT INTO branches VALUES ('', 'lost', 9)", "Branches from no block: lost"),
    ],
)
def test_verify_finds_rows_that_break_the_rules(path, harm, finding):
    fill(path)
    sql(path, harm)
    assert finding in problems_of(path)


def test_a_newer_format_is_refused_untouched(path):
    fill(path)
    sql(path, "UPDATE store_format SET version = 99")
    before = path.read_bytes()
    with pytest.raises(StoreError, match=r"format 99.*Upgrade"):
        LTM(path)
    assert path.read_bytes() == before


def test_another_programs_database_is_refused_untouched(path):
    sql(path, "CREATE TABLE invoices (id)")
    before = path.read_bytes()
    with pytest.raises(StoreError, match="another program"):
        LTM(path)
    assert path.read_bytes() == before


def test_a_place_that_cannot_hold_a_store_is_explained(tmp_path):
    with pytest.raises(StoreError, match="does not exist"):
        LTM(tmp_path / "missing" / "store.db")
    with pytest.raises(StoreError, match="cannot be opened"):
        LTM(tmp_path)
    with pytest.raises(InvalidInput, match="path of a file"):
        LTM(":memory:")


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("fade_after", 7),
        ("fade_after", timedelta(0)),
        ("fade_after", timedelta.max),
        ("cache_mb", -1),
        ("cache_mb", "64"),
        ("durability", "off"),
    ],
)
def test_a_bad_option_is_named_before_any_file_is_made(path, option, value):
    with pytest.raises(InvalidInput, match=option):
        LTM(path, **{option: value})
    assert not path.exists()


def test_a_file_may_have_any_name(tmp_path):
    fill(path := tmp_path / "a b?mode=ro#%41é.db")
    assert path.stat().st_size


@pytest.mark.parametrize(("durability", "synchronous"), [("full", 2), ("relaxed", 1)])
def test_only_relaxed_durability_skips_the_sync_of_each_commit(path, durability, synchronous):
    with opened(path, durability=durability) as store:
        assert database_of(store).write(lambda tx: tx.value("PRAGMA synchronous")) == synchronous


def test_a_relaxed_store_syncs_by_itself_after_a_write(path, monkeypatch):
    synced = threading.Event()
    monkeypatch.setattr(sqlite, "RELAXED_SYNC", 0.01)
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.set())
    with opened(path, durability="relaxed") as store:
        assert synced.wait(30)
        synced.clear()
        store.create("A:B:C", "text")
        assert synced.wait(30)
