"""Conversations in order, chains that remember where they began, and `delegate`."""

import time

import pytest
import trio

from brains import NoReply, tool
from brains.models import ToolCall
from brains.testing import ScriptedModel
from tests.support.cli import brains
from tests.support.swarms import brain_of, said, swarm_of


def team(**lines):
    """A model that answers as whichever brain asks it."""

    def answer(request):
        name = request.turns[0].text.split("You are Ops:")[1].split(",")[0].rstrip("0123456789")
        return lines[name](request)

    return ScriptedModel(answer)


def asking(*brains):
    def answer(request):
        results = [turn.text for turn in request.turns if turn.role == "tool"]
        text = request.turns[-1].text.rpartition("> ")[2]
        return " | ".join(results) or [ToolCall("delegate", {"to": to, "text": text}) for to in brains]

    return answer


def prompt(request):
    return "\n".join(turn.text for turn in request.turns[1:])


def texts(swarm, thread):
    return [block.text for block in swarm.store.timeline.list(thread)]


async def test_a_named_thread_is_handled_in_order_and_other_messages_side_by_side(location):
    running, most = [], {}

    async def think(cycle):
        running.append(thread := cycle.message.thread)
        most[thread] = max(most.get(thread, 0), running.count(thread))
        await cycle.scratch.set("busy", True)
        await trio.sleep(0.1 if cycle.message.text == "0" else 0.02)
        await cycle.say(cycle.message.text)
        running.remove(thread)

    with swarm_of(location, {"A": {"class": brain_of(think), "replicas": 8}}) as swarm:
        for number in range(4):
            for thread in ("t1", "t2", None):
                swarm.send("Ops:A", str(number), thread=thread)
        assert (await swarm.run()).ok
        assert texts(swarm, "t1") == texts(swarm, "t2") == list("01230123")
    assert (most["t1"], most["t2"]) == (1, 1) and most["Ops:A~user"] > 1


async def test_a_window_has_earlier_messages_with_their_answers_and_no_later_one(location):
    model = ScriptedModel("First.", "Second.", "Third.")
    swarm = swarm_of(location, {"A": {"replicas": 3}}, model=model)
    for text in ("one", "two", "three"):
        swarm.send("Ops:A", text, thread="t")
    await swarm.run()
    assert [turn.text.split()[-1] for turn in model.requests[1].turns[1:]] == ["one", "First.", "two"]


@pytest.mark.parametrize(
    ("first", "before", "after"), [("A", None, 3), ("A3", 3, None), ("A3", 3, 2), ("A150", 200, 200)]
)
async def test_what_any_replica_has_said_is_the_roles_own_as_their_number_changes(
    location, first, before, after
):
    model = ScriptedModel("First.", "Second.")
    for name, replicas in ((first, before), ("A", after)):
        with swarm_of(location, {"A": {"replicas": replicas} if replicas else {}}, model=model) as swarm:
            swarm.send(f"Ops:{name}", "Hello.", thread="t")
            await swarm.run()
    assert [turn.text for turn in model.requests[1].turns if turn.role == "assistant"] == ["First."]


async def test_what_a_brain_down_the_chain_says_reaches_the_first_thread_and_no_other_window(location):
    def hand_over(request):
        last = request.turns[-1]
        return (
            "" if last.role == "tool" else ToolCall("send", {"to": "Billing", "text": last.text.split()[-1]})
        )

    model = team(Triage=hand_over, Billing=lambda request: f"Done-{request.turns[-1].text.split()[-1]}")
    with swarm_of(location, {"Triage": {"replicas": 2}, "Billing": {}}, model=model) as swarm:
        for text, thread in (("alice1", "a"), ("bob1", "b"), ("alice2", "a")):
            swarm.send("Ops:Triage", text, thread=thread)
            assert (await swarm.run()).ok
        assert texts(swarm, "a") == ["alice1", "Done-alice1", "alice2", "Done-alice2"]
    triage, billing = (
        prompt([r for r in model.requests if f"You are Ops:{name}" in r.turns[0].text][-1])
        for name in ("Triage", "Billing")
    )
    assert "Done-alice1" in billing and "bob" not in billing and "goes to the person" in billing
    assert "Ops:Billing (said to the person)" in triage


async def test_delegations_in_one_reply_run_side_by_side_and_come_back_in_order(location):
    arrived = []

    async def reader(cycle):
        arrived.append(cycle.address)
        while len(arrived) < 3:
            await trio.sleep(0.01)
        await cycle.reply(f"Read by {cycle.address[4]}.")

    model = team(Planner=asking("Reader", "Critic", "Reader"))
    brains = {
        "Planner": {},
        "Reader": {"class": brain_of(reader), "replicas": 2, "description": "Reads\nreports."},
        "Critic": reader,
    }
    swarm = swarm_of(location, brains, model=model)
    swarm.send("Ops:Planner", "go", thread="t")
    [answer] = said(await swarm.run())
    assert [part[-2] for part in answer.split(" | ")] == ["R", "C", "R"]
    [offered] = [spec.description for spec in model.requests[0].tools if spec.name == "delegate"]
    assert offered.endswith("- Ops:Reader: Reads reports.\n- Ops:Critic")


async def test_a_failure_and_a_deadlock_come_back_as_the_result(location):
    model = team(A=asking("Broken", "B", "Nobody"), B=asking("A"))
    swarm = swarm_of(location, {"A": {}, "B": {}, "Broken": lambda cycle: 1 / 0}, model=model)
    swarm.send("Ops:A", "go")
    broken, circular, unknown = (await swarm.run()).said[0].text.split(" | ")
    assert "dead letter" in broken and "would deadlock" in circular and "There is no brain" in unknown


