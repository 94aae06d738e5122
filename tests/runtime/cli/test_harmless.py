"""Whatever a text holds, every command prints it as text: in a pipe, and on a terminal."""

import json
import re

import pytest
from rich.console import Console

from brains import Brain
from brains.models.base import ToolCall
from brains.testing import ScriptedModel
from runtime.cli import display
from tests.support.cli import brains, commands

BAD = "[bold]red[/] \x1b[2J\x1b]0;title\x07\x08\r\x9b\x7f\u202e\u2066\u2028 :smile:"
SPELT = "[bold]red[/] \\x1b[2J\\x1b]0;title\\x07\\x08\\r\\x9b\\x7f\\u202e\\u2066\\u2028 :smile:"
OUR_STYLES = r"\x1b\[([0-9;]*m|\?25[hl])"
NOTE = "Ops:Parrot:Note"

SHOW_IT = [
    "status --json; trace 1; trace 2; trace 3; dead list; rom list; timeline list; timeline search red",
    f"mem show {NOTE}; mem history {NOTE}; mem why {NOTE}; mem diff {NOTE}; mem diff --since 0; mem list",
    "mem log; mem search red; mem similar Ops:Shared:Seed; mem revert --author Ops:Parrot",
    f"mem impact {NOTE}; mem impact --block 1; mem why --cycle 1; mem revert --cycle 1 --cascade",
    f"mem restore {NOTE}:1",
]
ARE_GIVEN_IT = [
    "mem add BAD x; mem add A:B:C BAD --meta BAD; mem edit BAD x; mem pin BAD; mem forget BAD",
    "mem unforget BAD; mem erase BAD; mem import BAD; mem list --as-of BAD; mem list --tier BAD",
    "mem list BAD; mem list --BAD; mem BAD; BAD; send BAD x; dead retry BAD; dead drop BAD",
    "rom set BAD BAD; rom unset BAD; rom unset BAD; rom set a b --scope BAD",
    "timeline branch 1 BAD; timeline list --thread xBAD; timeline import BAD; timeline follow --kind BAD",
    "timeline erase --thread xBAD; mem erase --namespace BAD",
    "store export BAD; store export BAD; store import BAD; store backup BAD/BAD; store prune --before BAD",
    "store fork BAD; store fork BAD; store fork new.db --as-of BAD",
    "store verify --store xBAD; store stats --store xBAD; store reindex --store xBAD",
    "pending list --thread BAD; pending approve 1 --by BAD; pending deny BAD; pending answer 1 BAD",
    "namespace list BAD; namespace token BAD; namespace revoke BAD",
    "check BAD; run BAD; replay BAD; chat BAD; mcp --as BAD; serve --port BAD; init BAD",
]


class Parrot(Brain):
    async def think(self, cycle):
        if cycle.message.text.startswith("fail"):
            raise ValueError(BAD)
        note = await cycle.memory.create("Note", f"{BAD} {cycle.message.id}", meta={BAD: BAD}, rename=True)
        await cycle.memory.update(note.id, f"{note.text} {BAD}")
        await cycle.say(await cycle.ask())


class Model(ScriptedModel):
    def __init__(self, options=None):
        super().__init__(ToolCall(BAD, {BAD: BAD}), lambda request: BAD)


@pytest.fixture(params=["pipe", "terminal"])
def printed(request, monkeypatch, tmp_path, location):
    """Runs a command on the test's store, and returns what it printed once that is known to be harmless."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BRAINS_STORE", location)
    if request.param == "terminal":
        monkeypatch.setattr(Console, "is_terminal", True)
        monkeypatch.setattr(display.out, "_width", 1000)

    def printed(*arguments, **keywords):
        outcome = brains(*arguments, **keywords)
        text = re.sub(OUR_STYLES, "", outcome.out + outcome.err)
        assert text.replace("\n", "").isprintable(), (arguments, text)
        return text

    return printed


@pytest.fixture
def config(tmp_path):
    parrot = {"class": f"{__name__}:Parrot", "instructions": BAD, "tools": ["read"]}
    keys = {
        "models": {"default": {"provider": f"{__name__}:Model"}},
        "limits": {"retries": 0},
        "rom": {BAD: BAD},
        "memories": {"Ops:Shared:Seed": BAD},
        "agents": {"Ops": {"brains": {"Parrot": parrot}}},
        "input": [{"to": "Ops:Parrot", "text": text, "thread": BAD} for text in (BAD, f"fail {BAD}", BAD)],
    }
    (tmp_path / "team.yaml").write_text(json.dumps(keys))
    return tmp_path / "team.yaml"


def each(lines):
    return [command.split() for line in lines for command in line.split("; ")]


def test_what_a_store_holds_prints_as_text(printed, config):
    assert printed("run", config, "--log-level", "info").count(SPELT) >= 5
    printed("rom", "set", BAD, BAD)
    for command in each(SHOW_IT):
        assert SPELT in printed(*command) or "--json" in command, command
        printed(*command, "--json")
    assert SPELT in printed("replay", config, 1, 2, 3, "--assume", "Ops:Shared:Seed", f"Not {BAD}")
    assert "\\u001b[2J" in printed("trace", 1, "--request")
    assert "\\u001b[2J" in printed("store", "export")


def test_what_a_command_is_given_prints_as_text(printed, store, tmp_path):
    store.timeline.append("chat", "Ana", "Hello")
    for command in each(ARE_GIVEN_IT):
        printed(*(word.replace("BAD", BAD.replace("/", "")) for word in command))
    (tmp_path / "bad.yaml").write_text(
        json.dumps({BAD: 1, "agents": {BAD: {"brains": {BAD: {"model": BAD}}}}})
    )
    assert SPELT in printed("check", "bad.yaml")
    (tmp_path / "bad.json").write_text(json.dumps({BAD: BAD}))
    assert "\\x1b" in printed("mem", "import", "bad.json")


def test_a_chat_prints_text(printed, config):
    typed = [BAD, "fail", "/memories", "/pin Note", "/branch", f"/{BAD}", f"/model {BAD}", "/forget Note"]
    assert printed("chat", config, "--name", BAD, stdin="\n".join(typed)).count(SPELT) >= 6


def test_every_command_is_tried():
    tried = [" ".join(["brains", *command, ""]) for command in each(SHOW_IT + ARE_GIVEN_IT)]
    assert [path for path in commands() if not any(line.startswith(f"{path} ") for line in tried)] == []
