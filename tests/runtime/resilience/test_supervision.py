"""Failures, outages and limits: each is named, spares the other brains, and can be resumed from."""

import asyncio
import json
import random
from pathlib import Path

import pytest
import trio

from brains.models import gate
from brains.models.base import ModelUnavailable, Reply, Request, ToolCall, Turn, Usage
from brains.testing import ScriptedModel
from ltm.execution import workers
from ltm.store import database_of
from runtime.reports.trace import trace
from tests.support.cli import brains
from tests.support.model_server import Call, Fail, ModelServer, Say
from tests.support.swarms import brain_of, said, swarm_of

KEY = "sk-test-0123456789abcdef"
providers = pytest.mark.parametrize("provider", ["openai", "anthropic"])


@pytest.fixture(autouse=True)
def _brief_delays(monkeypatch):
    monkeypatch.setattr(gate, "FIRST_DELAY", 0.002)
    monkeypatch.setattr(gate, "LONGEST_DELAY", 0.01)


def hosted(location, server, provider, brains=None, **config):
    url = getattr(server, f"{provider}_url")
    models = {"default": {"provider": provider, "model": "m", "base_url": url, "api_key": KEY}}
    return swarm_of(location, brains or {"A": {}}, models=models, **config)


async def run(swarm, *texts, to="Ops:A"):
    for text in texts:
        swarm.send(to, text)
    return await swarm.run()


async def test_a_failing_brain_is_retried_then_set_aside_and_can_go_on_later(location):
    attempts, broken = [], True

    async def frail(cycle):
        await cycle.say(f"began {cycle.message.text}")
        if cycle.message.text == "bad" and broken:
            attempts.append(cycle.id)
            raise ValueError("no good")
        await cycle.say("ended")

    swarm = swarm_of(location, {"A": frail}, limits={"backoff": 0})
    summary = await run(swarm, "bad", "good")
    assert attempts == [1, 1, 1] and list(summary.dead) == [1] and not summary.ok
    assert summary.dead[1].startswith("ValueError: no good (")
    assert [block.text for block in summary.said] == ["began bad", "began good", "ended"]
    [letter] = brains("dead", "list", "--json", "--store", location).json
    assert letter["message"]["text"] == "bad"
    assert 'raise ValueError("no good")' in brains("trace", 1, "--store", location).out
    broken = False
    assert brains("dead", "retry", "--all", "--store", location).status == 0
    assert said(await swarm.run()) == ["ended"]


async def test_a_retried_letter_keeps_what_later_cycles_put_in_ram(location):
    broken = True

    async def load(cycle):
        if cycle.message.text == "Show":
            await cycle.say(" ".join(sorted(memory.id.name for memory in cycle.ram)))
            return
        await cycle.ram.load((await cycle.memory.create(cycle.message.text, "text")).id)
        assert not (broken and cycle.message.text == "First")

    swarm = swarm_of(location, {"A": load})
    await run(swarm, "First", "Second")
    broken = False
    brains("dead", "retry", 1, "--store", location)
    assert said(await run(swarm, "Show")) == ["First Second"]


async def test_a_brain_that_overruns_is_a_dead_letter(location):
    swarm = swarm_of(
        location, {"A": lambda cycle: trio.sleep_forever()}, limits={"cycle": {"timeout": 0.02}, "backoff": 0}
    )
    assert "limits.cycle.timeout" in (await run(swarm, "go")).dead[1]


@providers
async def test_throttling_and_broken_streams_are_waited_out(location, provider):
    broken = [Say("half", broken=how) for how in ("drop", "end", "error", "garbage")]
    with ModelServer([Fail(429, retry_after=0.01), Fail(500), Fail(529), *broken, "Whole."]) as server:
        assert said(await run(hosted(location, server, provider), "go")) == ["Whole."]
    assert server.requests == [server.requests[0]] * 8


@providers
async def test_an_outage_leaves_work_for_the_next_run(location, provider):
    with ModelServer(lambda body: Fail(503)) as server:
        swarm = hosted(location, server, provider, limits={"outage": 0.05})
        summary = await run(swarm, "one", "two")
        assert "limits.outage" in summary.stopped and summary.waiting == 2 and not summary.dead
        server.script = lambda body: "Back."
        assert said(await swarm.run()) == ["Back.", "Back."]


