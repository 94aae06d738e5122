"""What happens when this release first opens a store of format 1, on either back end."""

import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pytest

from ltm import LTM, StoreError
from ltm.db import schema, sqlite, transfer
from ltm.db.opening import is_url
from ltm.db.postgres import Postgres
from ltm.store import database_of
from tests.release.format_1.team import PLAN, STORE, copy_to
from tests.release.test_format_1 import check_resumed, check_whole
from tests.support.cli import brains

JOIN = "INSERT INTO workers (id, run, host, pid, expires_at) VALUES ('old', 'run', ?, ?, ?)"
READS = [
    "status --all --json",
    "trace 9 --json",
    "dead list --json",
    "rom list --json",
    "timeline list --json",
    "timeline search Porto --mode keyword",
    "mem list --json",
    "mem log --json",
    "mem search roof --mode keyword",
    *(f"mem {command} {PLAN} --json" for command in ("show", "history", "diff", "why")),
    "store verify --json",
    "store export",
]


def raw(location):
    """The database, with no migration."""
    if is_url(location):
        return closing(Postgres(location, None, Path(), False))
    return closing(sqlite.SQLite(Path(location), None, Path(), False, 8))


def format_of(location):
    with raw(location) as db:
        return db.read(schema.format_of)


@pytest.fixture
def old(location, tmp_path):
    if not is_url(location):
        return shutil.copyfile(STORE, location)
    with raw(copy_to(tmp_path)) as source, raw(location) as db:
        schema.migrate(db, 1)
        source.read(lambda rows: db.write(lambda tx: transfer.copy(rows, tx)))
    return location


def add_worker(location, host, pid, seconds):
    with raw(location) as db:
        db.write(lambda tx: tx.change(JOIN, host, pid, round((time.time() + seconds) * 1e6)))


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
async def test_a_kill_at_the_end_of_the_migration_leaves_format_1_which_then_opens_whole(old, tmp_path):
    script = """
import os, sys
from ltm import LTM
from ltm.db import schema
advance = schema.advance
schema.advance = lambda tx: (advance(tx), tx.flush(), os.kill(os.getpid(), 9))
schema.migrate = lambda db, to: db.write(lambda tx: advance(tx, to))
LTM(sys.argv[1])
"""
    assert subprocess.call([sys.executable, "-c", script, old]) == -signal.SIGKILL
    assert format_of(old) == 1
    if is_url(old):  # On SQLite, test_format_1.py does this.
        with LTM(old) as store:
            store.sync()
        check_whole(old)
        await check_resumed(old, tmp_path)
    assert brains("store", "verify", "--store", old).status == 0
    assert format_of(old) == schema.FORMAT


@pytest.mark.parametrize("host", [socket.gethostname(), "another-machine"], ids=["here", "elsewhere"])
def test_a_store_is_not_upgraded_under_a_running_worker(old, host):
    add_worker(old, host, os.getpid(), 600)
    with pytest.raises(StoreError, match=f"process {os.getpid()} on {host}.*Stop all that use it"):
        LTM(old)
    assert format_of(old) == 1


def test_an_older_worker_that_slept_through_the_upgrade_cannot_renew_its_lease(old):
    add_worker(old, socket.gethostname(), os.getpid(), -1)
    LTM(old).close()
    with pytest.raises(Exception, match="pid_space"):
        add_worker(old, socket.gethostname(), os.getpid(), 15)


@pytest.fixture
def read_only(old, monkeypatch):
    """Permissions do not bind root, so for a file they are only reported as lacking."""
    if is_url(old):
        return old + quote(" -cdefault_transaction_read_only=on")
    access = os.access
    monkeypatch.setattr(
        os, "access", lambda path, *how, **more: str(path) != old and access(path, *how, **more)
    )
    return old


def test_a_read_only_store_reads_as_an_upgraded_one_does(read_only, tmp_path, caplog):
    upgraded = shutil.copyfile(STORE, tmp_path / "upgraded.db")
    for command in READS:
        ours, theirs = (brains(*shlex.split(command), "--store", each) for each in (read_only, upgraded))
        assert (ours.status, ours.out) == (0, theirs.out), (command, ours.err)
    assert brains("store", "backup", tmp_path / "backup.db", "--store", read_only).status == 0
    assert format_of(str(tmp_path / "backup.db")) == schema.FORMAT
    assert (format_of(read_only), "temporary copy" in caplog.text) == (1, True)


def test_a_read_only_store_is_searched_by_meaning_and_refuses_writes(read_only):
    with LTM(read_only) as store:
        assert store.search("When do we eat?", k=1, mode="vector")[0].item.id.name == "Lunch"
        for write in (lambda: store.create("A:B:C", "text"), lambda: store.erase(PLAN), store.reindex):
            with pytest.raises(StoreError, match="is read-only"):
                write()
    assert database_of(store).for_search.closed
