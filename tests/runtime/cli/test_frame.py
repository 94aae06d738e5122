"""What all commands share."""

import os
import signal
import subprocess
import sys

import pytest

from ltm import LTM, NotFound
from runtime.cli.exits import status_of
from runtime.errors import UsageError
from tests.support.cli import brains, commands

COMMAND = [sys.executable, "-m", "runtime"]


def raising(error):
    def command():
        raise error

    return command


def test_every_command_shows_an_example_of_itself():
    found = {path: command for path, command in commands().items() if not hasattr(command, "commands")}
    assert "brains mem show" in found
    assert [path for path, command in found.items() if f"Example: {path}" not in command.help] == []


def test_a_command_that_lacks_its_group_is_pointed_to_the_whole_one():
    outcome = brains("search", "roof")
    assert outcome.status == 2
    assert "`brains mem search` or `brains timeline search`" in outcome.err


def test_the_command_starts_without_its_heavy_libraries():
    script = "import sys, runtime.cli as cli; cli.application(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    heavy = {
        "trio",
        "torch",
        "faiss",
        "onnxruntime",
        "transformers",
        "openai",
        "anthropic",
        "mcp",
        "starlette",
    }
    assert heavy & set(loaded.split()) == set()


@pytest.mark.parametrize("command", ["mem list", "mem log", "mem pin A:B:C", "timeline", "store export"])
def test_a_command_that_adds_nothing_creates_no_store(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = brains(*command.split())
    assert (outcome.status, outcome.out, [*tmp_path.iterdir()]) == (1, "", [])
    assert "no store at brains.db" in outcome.err


def test_a_swarms_file_names_its_store_without_being_loaded(tmp_path):
    with LTM(tmp_path / "team.db") as store:
        store.create("A:B:C", "found")
    for name, text in [
        ("team.yaml", "agents: {}"),
        ("other.yml", 'store: team.db\nmodels: {a: "${UNSET_KEY}"}'),
    ]:
        (tmp_path / name).write_text(text)
        assert brains("mem", "show", "A:B:C", "--store", tmp_path / name, "--json").json["text"] == "found"


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (UsageError("Bad \x1b[2J flag."), 2, "Error: Bad \\x1b[2J flag.\n"),
        (FileNotFoundError(2, "No such file", "x.csv"), 1, "Error: x.csv: No such file.\n"),
        (
            ExceptionGroup("", [NotFound("Gone."), ExceptionGroup("", [NotFound("Gone.")])]),
            1,
            "Error: Gone.\n",
        ),
        (BaseExceptionGroup("", [KeyboardInterrupt()]), 130, ""),
    ],
)
def test_an_error_becomes_a_message_and_a_status(error, status, message, capsys):
    assert (status_of(raising(error)), capsys.readouterr().err) == (status, message)


def test_a_bug_of_ours_is_not_hidden():
    with pytest.raises(KeyError):
        status_of(raising(KeyError("bug")))


def test_bad_usage_exits_with_2(cli, store):
    assert cli("mem", "shwo").status == cli("mem", "show", "not an id").status == 2
    assert cli("timeline", "--json", "search", "x").status == 2


def test_a_reader_that_goes_away_causes_no_complaint(store, location):
    store.create("A:B:C", "line\n" * 100_000)
    command = [*COMMAND, "mem", "show", "A:B:C", "--store", location]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.skipif(os.name != "posix", reason="closes a file before the command starts")
def test_a_closed_input_is_an_empty_one(store, location):
    store.create("A:B:C", "Kept.")
    command = [*COMMAND, "mem", "erase", "A:B:C", "--store", location]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=lambda: os.close(0))
    assert ("--yes" in done.stderr, "Traceback" in done.stderr) == (True, False)
    assert store.get("A:B:C").text == "Kept."


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
@pytest.mark.parametrize("command", ["mem log --follow", "timeline follow"])
def test_following_prints_each_new_write_once_and_ends_quietly_on_ctrl_c(command, store, location):
    def write(text):
        store.create("A:B:Note", text, rename=True)
        store.timeline.append("chat", "Ana", text)

    write("old")
    with subprocess.Popen(
        [*COMMAND, *command.split(), "--json", "--store", location],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert b'"old"' in process.stdout.readline()
            for text in ("new", "newer"):
                write(text)
                assert f'"{text}"'.encode() in process.stdout.readline()
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.communicate(), process.returncode) == ((b"", b""), 130)
