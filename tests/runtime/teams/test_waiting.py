"""Approvals, questions and sleep: a cycle waits as rows, and goes on exactly once."""

import time
from datetime import timedelta

import pytest
import trio

from brains import NoReply, ToolError, tool
from brains.models import ToolCall
from brains.testing import Harness, ScriptedModel
from ltm import Conflict, InvalidInput, NotFound
from ltm.execution import cycles, pending
from ltm.store import database_of
from runtime import ConfigError
from runtime.reports.trace import trace
from tests.support.resuming import cut_off
from tests.support.swarms import brain_of, said, swarm_of


@pytest.fixture
def paid():
    return []


@pytest.fixture
def refund(paid):
    @tool(approve=True)
    def refund(order: int) -> str:
        """Refund an order."""
        paid.append(order)
        return f"Refunded {order}."

    return refund


def refunding(request):
    last = request.turns[-1]
    return last.text if last.role == "tool" else ToolCall("refund", {"order": int(last.text.split()[-1])})


@pytest.fixture
def shop(location, refund):
    tools = {"refund": {"python": refund}}
    with swarm_of(location, {"A": {}}, model=ScriptedModel(refunding), tools=tools) as swarm:
        yield swarm


async def test_a_call_runs_once_it_is_approved_and_only_then(shop, paid):
    shop.send("Ops:A", "Refund 7", thread="t1")
    summary = await shop.run()
    [item] = summary.pending
    assert summary.ok and (summary.parked, summary.cycles, paid) == (1, 0, [])
    assert (item.kind, item.brain, item.thread) == ("approval", "Ops:A", "t1")
    assert (item.tool, item.arguments, item.text) == ("refund", {"order": 7}, 'refund {"order": 7}')
    assert (await shop.run()).pending == shop.pending() == [item]
    shop.approve(item.id, by="Ana")
    shop.approve(item.id, by="Ben")
    with pytest.raises(Conflict, match="already approved by Ana"):
        shop.deny(item.id, "No.")
    assert said(await shop.run()) == ["> Refunded 7."] and paid == [7] and shop.pending() == []
    steps = database_of(shop.store).read(lambda tx: trace(tx, 1)).steps
    assert any(step.block.text.startswith("approved by Ana at 20") for step in steps)


async def test_the_model_is_told_that_a_tool_needs_approval(location, refund):
    model = ScriptedModel("Fine.")
    swarm = swarm_of(
        location, {"A": {"tools": ["refund"]}}, model=model, tools={"refund": {"python": refund}}
    )
    swarm.send("Ops:A", "go")
    await swarm.run()
    assert model.requests[0].tools[0].description.startswith("Refund an order. A person approves or denies")


async def test_a_denial_is_the_calls_result(shop, paid):
    shop.send("Ops:A", "Refund 7")
    [item] = (await shop.run()).pending
    with pytest.raises(InvalidInput, match="takes no answer"):
        shop.answer(item.id, "Yes")
    with pytest.raises(NotFound, match="brains pending list"):
        shop.approve(99)
    shop.deny(item.id, "Too old.")
    [answer] = said(await shop.run())
    assert "denied" in answer and "Too old." in answer and paid == []


async def test_nobody_is_asked_to_approve_arguments_that_the_tool_would_refuse(location, refund):
    model = ScriptedModel(ToolCall("refund", {"order": "mine"}), refunding)
    swarm = swarm_of(location, {"A": {}}, model=model, tools={"refund": {"python": refund}})
    swarm.send("Ops:A", "go")
    assert "Wrong arguments" in said(await swarm.run())[0]


async def test_a_parked_cycle_holds_up_its_own_thread_and_no_other(shop, paid):
    for text, thread in (("Refund 1", "t1"), ("Refund 2", "t1"), ("Refund 3", "t2")):
        shop.send("Ops:A", text, thread=thread)
    summary = await shop.run()
    assert [item.arguments["order"] for item in summary.pending] == [1, 3] and summary.waiting == 1
    shop.approve(summary.pending[0].id)
    assert [item.arguments["order"] for item in (await shop.run()).pending] == [3, 2] and paid == [1]


async def test_a_running_swarm_acts_on_a_decision(shop, paid):
    shop.send("Ops:A", "Refund 7")
    async with trio.open_nursery() as nursery:
        nursery.start_soon(lambda: shop.run(forever=True))
        while database_of(shop.store).read(lambda tx: tx.value("SELECT state FROM cycles")) != "parked":
            await trio.sleep(0.02)
        shop.approve(shop.pending()[0].id)
        while not paid:
            await trio.sleep(0.02)
        shop.stop()
    assert paid == [7]


