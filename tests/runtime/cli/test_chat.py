import os
import re
import signal
import subprocess
import sys

import pytest
import trio

from brains.testing import WordEmbedder
from runtime import config
from runtime.cli.chat.keyboard import Keyboard
from runtime.cli.chat.session import Chat
from runtime.runner import Runner
from tests.support.cli import brains
from tests.support.swarms import brain_of, swarm_of

CONFIG = """
models:
  default: {provider: "tests.support.literal_model:LiteralModel"}
  other: {provider: "tests.support.literal_model:LiteralModel"}
agents:
  Home:
    brains:
      Pal: {window: 0}
"""


@pytest.fixture
def chat(tmp_path, location):
    (tmp_path / "pal.yaml").write_text(CONFIG)

    def chat(*lines):
        outcome = brains("chat", tmp_path / "pal.yaml", "--store", location, stdin="\n".join(lines))
        assert outcome.status == 0, outcome.err
        return outcome

    return chat


def test_a_chat_remembers_across_a_restart_and_a_change_of_model(chat):
    first = chat("Ana lives in Faro.")
    assert first.out == "No idea.\n"
    assert "learned Home:Pal:Home:1 (fading): Ana lives in Faro." in first.err
    second = chat("/model other", "/model", "Where does Ana live?")
    assert second.out.splitlines() == ["Now using other.", "default, other (in use)", "Ana lives in Faro."]
    assert "recalled Home:Pal:Home:1" in second.err


@pytest.mark.usefixtures("chat")
def test_a_piped_line_that_no_text_could_hold_ends_the_chat(tmp_path, location, monkeypatch):
    monkeypatch.setattr("runtime.cli.chat.keyboard.MAX_TEXT_BYTES", 20)
    lines = ["/model".ljust(19), "x" * 200_000, "/model"]
    outcome = brains("chat", tmp_path / "pal.yaml", "--store", location, stdin="\n".join(lines))
    assert (outcome.status, outcome.out) == (2, "default (in use), other\n")
    assert "Split or shorten it" in outcome.err


def test_pin_memories_and_forget(chat):
    out = chat("Ana lives in Faro.", "/pin", "/memories", "/forget home", "Where does Ana live?").out
    assert re.search(r"Home:Pal:Home:1 +salient +Ana lives in Faro", out)
    assert out.endswith("Forgot Home:Pal:Home: Ana lives in Faro.\nNo idea.\n")


def test_a_branch_goes_on_from_an_earlier_turn(chat, location):
    block = re.search(r"(\d+) +user +One\?", chat("One?", "Two?", "/branch").out)[1]
    thread = re.search(r"--thread '(.*)'", chat(f"/branch {block}", "Three?").out)[1]
    turns = brains("timeline", "list", "--thread", thread, "--store", location, "--json").json
    assert [turn["text"] for turn in turns if turn["kind"] == "user"] == ["One?", "Three?"]


def test_a_mistaken_command_is_explained_and_the_chat_goes_on(chat):
    outcome = chat(
        "/pni",
        "/pin",
        "/forget nothing",
        "/branch x",
        "/branch 999",
        "/model big",
        "/help",
        "//pni?",
        "/quit",
        "More?",
    )
    assert outcome.err.count("Error: ") == 6
    assert "/forget   [NAME]   Forget a memory" in outcome.out
    assert outcome.out.count("No idea.") == 1


@pytest.mark.parametrize("limit", ["requests", "steps"])
def test_a_chat_whose_brain_is_paused_ends_and_says_why(tmp_path, location, limit):
    (tmp_path / "pal.yaml").write_text(f"{CONFIG}limits: {{brain: {{{limit}: 1}}}}")
    outcome = brains("chat", tmp_path / "pal.yaml", "--store", location, stdin="One?\nTwo?\nThree?\nFour?")
    assert outcome.status == 1
    assert f"limits.brain.{limit}" in outcome.err


async def test_a_chat_shows_an_answer_that_another_worker_gave(location, capsys, monkeypatch):
    async def answer(cycle):
        await cycle.say(f"Heard {cycle.message.text}")

    lines, other = iter(["Hello", None]), swarm_of(location, {"A": answer})
    plan = config.from_mapping({"agents": {"Ops": {"brains": {"A": {"class": brain_of(answer)}}}}})
    here = Runner(plan, location, embedder=WordEmbedder())

    async def next_line(keyboard):
        here.current._scheduler.accepting = False
        return next(lines)

    monkeypatch.setattr(Keyboard, "next_line", next_line)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(lambda: other.run(forever=True))
        assert (await Chat(here, "Ops:A", "user", None).run()).cycles == 0
        nursery.cancel_scope.cancel()
    assert capsys.readouterr().out == "Heard Hello\n"


@pytest.mark.parametrize(("typed", "sent"), [(b"", signal.SIGTERM), (b"Hello\r", signal.SIGINT)])
def test_a_signal_leaves_the_terminal_as_it_was(tmp_path, typed, sent):
    termios = pytest.importorskip("termios")
    (tmp_path / "slow.py").write_text(
        "import trio\nfrom brains import Brain\nclass Slow(Brain):\n"
        "    async def think(self, cycle):\n        print('thinking')\n        await trio.sleep_forever()\n"
    )
    (tmp_path / "slow.yaml").write_text("agents: {A: {brains: {B: {class: 'slow.py:Slow'}}}}")
    ours, theirs = os.openpty()
    before = termios.tcgetattr(theirs)

    def read_until(text):
        seen = b""
        while text not in seen:
            seen += os.read(ours, 1000)

    command = [sys.executable, "-m", "runtime", "chat", tmp_path / "slow.yaml"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        read_until(b"you>")
        if typed:
            os.write(ours, typed)
            read_until(b"thinking")
        process.send_signal(sent)
    assert termios.tcgetattr(ours) == before
    os.close(ours)