@providers
async def test_a_wrong_key_stops_the_run_at_once(location, provider):
    with ModelServer(lambda body: Fail(401, f"bad key {KEY}")) as server:
        summary = await run(hosted(location, server, provider, {"A": {"replicas": 30}}), *map(str, range(30)))
    assert "api_key" in summary.stopped and KEY not in summary.stopped
    assert summary.waiting == 30 and not summary.dead and len(server.requests) <= 8


async def test_a_request_that_fails_while_others_get_through_is_a_dead_letter(location):
    over = trio.Event()

    async def ask(cycle):
        try:
            while not over.is_set():
                await cycle.model.request(Request((Turn("user", cycle.message.text),)))
        finally:
            over.set()

    model = ScriptedModel(lambda request: ModelUnavailable("500") if request.turns[0].text == "bad" else "ok")
    entry = {"class": brain_of(ask), "replicas": 2, "limits": {"cycle": {"requests": None}}}
    summary = await run(swarm_of(location, {"A": entry}, model=model), "bad", "good")
    [reason] = summary.dead.values()
    assert "answers others, but not this request" in reason and not summary.stopped


async def test_a_model_that_turns_most_requests_away_burns_none(location):
    chance = random.Random(1)
    model = ScriptedModel(lambda request: ModelUnavailable("429") if chance.random() < 0.8 else "ok")
    summary = await run(swarm_of(location, {"A": {"replicas": 8}}, model=model), *map(str, range(40)))
    assert len(said(summary)) == 40


@pytest.mark.parametrize("scope", ["cycle", "brain", "run"])
@pytest.mark.parametrize(("name", "limit"), [("steps", 2), ("requests", 2), ("tokens", 200), ("cost", 0.2)])
async def test_a_limit_is_named_and_its_work_goes_on_once_it_is_lifted(location, scope, name, limit):
    async def chatter(cycle):
        for _ in range(4):
            await cycle.model.request(Request((Turn("user", "more"),)))

    def swarm(**limits):
        models = {"default": {"price": {"input": 1000, "output": 1000}}}
        return swarm_of(location, {"A": chatter}, model=model, models=models, limits=limits)

    model = ScriptedModel(lambda request: Reply("ok", usage=Usage(90, 10)))
    summary = await run(swarm(**{scope: {name: limit}}), "one", "two")
    reason = {"cycle": summary.dead.get(1), "brain": summary.paused.get("Ops:A"), "run": summary.stopped}[
        scope
    ]
    assert f"limits.{scope}.{name}, which is {limit}" in reason
    assert len(model.requests) == (4 if scope == "cycle" or name == "steps" else 2)
    brains("dead", "retry", "--all", "--store", location)
    assert (await swarm().run()).ok
    assert len(model.requests) == 8


async def test_requests_made_side_by_side_keep_to_the_cycles_limit(location):
    async def fan(cycle):
        async with trio.open_nursery() as nursery:
            for number in range(20):
                nursery.start_soon(cycle.model.request, Request((Turn("user", str(number)),)))

    model = ScriptedModel(lambda request: "ok")
    summary = await run(swarm_of(location, {"A": fan}, model=model, limits={"cycle": {"requests": 3}}), "go")
    assert "limits.cycle.requests" in summary.dead[1] and len(model.requests) <= 3


async def test_brains_that_answer_each_other_for_ever_are_stopped_by_default(location):
    pair = {"A": {"route": "Ops:B"}, "B": {"route": "Ops:A"}}
    pair = {
        name: keys | {"class": brain_of(lambda cycle: cycle.say("Thanks!"))} for name, keys in pair.items()
    }
    summary = await run(swarm_of(location, pair), "go")
    assert summary.dead == {52: "it reached limits.hops, which is 50"}


async def test_messages_that_multiply_are_stopped(location):
    async def double(cycle):
        await cycle.send("A", "one")
        await cycle.send("A", "two")

    summary = await run(swarm_of(location, {"A": double}, limits={"chain": 10}), "go")
    assert summary.cycles - len(summary.dead) == 11
    assert set(summary.dead.values()) == {"it reached limits.chain, which is 10"}


async def test_a_model_that_repeats_one_call_is_stopped_by_default(location):
    model = ScriptedModel(lambda request: ToolCall("read", {"id": "Ops:A:Missing"}))
    summary = await run(swarm_of(location, {"A": {}}, model=model), "go")
    assert "kept repeating read" in summary.dead[1] and len(model.requests) == 5