async def test_an_approved_call_that_was_cut_off_does_not_run_again(location):
    reached, runs = trio.Event(), []

    @tool(approve=True, idempotent=True)
    async def refund(cycle, order: int) -> str:
        """Refund an order."""
        runs.append(order)
        reached.set()
        await trio.sleep_forever()

    swarm = swarm_of(
        location, {"A": {}}, model=ScriptedModel(refunding), tools={"refund": {"python": refund}}
    )
    swarm.send("Ops:A", "Refund 7")
    swarm.approve((await swarm.run()).pending[0].id)
    await cut_off(swarm, reached)
    assert "interrupted" in said(await swarm.run())[0] and runs == [7]


async def test_a_call_that_waits_for_approval_still_needs_it_under_a_config_that_has_none(location):
    def refund(order: int) -> str:
        """Refund an order."""
        raise AssertionError

    def swarm(approve):
        tools = {"refund": {"python": refund, "approve": approve}}
        return swarm_of(location, {"A": {}}, model=ScriptedModel(refunding), tools=tools)

    swarm(True).send("Ops:A", "Refund 7")
    swarm(False).deny((await swarm(True).run()).pending[0].id)
    assert "denied" in said(await swarm(False).run())[0]


@pytest.mark.parametrize("approve", [["write_file"], "write_file"])
async def test_approval_can_name_some_of_an_entrys_tools(location, tmp_path, approve):
    def swarm(approve):
        tools = {"notes": {"files": str(tmp_path / "notes"), "write": True, "approve": approve}}
        return swarm_of(location, {"A": {}}, model=model, tools=tools)

    model = ScriptedModel([ToolCall("list_files"), ToolCall("write_file", {"path": "a.txt", "text": "A."})])
    swarm(approve).send("Ops:A", "go")
    assert [item.tool for item in (await swarm(approve).run()).pending] == ["write_file"]
    with pytest.raises(ConfigError, match="list_files, read_file, write_file"):
        swarm(["write"])


async def test_a_tool_that_code_calls_is_not_repeated_by_a_retry(location):
    runs, attempts = [], []

    def pay(tool: str, when: timedelta) -> dict:
        """Pay."""
        runs.append((tool, when))
        return {"paid": tool}

    @tool(idempotent=True)
    def flaky() -> str:
        """Fail at first."""
        return str(1 / (len(attempts) - 1))

    async def think(cycle):
        attempts.append(1)
        with pytest.raises(NotFound, match="has no tool 'pray'"):
            await cycle.call("pray")
        with pytest.raises(ToolError, match="Wrong arguments"):
            await cycle.call("pay")
        result = await cycle.call("pay", tool="card", when=timedelta(days=1))
        await cycle.say(f"{result} {await cycle.call(flaky)}")

    swarm = swarm_of(location, {"A": think}, tools={"pay": {"python": pay}}, limits={"backoff": 0})
    swarm.send("Ops:A", "go")
    assert said(await swarm.run()) == ['{"paid":"card"} 1.0'] and runs == [("card", timedelta(days=1))]


async def test_a_sleep_outlasts_runs_and_ends_by_the_stores_clock(location, clock):
    async def think(cycle):
        await cycle.say("Good night.")
        await cycle.sleep(timedelta(hours=8))
        await cycle.say("Good morning.")

    swarm = swarm_of(location, {"A": think}, clock=clock)
    swarm.send("Ops:A", "go")
    assert said(await swarm.run()) == ["Good night."]
    clock.advance(hours=7)
    assert (await swarm.run()).parked == 1
    clock.advance(hours=2)
    assert said(await swarm.run()) == ["Good morning."]


async def test_a_running_swarm_wakes_a_sleeper(location):
    async def think(cycle):
        await cycle.sleep(0.2)
        await cycle.say("Up.")
        swarm.stop()

    swarm = swarm_of(location, {"A": think})
    swarm.send("Ops:A", "go")
    assert said(await swarm.run(forever=True)) == ["Up."]


async def test_a_cycle_is_parked_only_once_all_its_tasks_wait(location):
    async def think(cycle):
        async def ask(question):
            answers.append(await cycle.ask_person(question))

        answers = []
        async with trio.open_nursery() as nursery:
            nursery.start_soon(ask, "Colour?")
            nursery.start_soon(ask, "Size?")
            await trio.sleep(0.3)
            await cycle.say("Worked.")
        await cycle.say(" ".join(answers))

    swarm = swarm_of(location, {"A": think})
    swarm.send("Ops:A", "go")
    assert said(await swarm.run()) == ["Worked."]
    colour, size = swarm.pending()
    swarm.answer(size.id, "Large")
    assert (await swarm.run()).pending == [colour]
    swarm.answer(colour.id, "Red")
    assert said(await swarm.run()) == ["Large Red"]


