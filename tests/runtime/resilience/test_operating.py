"""The commands that look into a swarm and steer it."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import trio

from brains.models.base import ToolCall
from brains.testing import ScriptedModel
from ltm.execution import pruning
from ltm.ids import MemId
from ltm.memory import tiers
from ltm.memory.versions import Author
from ltm.store import database_of
from tests.support.cli import brains
from tests.support.swarms import said, swarm_of

CLERK = """
import os, pathlib, trio
from brains import Brain

class Clerk(Brain):
    async def think(self, cycle):
        await cycle.say(f"{cycle.message.text} in {cycle.rom['mode']}")
        while cycle.message.text == "stall" and not os.environ.get("HURRY"):
            await trio.sleep(1)
"""


@pytest.fixture
def config(tmp_path, location):
    (tmp_path / "clerk.py").write_text(CLERK)
    agents = {"Ops": {"brains": {"Clerk": {"class": "clerk.py:Clerk", "replicas": 2}}}}
    path = tmp_path / "team.yaml"
    path.write_text(json.dumps({"store": location, "rom": {"mode": "calm"}, "agents": agents}))
    return path


def turns(config):
    found = brains("timeline", "list", "--json", "--store", config).json
    return [block["text"] for block in found if block["recipient"] == "user"]


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_running_swarm_is_steered_from_outside_and_stops_cleanly(config, monkeypatch, stop):
    assert "waits for the next" in brains("send", "ops:clerk", "one", "--store", config).err
    command = [sys.executable, "-m", "runtime", "run", config, "--forever"]
    root = Path(__file__).parents[3]
    with subprocess.Popen(
        command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            wait_for(lambda: turns(config), run)
            assert brains("rom", "set", "mode", "haste", "--scope", "ops", "--store", config).status == 0
            brains("send", "Ops:Clerk2", "stall", "--store", config)
            wait_for(lambda: len(turns(config)) == 2, run)
            status = brains("status", "--json", "--store", config).json
            assert [worker["pid"] for worker in status["workers"]] == [run.pid]
            assert status["brains"][1]["state"] == "running"
            run.send_signal(stop)
            assert "Stopping" in run.stderr.readline()
            run.send_signal(stop)
            out, err = run.communicate()
        finally:
            run.kill()
    assert run.returncode == 0 and "1 message waiting" in out and "Traceback" not in err
    assert "interrupted cycle 2" in brains("status", "--store", config).out
    monkeypatch.setenv("HURRY", "1")
    resumed = subprocess.run(command[:-1], cwd=root, capture_output=True, text=True, check=True)
    assert "resumed" in resumed.stdout and turns(config) == ["one in calm", "stall in haste"]


def test_the_status_of_a_large_swarm_leaves_out_replicas_that_never_worked(config):
    config.write_text(config.read_text().replace('"replicas": 2', '"replicas": 60'))
    assert brains("run", config, "--send", "Ops:Clerk59", "hi").status == 0
    out = brains("status", "--store", config).out
    assert [line.split()[0] for line in out.splitlines() if "Ops:" in line] == ["Ops:Clerk59", "Ops:Clerk1"]
    assert "And 58 more" in out and brains("status", "--all", "--store", config).out.count("Ops:") == 60


def test_an_unknown_address_scope_or_value_is_refused_with_a_hint(config, location):
    for arguments, status, hint in [
        (("send", "Ops:Clerc", "hi"), 2, "Did you mean Ops:Clerk?"),
        (("rom", "set", "a", "b", "--scope", "Opps"), 2, "Ops:Clerk"),
        (("rom", "set", "a", "b", "--scope", "Ops:Clerk1"), 0, ""),
        (("rom", "unset", "a"), 1, "brains rom list"),
        (("dead", "retry"), 2, "--all"),
        (("dead", "drop", 9), 1, "no cycle 9"),
        (("trace", 10**30), 1, "no cycle"),
        (("mem", "why", "A:B:C"), 1, "no memory"),
    ]:
        outcome = brains(*arguments, "--store", config)
        assert (outcome.status, hint in outcome.err) == (status, True), outcome
    assert "YAML" in brains("send", "Ops:Clerk", "hi", "--store", location).err
    listed = brains("rom", "list", "--json", "--store", location).json
    assert listed == [{"scope": "Ops:Clerk1", "name": "a", "value": "b"}]
    brains("rom", "unset", "a", "--scope", "ops:clerk1", "--store", location)
    assert brains("rom", "list", "--json", "--store", location).json == []


async def noted(location):
    """Cycle 1 writes a memory, cycle 2 recalls it and fails, and cycle 3 has the same prompt parts."""
    remember = ToolCall("remember", {"name": "Roof", "text": "The roof leaks."})
    model = ScriptedModel(remember, "Noted.", ValueError("no good"), "Yes.", "Later.")
    swarm = swarm_of(location, {"A": {}}, model=model, rom={"rule": "Be brief."})
    for text in ("Note \x1b[2Jthis", "The roof leaks?", "The roof leaks!"):
        swarm.send("Ops:A", text)
    return swarm, await swarm.run()


async def test_status_trace_and_why_tell_what_happened(location):
    _, summary = await noted(location)
    status = brains("status", "--json", "--store", location).json
    [brain] = status["brains"]
    assert (brain["cycles"], brain["input_tokens"], status["dead"]) == (3, summary.input_tokens, 1)
    shown = brains("trace", 1, "--store", location).out
    assert all(text in shown for text in ("rom, about", "Be brief.", "calls remember", "Ops:A:Roof:1"))
    assert "\x1b" not in shown
    why = brains("mem", "why", "Ops:A:Roof", "--json", "--store", location).json
    assert (why["cycle"]["id"], why["source"]["id"]) == (1, 1)
    assert [cycle["id"] for cycle in why["seen_by"]] == [2, 3]


def test_why_finds_the_turn_that_the_compactor_read(store, location):
    turn = store.timeline.append("chat", "Ana", "I moved to Porto.")
    by, id = Author("Ops:A", None, turn.id), MemId.parse("Ops:A:Home")
    database_of(store).write(lambda tx: tiers.mention(tx, id, "Ana lives in Porto.", by, tiers.FADE_AFTER))
    shown = brains("mem", "why", id, "--store", location).out
    assert "Ops:A's compactor" in shown and "I moved to Porto." in shown


@pytest.mark.parametrize(("action", "again"), [(["drop"], []), (["retry", "--fresh"], ["Later."])])
async def test_a_dead_letter_can_be_dropped_or_begun_afresh(location, action, again):
    swarm, _ = await noted(location)
    assert brains("dead", *action, 2, "--store", location).status == 0
    assert brains("dead", *action, 2, "--store", location).status == 1
    assert said(await swarm.run()) == again
    with swarm:
        swarm.store.erase("Ops:A:Roof")
    assert brains("dead", "list", "--json", "--store", location).json == []


async def test_pruning_keeps_turns_versions_origins_and_dead_letters(location, monkeypatch):
    def kept():
        why = brains("mem", "why", "Ops:A:Roof", "--json", "--store", location).json
        return why, turns(location), brains("trace", 2, "--json", "--store", location).json

    monkeypatch.setattr(pruning, "BATCH", 1)
    swarm, _ = await noted(location)
    before, prune = kept(), ("store", "prune", "--json", "--store", location, "--before")
    assert brains(*prune, "1 hour ago").json == {"cycles": 0, "blocks": 0, "parts": 0}
    assert brains(*prune, "now").json["cycles"] == 2
    assert kept() == before and "pruned" in brains("trace", 1, "--store", location).err
    brains("dead", "retry", 2, "--store", location)
    assert said(await swarm.run()) == ["Later."]
    assert brains(*prune, "now").json["parts"] > 0
    with swarm:
        assert database_of(swarm.store).read(lambda tx: tx.value("SELECT count(*) FROM parts")) == 0
        swarm.store.erase("Ops:A:Roof")
        assert swarm.store.verify() == [] and turns(location) == ["Noted.", "Yes.", "Later."]


async def test_pruning_beside_a_run_never_frees_the_newest_blocks_id(location):
    async def think(cycle):
        await cycle.scratch.set("last", await cycle.ask())

    def prune():
        return pruning.prune(db, db.read(lambda tx: tx.now) + 1)

    with swarm_of(location, {"A": think}, model=ScriptedModel(lambda request: "ok")) as swarm:
        db = database_of(swarm.store)
        for number in range(20):
            swarm.send("Ops:A", str(number))

        async def keep_pruning():
            while True:
                await trio.to_thread.run_sync(prune)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(keep_pruning)
            assert (await swarm.run()).ok
            nursery.cancel_scope.cancel()
        prune()
        assert swarm.send("Ops:A", "next").id == 20 + 20 * 4 + 1