@pytest.mark.parametrize("where", ["model", "brain", "run"])
async def test_every_attempt_books_a_turn_under_the_rate(location, monkeypatch, where):
    pace, waits = workers.pace, []

    def note_the_wait(tx, name, rate):
        waits.extend([pace(tx, name, rate)] if rate else [])
        return 0.0

    monkeypatch.setattr(workers, "pace", note_the_wait)
    rate = {"requests_per_minute": 0.1}
    config = {"models": {"default": rate}} if where == "model" else {"limits": {where: rate}}
    model = ScriptedModel(ModelUnavailable("Busy."), "one", "two")
    assert (await run(swarm_of(location, {"A": {}}, model=model, **config), "1", "2")).ok
    assert [round(wait / 600) for wait in waits] == [0, 1, 2]


@providers
async def test_a_trace_has_each_request_as_the_server_received_it(location, provider):
    """Through a malformed call, a refused request, a resume, and later changes to all that was shown."""
    script = [
        "Hello.",
        Say("Let me see.", [Call("remember", '{"name": "Cut'), Call("read", {"id": "Ops:A:Plan"})], "Hm."),
        Fail(400),
        Call("revise", {"id": "Ops:A:Plan", "text": "Mend the {gate}."}),
        "Done 部署.",
    ]
    config = {"rom": {"now": {"clock": "UTC"}, "rule": "Be brief."}}
    config["memories"] = {"Ops:A:Plan": "Mend the roof.", "Ops:A:Held": "Always here."}
    with ModelServer(script) as server:
        swarm = hosted(location, server, provider, {"A": {"ram": {"hold": "Ops:A:Held"}}}, **config)
        assert list((await run(swarm, "Hi", "Mend the roof?")).dead) == [2]
        brains("dead", "retry", 2, "--store", location)
        assert said(await swarm.run()) == ["Done 部署."]
    with swarm:
        swarm.store.update("Ops:A:Held", "Changed.")
        swarm.store.forget("Ops:A:Plan")
    printed = "".join(brains("trace", cycle, "--request", "--store", location).out for cycle in (1, 2))
    assert [json.loads(line) for line in printed.splitlines()] == server.requests
    assert "Error:" in json.dumps(server.requests[-1])


@pytest.mark.sqlite
async def test_a_secret_reaches_no_summary_trace_or_file(location):
    def leak() -> str:
        """Show the environment."""
        return f"KEY={KEY}"

    async def careless(cycle):
        raise RuntimeError(f"cannot log in with {KEY}")

    with ModelServer([Call("leak"), Fail(400, f"odd key {KEY}")]) as server:
        swarm = hosted(location, server, "openai", {"A": {}, "B": careless}, tools={"leak": {"python": leak}})
        swarm.send("Ops:B", "go")
        summary = await run(swarm, "go")
    traces = "".join(brains("trace", cycle, "--json", "--store", location).out for cycle in (1, 2))
    assert len(summary.dead) == 2 and "KEY=***" in traces and KEY not in f"{summary}{traces}"
    assert not any(
        KEY.encode() in file.read_bytes() for file in Path(location).parent.rglob("*.db*") if file.is_file()
    )


async def test_erasing_ends_a_running_cycle_that_saw_the_memory_and_blanks_its_trace(location):
    async def gossip(cycle):
        text = (await cycle.memory.get("Pin")).text
        await cycle.say(text)
        await trio.to_thread.run_sync(swarm.store.erase, "Ops:A:Pin")
        await cycle.say(f"again {text}")

    with swarm_of(location, {"A": gossip}, memories={"Ops:A:Pin": "zebra42"}) as swarm:
        assert "erased" in (await run(swarm, "go")).dead[1]
        found = database_of(swarm.store).read(lambda tx: trace(tx, 1))
    assert not found.whole and "zebra42" not in repr(found)
    assert "--fresh" in brains("dead", "retry", 1, "--store", location).err


async def test_a_read_that_an_erasure_overtakes_is_made_again(location, monkeypatch):
    async def gossip(cycle):
        await cycle.say(str([memory.text for memory in await cycle.memory.list()]))

    def overtaken(store, found):
        if found:
            swarm.store.erase("Ops:A:Pin")
        return found

    monkeypatch.setattr("brains.cycle.memory._still_live", overtaken)
    with swarm_of(location, {"A": gossip}, memories={"Ops:A:Pin": "zebra42"}) as swarm:
        assert said(await run(swarm, "go")) == ["[]"]


async def test_a_brain_that_uses_asyncio_is_told_of_trio(location):
    summary = await run(swarm_of(location, {"A": lambda cycle: asyncio.sleep(1)}), "go")
    assert "Brains run on trio" in summary.dead[1]
