"""Valid time through commands, HTTP, a model's tools and the compactor."""

from brains.models import ToolCall
from brains.testing import ScriptedModel
from ltm import LTM
from tests.support.cli import brains
from tests.support.literal_model import LiteralModel
from tests.support.serving import client_of, served
from tests.support.swarms import said, swarm_of

HOME = "Ops:A:Home"


def test_commands_write_and_read_periods_and_an_export_keeps_them(store, location, tmp_path):
    def mem(*words):
        return brains("mem", *words, "--store", location)

    mem("add", HOME, "Oslo", "--valid-from", "2020-01-01")
    mem("edit", HOME, "Porto", "--correction")
    assert "earlier time" in mem("edit", HOME, "Leeds", "--valid-from", "2010-01-01").err
    assert "until 2020-01-01" in mem("show", HOME, "--valid-at", "2015-01-01").out
    assert [m["text"] for m in mem("list", "--valid-at", "2021-01-01", "--json").json] == ["Porto"]
    assert "Leeds" in mem("search", "Leeds", "--mode", "keyword", "--valid-at", "2015-01-01").out
    assert "never true" in mem("history", HOME).out
    assert "whole date" in mem("list", "--valid-at", "2015").err
    file, copy = str(tmp_path / "all.jsonl"), str(tmp_path / "copy.db")
    brains("store", "export", file, "--store", location)
    brains("store", "import", file, "--store", copy, "--no-embed")
    with LTM(copy) as other:
        assert other.history(HOME) == store.history(HOME)


def test_http_writes_and_reads_periods(store):
    with served(store) as url, client_of(url) as api:
        api.post("/memories", json={"id": HOME, "text": "Leeds", "valid_from": "2010-01-01"})
        api.put(f"/memories/{HOME}", json={"text": "Porto", "valid_from": "2020-01-01T00:00Z"})
        then = {"valid_at": "2015-01-01"}
        assert api.get(f"/memories/{HOME}", params=then).json()["valid_until"].startswith("2020-01-01")
        assert api.get("/memories", params=then).json()["items"][0]["text"] == "Leeds"
        assert (
            api.get("/search", params=then | {"query": "home"}).json()["hits"][0]["item"]["text"] == "Leeds"
        )
        assert api.put(f"/memories/{HOME}", json={"valid_from": 2015}).status_code in (400, 422)


async def test_a_model_reaches_the_past(location):
    model = ScriptedModel(
        ToolCall("search", {"query": "lives", "valid_at": "2015-01-01"}),
        ToolCall("search", {"query": "lives", "all_versions": True}),
        ToolCall("search", {"query": "lives", "as_of": "2015-01-01"}),
        ToolCall("search", {"query": "lives", "valid_at": "last year"}),
        ToolCall("search_timeline", {"query": "walk", "since": "2021-03-02", "until": "2021-03-02"}),
        "done",
    )
    with swarm_of(location, {"A": {"tools": ["search", "search_timeline"]}}, model=model) as swarm:
        swarm.store.create(HOME, "Lives in Leeds.", valid_from="2010-01-01T00:00Z")
        swarm.store.update(HOME, "Lives in Porto.", valid_from="2020-01-01T00:00Z")
        for day in "123":
            swarm.store.timeline.append("old", "Ana", f"A walk {day}.", at=f"2021-03-0{day}T12:00Z")
        swarm.send("Ops:A", "go")
        said(await swarm.run())
    then, old, held, bad, turns = (turn.text for turn in model.requests[-1].turns if turn.role == "tool")
    assert ("true from 2010-01-01 until 2020-01-01" in then, "Porto" in then) == (True, False)
    assert ("Leeds" in old, "Porto" in old, held) == (True, True, "Nothing found.")
    assert "YYYY-MM-DD" in bad
    assert [f"walk {day}" in turns for day in "123"] == [False, True, False]


async def test_an_old_log_adds_to_the_past_and_leaves_the_present(location):
    keys = {"compactor": "people", "learn_from": ["old"]}
    with swarm_of(location, {"A": keys}, model=LiteralModel()) as swarm:
        swarm.send("Ops:A", "Al lives in Porto.")
        await swarm.run()
        swarm.store.timeline.append("old", "Al", "Al lives in Faro.", at="2021-02-01")
        await swarm.run()
        assert [m.text for m in swarm.store.list()] == ["Al lives in Porto."]
        assert [m.text for m in swarm.store.list(valid_at="2022-01-01")] == ["Al lives in Faro."]


async def test_a_cycle_writes_and_reads_periods(location):
    async def think(cycle):
        await cycle.memory.create("Home", "Oslo", valid_from="2020-01-01")
        await cycle.memory.update("Home", "Porto", correction=True)
        await cycle.memory.mention("Home", "Leeds", said_at="2010-01-01")
        for day in ("2015-01-01", "2021-01-01"):
            await cycle.say((await cycle.memory.get("Home", valid_at=day)).text)

    with swarm_of(location, {"A": think}) as swarm:
        swarm.send("Ops:A", "go")
        assert said(await swarm.run()) == ["Leeds", "Porto"]
