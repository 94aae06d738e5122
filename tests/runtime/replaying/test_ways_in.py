"""Replay from the command line, over HTTP and in a user's tests, and of cycles that the first release ran."""

import json

import pytest
import trio

from brains.models import ToolCall
from brains.testing import Clock, Harness, ScriptedModel
from ltm import NotFound
from tests.release.format_1 import team
from tests.support.cli import brains
from tests.support.serving import READ_TOKEN, client_of, served
from tests.support.steelworks import PRICE, answer, quote, replay, texts
from tests.support.swarms import brain_of, swarm_of

Quoter = brain_of(quote)
CONFIG = f"""
memories: {{"{PRICE}": Steel costs 900.}}
agents: {{Ops: {{brains: {{Quoter: {{class: "tests.runtime.replaying.test_ways_in:Quoter"}}}}}}}}
"""


def quoted(location):
    swarm = swarm_of(location, {"Quoter": quote})
    swarm.store.create(PRICE, "Steel costs 900.")
    swarm.send("Ops:Quoter", "A \x1b[2Jquote?")
    trio.run(swarm.run)
    return swarm


def test_the_command_shows_what_changed_and_says_so_in_its_exit_status(location, tmp_path):
    quoted(location).close()
    (config := tmp_path / "team.yaml").write_text(CONFIG)

    def run(*arguments):
        return brains("replay", config, "--store", location, *arguments)

    same, cheap = run(), run("--saw", PRICE, "--assume", PRICE, "Steel costs 90.")
    assert (same.status, same.out) == (0, "Replayed 1 cycle: 0 changed, 1 the same. 0 model requests.\n")
    assert (cheap.status, cheap.out.splitlines()[:6]) == (
        1,
        [
            "Cycle 1, Ops:Quoter: changed",
            "  from user: A \\x1b[2Jquote?",
            "- writes Ops:Quoter:Quote: A ton is 900.",
            "- says: A ton is 900.",
            "+ writes Ops:Quoter:Quote: A ton is 90.",
            "+ says: A ton is 90.",
        ],
    )
    (lacking,) = json.loads(run("1", "--without", PRICE, "--json").out)
    assert (lacking["changed"], lacking["after"]["said"][0]["text"]) == (True, "A ton is unknown.")
    assert "no memory Ops:Buyer:Prise" in run("--assume", "Ops:Buyer:Prise", "90").err
    assert (
        run("--brain", "Ops:Quoter", "--since", "2020-01-01", "--save", tmp_path / "case.jsonl").status == 0
    )
    assert brains("replay", config, tmp_path / "case.jsonl").status == 0
    mistakes = [("--since", "2999-01-01"), ("7",), ("absent.jsonl",), ("--assume", PRICE), ("--brain", "X:Y")]
    assert [run(*arguments).status for arguments in mistakes] == [1, 1, 1, 2, 2]
    brains("mem", "erase", PRICE, "--yes", "--store", location)
    assert (erased := run()).status == 1
    assert "was erased: 1 cycle (1)." in erased.out


def test_over_http_it_needs_the_config_and_a_token_that_may_write(location):
    with quoted(location) as swarm:
        with served(swarm.store, swarm) as url, client_of(url) as api, client_of(url, READ_TOKEN) as reader:
            result = api.post("/cycles/1/replay", json={"assume": {PRICE: "Steel costs 90."}}).json()
            assert (result["changed"], result["after"]["said"][0]["text"]) == (True, "A ton is 90.")
            assert api.post("/cycles/1/replay").json()["changed"] is False
            assert api.post("/cycles/9/replay").status_code == 404
            assert reader.post("/cycles/1/replay").status_code == 403
        with served(swarm.store) as url, client_of(url) as api:
            assert "--serve" in api.post("/cycles/1/replay").json()["error"]


def test_a_harness_runs_a_saved_file_with_no_store_and_no_model(location, tmp_path):
    async def think(cycle):
        await cycle.say(await cycle.ask("Quote it."))

    class Hosted(ScriptedModel):
        pass

    with swarm_of(location, {"Rep": think}, model=Hosted(answer)) as swarm:
        swarm.store.create(PRICE, "Steel costs 900.")
        swarm.send("Ops:Rep", "What does steel cost?")
        trio.run(swarm.run)
        replay(swarm, save=(file := tmp_path / "case.jsonl"))
    with Harness(brain_of(think), address="Ops:Rep") as harness:
        (same,) = harness.replay(file)
    assert (same.changed, texts(same.after.said)) == (False, ["Steel: 900"])
    with Harness(brain_of(think), address="Ops:Rep", model=ScriptedModel(answer)) as harness:
        assert texts(harness.replay(file, assume={PRICE: "Steel costs 90."})[0].after.said) == ["Steel: 90"]
    with Harness() as harness, pytest.raises(NotFound, match="no cycle of Test:Brain"):
        harness.replay(file)


def test_cycles_of_format_1_replay_as_far_as_their_records_allow(tmp_path):
    """Today's desk is laid out otherwise, so its requests are new. All else answers from the record."""
    foreman = ScriptedModel(ToolCall("weather", {"town": "Porto"}), {"answer": True})
    models = {"default": ScriptedModel(), "writer": ScriptedModel(), "foreman": foreman}
    with team.swarm(team.copy_to(tmp_path), models, Clock(), tmp_path) as swarm:
        results = replay(swarm, [1, 4, 7, 10])
    assert [(each.after.ending, each.changed, each.requests) for each in results] == [
        ("done", False, 0),
        ("erased", False, 0),
        ("dead", False, 0),
        ("unfinished", False, 2),
    ]
    assert texts(results[-1].after.said) == ["Asking the writer."]
    assert "Dry in Porto." in foreman.requests[-1].turns[-1].text
