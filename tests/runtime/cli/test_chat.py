import re

import pytest

from tests.support.cli import brains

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
    assert "learned Home:Pal:Key:1 (fading): Ana lives in Faro." in first.err
    second = chat("/model other", "/model", "Where does Ana live?")
    assert second.out.splitlines() == ["Now using other.", "default, other (in use)", "Ana lives in Faro."]
    assert "recalled Home:Pal:Key:1" in second.err


def test_pin_memories_and_forget(chat):
    out = chat("Ana lives in Faro.", "/pin", "/memories", "/forget key", "Where does Ana live?").out
    assert re.search(r"Home:Pal:Key:1 +salient +Ana lives in Faro", out)
    assert out.endswith("Forgot Home:Pal:Key: Ana lives in Faro.\nNo idea.\n")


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