async def test_a_task_under_a_time_out_keeps_its_cycle_from_being_parked(location):
    async def think(cycle):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(cycle.ask_person, "Well?")
            with trio.move_on_after(0.4):
                await trio.Event().wait()
            await cycle.say("Escalated.")

    swarm = swarm_of(location, {"A": think})
    swarm.send("Ops:A", "go")
    assert said(await swarm.run()) == ["Escalated."] and len(swarm.pending()) == 1


async def test_a_set_among_a_calls_arguments_is_the_same_in_any_order(location):
    orders = [{0, 8}, {8, 0}]

    @tool(approve=True)
    def mail(to: set[int]) -> str:
        """Send mail."""
        return str(sorted(to))

    async def think(cycle):
        await cycle.say(await cycle.call(mail, to=orders.pop()))

    swarm = swarm_of(location, {"A": think})
    swarm.send("Ops:A", "go")
    swarm.approve((await swarm.run()).pending[0].id)
    assert said(await swarm.run()) == ["[0, 8]"]


@pytest.mark.parametrize("commit_takes", [0, 0.15])
async def test_a_question_that_its_cycle_stops_waiting_for_is_withdrawn(location, monkeypatch, commit_takes):
    """With a slow commit, the time is up before the wait has begun."""
    ask = pending.ask
    monkeypatch.setattr(pending, "ask", lambda *a, **k: time.sleep(commit_takes) or ask(*a, **k))

    async def think(cycle):
        with trio.move_on_after(0.1):
            await cycle.ask_person("Quick?")
        await cycle.ask_person("Slow?")

    swarm = swarm_of(location, {"A": think})
    swarm.send("Ops:A", "go")
    assert [item.text for item in (await swarm.run()).pending] == ["Slow?"]
    with pytest.raises(Conflict, match="withdrawn"):
        swarm.answer(1, "Yes")


async def test_a_parked_cycle_goes_on_after_its_replica_has_left_the_config(location):
    async def think(cycle):
        await cycle.say(await cycle.ask_person("Well?"))

    swarm = swarm_of(location, {"A": {"class": brain_of(think), "replicas": 3}})
    swarm.send("Ops:A3", "go")
    swarm.answer((await swarm.run()).pending[0].id, "Yes.")
    assert said(await swarm_of(location, {"A": {"class": brain_of(think), "replicas": 1}}).run()) == ["Yes."]


async def test_a_dead_letter_frees_its_thread_and_its_question_is_no_longer_pending(location):
    async def think(cycle):
        await cycle.say(await cycle.ask_person("Well?") if cycle.message.text == "ask" else "Next.")

    with swarm_of(location, {"A": think}) as swarm:
        swarm.send("Ops:A", "ask", thread="t")
        swarm.send("Ops:A", "next", thread="t")
        [item] = (await swarm.run()).pending
        database_of(swarm.store).write(lambda tx: cycles.abort(tx, [item.cycle], "it was stopped"))
        assert said(await swarm.run()) == ["Next."] and swarm.pending() == []
        with pytest.raises(Conflict, match="has ended"):
            swarm.answer(item.id, "Late.")


def test_the_harness_decides_and_moves_past_a_sleep(refund, paid):
    async def think(cycle):
        await cycle.say(await cycle.call(refund, order=int(await cycle.ask_person("Which?"))))
        with pytest.raises(ToolError, match="denied"):
            await cycle.call(refund, order=8)
        with pytest.raises(NoReply, match="in time"):
            await cycle.ask_person("Happy?", timeout=60)
        await cycle.sleep(3600)
        await cycle.say("Over.")

    with Harness(brain_of(think)) as harness:
        began = harness.clock.now
        result = harness.answer(harness.run("go").pending[0].id, "7")
        result = harness.approve(result.pending[0].id)
        assert result.parked and result.said[0].text == "Refunded 7."
        assert harness.deny(result.pending[0].id, "No.").pending[0].text == "Happy?"
        assert harness.wake().parked and harness.pending() == []
        assert harness.wake().said[0].text == "Over." and paid == [7]
        assert round((harness.clock.now - began).total_seconds()) == 3660
