import errno
import os

import pytest

from brains.errors import ToolError
from brains.tools.files import PAGE_CHARACTERS, PAGE_FILES, file_tools
from tests.support.documents import pdf


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def call(folder):
    tools = {tool.spec.name: tool for tool in file_tools(folder, write=True)}
    return lambda name, **arguments: tools[name].run(None, arguments)


def test_writing_is_offered_only_if_allowed(folder):
    assert [tool.spec.name for tool in file_tools(folder, write=False)] == ["list_files", "read_file"]


async def test_what_is_written_can_be_listed_and_read(call):
    assert await call("list_files") == "No files."
    await call("write_file", path="notes/olá.md", text="部署\n")
    assert await call("list_files") == "notes/olá.md (7 bytes)"
    assert await call("read_file", path="notes/olá.md") == "部署\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
async def test_a_file_reads_the_same_however_it_was_saved(call, folder, encoding):
    (folder / "a.txt").write_bytes("café\r\n".encode(encoding))
    text, _, doubt = (await call("read_file", path="a.txt")).partition("\n[")
    assert (text, "read as Windows-1252" in doubt) == ("café\n", encoding == "cp1252")


async def test_another_encoding_is_named_by_the_model_or_by_the_config(call, folder):
    (folder / "a.txt").write_bytes("Łódź".encode("cp1250"))
    with pytest.raises(ToolError, match=r"may be in Windows-1250\. Give its encoding"):
        await call("read_file", path="a.txt")
    assert await call("read_file", path="a.txt", encoding="windows-1250") == "Łódź"
    assert await file_tools(folder, False, "cp1250")[1].run(None, {"path": "a.txt"}) == "Łódź"


async def test_documents_are_read_as_text_and_are_not_destroyed_by_it(call, folder):
    (folder / "a.pdf").write_bytes(pdf("Rent is due."))
    (folder / "a.html").write_text("<p>Rent is <b>due</b>.")
    assert await call("read_file", path="a.pdf") == "Rent is due."
    assert (await call("read_file", path="a.html")).startswith("Rent is **due**.\n[This is the page's text.")
    assert await call("read_file", path="a.html", markup=True) == "<p>Rent is <b>due</b>."
    with pytest.raises(ToolError, match="would destroy"):
        await call("write_file", path="a.pdf", text="Rent is late.")


async def test_long_files_and_listings_come_in_pages(call, folder):
    (folder / "z.txt").write_text("a" * PAGE_CHARACTERS + "end")
    for n in range(PAGE_FILES):
        (folder / str(n)).touch()
    assert (await call("read_file", path="z.txt")).endswith(f"offset={PAGE_CHARACTERS}]")
    assert await call("read_file", path="z.txt", offset=PAGE_CHARACTERS) == "end"
    assert (await call("list_files")).endswith(f"offset={PAGE_FILES}]")
    assert (await call("list_files", offset=PAGE_FILES)).startswith("z.txt")


@pytest.mark.parametrize(
    "path",
    [
        "../work2/a",
        "{outside}/a",
        "to-file",
        "to-folder/a",
        "to-folder/new",
        "dangling",
        "loop/../to-file",
        ".env",
    ],
)
async def test_no_path_leads_out_of_the_folder_or_to_a_hidden_file(call, folder, path):
    outside = folder.with_name("work2")
    outside.mkdir()
    for file in outside / "a", folder / ".env":
        file.write_text("private")
    for name, target in {"to-file": "a", "to-folder": ".", "dangling": "new"}.items():
        (folder / name).symlink_to(outside / target)
    (folder / "loop").symlink_to("loop")
    for name, more in {"list_files": {}, "read_file": {}, "write_file": {"text": "x"}}.items():
        with pytest.raises(ToolError, match=r"outside|hidden"):
            await call(name, path=path.format(outside=outside), **more)
    assert await call("list_files") == "No files."
    assert {file.name: file.read_text() for file in outside.iterdir()} == {"a": "private"}


@pytest.mark.parametrize("path", ["missing", ".", "pipe", "image", "a\0b", "x" * 300])
async def test_what_cannot_be_read_is_the_models_to_mend(call, folder, path):
    os.mkfifo(folder / "pipe")
    (folder / "image").write_bytes(b"\x89PNG\0\0")
    with pytest.raises(ToolError) as caught:
        await call("read_file", path=path)
    assert str(folder) not in str(caught.value)


async def test_a_write_keeps_the_mode_and_a_failed_one_keeps_the_text(call, folder, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    file = folder / "a"
    file.touch(0o600)
    await call("write_file", path="a", text="old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ToolError, match="No space"):
        await call("write_file", path="a", text="new")
    assert (list(folder.iterdir()), file.read_text(), file.stat().st_mode & 0o777) == ([file], "old", 0o600)
