"""Nothing that names a file may reach the files of a store that the process has open."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from brains.errors import ToolError
from brains.testing import WordEmbedder
from brains.tools.files import file_tools
from ltm import LTM, StoreError
from ltm.db import store_files
from ltm.search.passages import CORPORA
from rom import ROM
from runtime import config
from runtime.config.report import ConfigError
from runtime.config.sources import File
from runtime.errors import UsageError
from runtime.imports.knowledge import import_knowledge
from runtime.plan import Knowledge
from tests.support.cli import brains

pytestmark = pytest.mark.sqlite

LOCKED = """
import fcntl, sys
for name in sys.argv[1:]:
    try:
        fcntl.lockf(open(name, "r+b"), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        print(name)
"""


@pytest.fixture
def names(store, location, tmp_path):
    """Every way to the store's files. Afterwards, another process must still find them locked."""
    store.create("A:B:First", "one")
    found = []
    for file in (Path(location + ending) for ending in ("", "-wal", "-shm")):
        (soft := tmp_path / f"soft-{file.name}.md").symlink_to(file)
        (hard := tmp_path / f"hard-{file.name}.py").hardlink_to(file)
        found += [file, soft, hard]
    yield found
    locked = [location, f"{location}-shm"]
    assert subprocess.check_output([sys.executable, "-S", "-c", LOCKED, *locked], text=True).split() == locked
    assert store.get("A:B:First").text == "one"


async def test_the_file_tools_neither_list_nor_read_nor_write_them(names, tmp_path):
    listing, read, write = file_tools(tmp_path, write=True)
    assert await listing.run(None, {}) == "No files."
    for name in [*(path.name for path in names), "store.db-journal", "store.db-journal/inner.txt"]:
        for tool, more in (read, {}), (write, {"text": "x"}):
            with pytest.raises(ToolError, match=r"belongs to the store store\.db"):
                await tool.run(None, {"path": name} | more)
    await write.run(None, {"path": "store.db-notes.txt", "text": "A namesake is free."})


async def test_a_rom_file_that_is_one_of_them_is_stale(names):
    rom = ROM()
    for number, path in enumerate(names):
        rom.add(f"value{number}", File(File.Options(file=path)))
    assert len((await rom.snapshot()).stale) == len(names)


def test_imports_and_configs_refuse_them(store, names, tmp_path):
    for path in names:
        with pytest.raises(UsageError, match="belongs to the store"):
            import_knowledge(store, [Knowledge(path)])
        with pytest.raises(ConfigError, match="belongs to the store"):
            config.load(path)
        for command in ("mem", "timeline", "store"):
            assert "belongs to the store" in brains(command, "import", path, "--store", tmp_path / "b.db").err
    with pytest.raises(ConfigError, match="belongs to the store"):
        config.from_mapping({"tools": {"it": {"python": "hard-store.db.py:it"}}}, tmp_path)


@pytest.mark.parametrize("command", ["export", "backup"])
def test_no_export_or_backup_takes_their_place(names, location, command):
    for path in [*names, f"{location}-journal", *(f"{location}-{corpus}.index" for corpus in CORPORA)]:
        assert "belongs to the store" in brains("store", command, path, "--store", location).err


def test_a_store_opens_again_by_its_name_and_by_no_other(names, tmp_path):
    for path in names[:2]:
        LTM(path, embedder=WordEmbedder()).close()
    for path in names[2:]:
        with pytest.raises(StoreError, match="is a file of the store"):
            LTM(path, embedder=WordEmbedder())
    assert store_files.owner(names[0])


def test_a_link_that_changes_after_the_check_drops_no_lock(names, tmp_path, monkeypatch):
    link, really_open = tmp_path / "changing", os.open

    def open_after_a_change(*arguments):
        link.symlink_to(names[0])
        return really_open(*arguments)

    with monkeypatch.context() as patch, pytest.raises(store_files.StoreFileError):
        patch.setattr(os, "open", open_after_a_change)
        store_files.open_file(link)


def test_every_file_that_a_store_makes_is_guarded_until_it_closes(store, tmp_path):
    store.create("A:B:First", "one")
    store.search("one")
    assert all(map(store_files.owner, tmp_path.iterdir()))
    store.close()
    assert not any(map(store_files.owner, tmp_path.iterdir()))
