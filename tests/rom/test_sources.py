import os
import sys

import pytest
import trio
from pydantic import ValidationError

from rom import ROM
from rom.text import MAX_CHARACTERS
from runtime.config.sources import SOURCES


def memory_of(folder=".", **keys):
    kind = SOURCES[next(iter(keys))]
    memory = ROM()
    memory.add("it", kind(kind.Options.model_validate(keys, context={"folder": folder})))
    return memory


async def value(folder=".", **keys):
    snapshot = await memory_of(folder, **keys).snapshot()
    return None if snapshot.stale else snapshot["it"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
async def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "status.txt").write_bytes("“Open”\r\ncafé\r\n".encode(encoding))
    assert await value(tmp_path, file="status.txt") == "“Open”\ncafé"


async def test_another_encoding_is_stale_until_it_is_named(tmp_path):
    (tmp_path / "city.txt").write_bytes("Łódź".encode("cp1250"))
    for keys in {"file": "city.txt"}, {"command": "cat city.txt"}:
        assert await value(tmp_path, **keys) is None
        assert await value(tmp_path, **keys, encoding="windows-1250") == "Łódź"


async def test_a_huge_value_is_cut_and_says_so(tmp_path):
    (tmp_path / "big.txt").write_text("部" * 500_000, encoding="utf-8")
    for text in await value(tmp_path, file="big.txt"), await value(command="yes 部部"):
        assert text.startswith("部部") and "[cut" in text and len(text) < MAX_CHARACTERS + 100


async def test_a_command_runs_in_the_folder_and_only_a_string_uses_the_shell(tmp_path):
    (tmp_path / "here.txt").touch()
    assert await value(tmp_path, command="echo *") == "here.txt"
    assert await value(tmp_path, command=["echo", "*"]) == "*"


@pytest.mark.parametrize("command", ["echo half; exit 3", ["no-such-program"]])
async def test_a_failed_command_is_stale(command):
    assert await value(command=command) is None


async def test_a_command_that_overruns_is_killed_with_its_children(tmp_path, nursery, mock_clock):
    os.mkfifo(tmp_path / "pipe")
    nursery.start_soon(memory_of(tmp_path, command="sleep 600 > pipe & wait").snapshot)
    async with await trio.open_file(tmp_path / "pipe") as pipe:
        mock_clock.jump(6)
        assert await pipe.read() == ""  # The pipe ends only when the child that holds it is dead.


async def test_a_function_may_be_sync_or_async_and_return_data():
    async def load():
        return {"città": 1}

    assert await value(python=load) == '{"città": 1}'
    assert await value(python=lambda: load()) == '{"città": 1}'
    assert await value(python=lambda: "a\ud800") == "a?"
    assert await value(python=sys.exit) is None


@pytest.mark.parametrize(
    ("keys", "cure"),
    [
        ({"clock": "lisbon"}, "Europe/Lisbon"),
        ({"clock": "Asia/Tokio"}, "Asia/Tokyo"),
        ({"clock": "UTC", "every": 5}, "remove `every`"),
        ({"file": "a", "evry": 5}, "evry"),
        ({"command": []}, "at least 1"),
    ],
)
def test_bad_options_are_refused_with_the_cure(keys, cure):
    with pytest.raises(ValidationError, match=cure):
        memory_of(**keys)


@pytest.mark.parametrize("key", SOURCES)
def test_the_main_option_is_named_as_the_key(key):
    assert SOURCES[key].Options.model_json_schema()["required"] == [key]