async def test_a_request_behind_the_askers_own_cycle_in_a_thread_is_a_deadlock(location):
    async def think(cycle):
        try:
            await cycle.request("A", "again", thread="t")
        except NoReply as error:
            await cycle.say(str(error))

    swarm = swarm_of(location, {"A": {"class": brain_of(think), "replicas": 2}})
    swarm.send("Ops:A", "go", thread="t")
    assert "would deadlock" in said(await swarm.run())[0]


async def test_a_reply_that_comes_after_the_time_out_still_reaches_the_conversation(location):
    async def slow(cycle):
        await trio.sleep(0.6)
        await cycle.reply("At last.")

    def planner(request):
        if "late reply" not in request.turns[-1].text:
            return asking("Slow")(request)
        return "It came." if "did not reply" in prompt(request) else "What is this about?"

    brains = {"A": {"limits": {"delegate": 0.05}}, "Slow": slow}
    with swarm_of(location, brains, model=team(A=planner)) as swarm:
        swarm.send("Ops:A", "go", thread="t")
        await swarm.run()
        _, overdue, late = texts(swarm, "t")
    assert "did not reply within 0.05 s" in overdue and late == "It came."


async def test_a_request_that_timed_out_and_is_awaited_again_gets_its_reply_once(location):
    async def asker(cycle):
        await cycle.say((await cycle.request("B", "Well?", timeout=0.2, deliver_late=True)).text)

    async def slow(cycle):
        if not slept:
            slept.append(await trio.sleep(0.35))
        await cycle.reply(await cycle.ask_person("Well?"))

    slept = []
    swarm = swarm_of(location, {"A": asker, "B": slow}, limits={"retries": 20, "backoff": 0})
    swarm.send("Ops:A", "go")
    swarm.answer((await swarm.run()).pending[0].id, "Yes.")
    summary = await swarm.run()
    assert said(summary) == ["Yes."] and summary.parked == 0


async def test_the_answer_of_a_dead_letter_that_is_retried_reaches_the_conversation(location):
    async def frail(cycle):
        assert mended
        await cycle.reply("Done.")

    def planner(request):
        return "It came." if "late reply" in request.turns[-1].text else asking("B")(request)

    mended = False
    with swarm_of(location, {"A": {}, "B": frail}, model=team(A=planner)) as swarm:
        swarm.send("Ops:A", "go", thread="t")
        [dead] = (await swarm.run()).dead
        mended = True
        brains("dead", "retry", dead, "--store", location)
        assert said(await swarm.run()) == ["It came."]


async def test_waiting_for_a_parked_brain_parks_the_asker_and_uses_none_of_its_time(location):
    async def billing(cycle):
        await cycle.reply(await cycle.ask_person(f"Refund {cycle.message.text}?"))

    brains = {"A": {}, "B": {}, "Billing": billing}
    with swarm_of(location, brains, model=team(A=asking("B"), B=asking("Billing"))) as swarm:
        for thread in ("t1", "t2"):
            swarm.send("Ops:A", thread, thread=thread)
        summary = await swarm.run()
        assert summary.ok and summary.parked == 6
        first, second = summary.pending
        assert (first.thread, second.thread) == ("t1", "t2")
        swarm.answer(second.id, "Granted.")
        assert (await swarm.run()).parked == 3
        assert texts(swarm, "t2")[-1].endswith("Granted.") and texts(swarm, "t1") == ["t1"]


async def test_only_calls_that_are_safe_together_overlap(location, tmp_path):
    events = []

    def noting(name, idempotent):
        def function(n: int) -> str:
            """Take a while."""
            events.append(f"+{n}")
            time.sleep(0.2 if n == 1 else 0.1)
            events.append(f"-{n}")
            return str(n)

        return {"python": tool(function, name=name, idempotent=idempotent)}

    calls = [ToolCall(name, {"n": n}) for n, name in enumerate(["look", "look", "pay", "pay"], 1)]
    calls += [
        ToolCall("write_file", {"path": "a.txt", "text": "5"}),
        ToolCall("read_file", {"path": "a.txt"}),
    ]
    model = ScriptedModel(calls, "Done.")
    files = {"files": str(tmp_path / "notes"), "write": True}
    tools = {"look": noting("look", True), "pay": noting("pay", False), "notes": files}
    swarm = swarm_of(location, {"A": {}}, model=model, tools=tools)
    swarm.send("Ops:A", "go")
    await swarm.run()
    assert sorted(events[:2]) == ["+1", "+2"] and events[4:] == ["+3", "-3", "+4", "-4"]
    results = [turn.text for turn in model.requests[1].turns if turn.role == "tool"]
    assert results[:4] == ["> 1", "> 2", "> 3", "> 4"] and results[5].endswith("5")


async def test_input_that_waits_comes_after_all_that_the_earlier_input_led_to(location):
    async def first(cycle):
        await cycle.send("Second", "on")

    async def second(cycle):
        await cycle.say(await cycle.ask_person("Well?"))

    async def last(cycle):
        await cycle.say(cycle.message.text)

    entries = [
        {"to": "Ops:First", "text": "go"},
        {"to": "Ops:Last", "text": "held", "wait": True},
        {"to": "Ops:Last", "text": "behind it"},
    ]
    swarm = swarm_of(location, {"First": first, "Second": second, "Last": last}, input=entries)
    summary = await swarm.run()
    assert said(summary) == [] and summary.waiting == 2
    swarm.answer(summary.pending[0].id, "Yes.")
    assert said(await swarm.run()) == ["Yes.", "held", "behind it"]
    assert said(await swarm.run()) == []
