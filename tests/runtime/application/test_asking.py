"""`ask` and `stream`: what they return, when, and from which worker."""

import gc
import threading

import pytest
import trio

from brains import NoReply, tool
from brains.models import ModelRefused, ModelUnavailable, Reply, ToolCall, Usage
from brains.testing import ScriptedModel
from ltm import Conflict, InvalidInput, NotFound
from runtime.asking import listeners
from tests.support.paced import Paced, shown
from tests.support.swarms import swarm_of


async def echo(cycle):
    await cycle.say(f"Heard {cycle.message.text}")


async def fail(cycle):
    raise ValueError("out of stock")


@tool(approve=True)
def refund(order: int) -> str:
    """Refund an order."""
    return f"Refunded {order}."


async def test_an_answer_has_what_the_whole_chain_said_and_used(location):
    async def triage(cycle):
        await cycle.say("One moment.")
        await cycle.send("Ops:B", "Take over.")

    model = ScriptedModel(Reply("It ships on Monday.", usage=Usage(30, 7, 20)))
    async with swarm_of(location, {"A": triage, "B": {}}, model=model).running() as swarm:
        answer = await swarm.ask("Ops:A", "Where is it?", thread="t1", namespace="ana", speaker="Ana")
    assert (answer.text, answer.usage) == ("One moment.\n\nIt ships on Monday.", Usage(30, 7, 20))
    assert [(turn.speaker, turn.thread, turn.namespace) for turn in (answer.message, *answer.said)] == [
        (speaker, "t1", "ana") for speaker in ("Ana", "Ops:A", "Ops:B")
    ]


async def test_a_key_makes_a_repeated_call_the_same_message_in_its_namespace_alone(location):
    with swarm_of(location, {"A": echo, "B": echo}) as swarm:
        message = swarm.send("Ops:A", "one", key="k", namespace="ana")
        assert swarm.send("Ops:A", "one", key="k", namespace="ana") == message
        for to, text, thread in [("Ops:B", "one", None), ("Ops:A", "two", None), ("Ops:A", "one", "t")]:
            with pytest.raises(Conflict, match="its own key"):
                swarm.send(to, text, thread=thread, key="k", namespace="ana")
        for namespace in (None, "ben", "ana/work"):
            assert swarm.send("Ops:A", "two", key="k", namespace=namespace).namespace == namespace
        for bad in ("", "k" * 501, 7):
            with pytest.raises(InvalidInput, match="key"):
                swarm.send("Ops:A", "one", key=bad)
        assert (await swarm.run()).cycles == 4
    async with swarm_of(location, {"A": fail}).running() as swarm:
        assert (await swarm.ask("Ops:A", "one", key="k", namespace="ana")).text == "Heard one"


async def test_an_answer_comes_when_a_person_is_needed_and_again_once_they_decide(location):
    async def triage(cycle):
        is_refund = cycle.message.text == "Refund"
        await cycle.say((await cycle.request("Ops:B", "7")).text if is_refund else "Hello.")

    async def billing(cycle):
        await cycle.reply(await cycle.call(refund, order=7))

    async with swarm_of(location, {"A": triage, "B": billing}).running() as swarm:
        events = [event async for event in swarm.stream("Ops:A", "Refund", thread="t", key="1")]
        assert [event.kind for event in events] == ["tool_call", "pending", "done"]
        assert events[-1].answer.pending == [events[1].pending] == swarm.pending()
        behind = await swarm.ask("Ops:A", "Hi?", thread="t", key="2")
        assert (behind.text, behind.pending) == ("", swarm.pending())
        swarm.approve(events[1].pending.id)
        assert (await swarm.ask("Ops:A", "Hi?", thread="t", key="2")).text == "Hello."
        after = await swarm.ask("Ops:A", "Refund", thread="t", key="1")
        assert (after.text, after.pending) == ("Refunded 7.", [])


async def test_a_cycle_that_sleeps_or_asks_in_memory_keeps_no_caller_waiting(location, monkeypatch):
    async def sleeper(cycle):
        await cycle.say("I will remind you.")
        await cycle.sleep(86_400)

    async def asker(cycle):
        with trio.move_on_after(600):
            await cycle.say(await cycle.ask_person("Which?"))

    monkeypatch.setattr(listeners, "PARKING", 0)
    async with swarm_of(location, {"A": sleeper, "B": asker}).running() as swarm:
        assert (await swarm.ask("Ops:A", "Remind me")).text == "I will remind you."
        [item] = (await swarm.ask("Ops:B", "Go", key="k")).pending
        swarm.answer(item.id, "Blue")
        assert (await swarm.ask("Ops:B", "Go", key="k")).text == "Blue"


async def test_a_dead_letter_raises_unless_a_brain_was_waiting_to_hear_of_it(location):
    async def coping(cycle):
        with pytest.raises(NoReply):
            await cycle.request("Ops:Bad", "Go")
        await cycle.say("Sorry.")

    brains = {"Bad": fail, "Passing": lambda cycle: cycle.send("Ops:Bad", "Go"), "Coping": coping}
    async with swarm_of(location, brains).running() as swarm:
        for to in ("Ops:Bad", "Ops:Passing"):
            with pytest.raises(NoReply, match=r"Ops:Bad failed: ValueError: out of stock.*brains trace \d"):
                await swarm.ask(to, "Go")
        assert (await swarm.ask("Ops:Coping", "Go")).text == "Sorry."
        with pytest.raises(NotFound, match="Did you mean Ops:Bad"):
            await swarm.ask("Ops:Bda", "Go")


async def test_nobody_waits_for_a_swarm_that_cannot_answer(location, monkeypatch):
    monkeypatch.setattr(listeners, "NO_WORKER", 0)
    with swarm_of(location, {"A": {}}, model=ScriptedModel(ModelRefused("Wrong key."))) as swarm:
        with pytest.raises(NoReply, match=r"No swarm is running\. The message is kept"):
            await swarm.ask("Ops:A", "Hello", key="k")
        async with swarm.running():
            with pytest.raises(NoReply, match=r"has stopped.*Wrong key"):
                await swarm.ask("Ops:A", "Hello", key="k")
    async with swarm_of(location, {"B": echo}, limits={"brain": {"steps": 1}}).running() as swarm:
        await swarm.ask("Ops:B", "one")
        with pytest.raises(NoReply, match=r"Ops:B is paused.*limits\.brain\.steps"):
            await swarm.ask("Ops:B", "two")


async def test_nobody_waits_for_a_brain_that_the_running_swarm_lacks(location, monkeypatch):
    monkeypatch.setattr(listeners, "NO_WORKER", 0)
    await swarm_of(location, {"Old": echo}).run()
    async with swarm_of(location, {"New": echo}).running():
        with swarm_of(location, {"Old": echo}) as swarm, pytest.raises(NoReply, match="no brain Ops:Old"):
            await swarm.ask("Ops:Old", "Hello")


async def test_a_repeated_stream_leaves_out_a_memory_that_was_forgotten_since(location):
    async def writes():
        return [event.text async for event in swarm.stream("Ops:A", "go", key="k") if event.kind == "write"]

    async with swarm_of(location, {"A": lambda cycle: cycle.memory.create("Pin", "7731")}).running() as swarm:
        assert await writes() == ["7731"]
        swarm.store.forget("Ops:A:Pin")
        assert await writes() == []


@pytest.mark.parametrize("elsewhere", [False, True])
async def test_text_is_streamed_as_it_comes_from_any_worker(location, monkeypatch, elsewhere):
    monkeypatch.setattr("brains.loop.requests.CHUNK_EVERY", 0)
    remember = ToolCall("remember", {"name": "Town", "text": "Ana lives in Faro."})
    model = Paced(["Let me", " note that.", remember], ["No", ModelUnavailable("Cut.")], ["Got", " it.\n"])
    with (
        swarm_of(location, {"A": {}}, model=model) as worker,
        swarm_of(location, {"A": {}}, model=model) as other,
    ):
        async with worker.running():
            events = []
            async for event in (other if elsewhere else worker).stream("Ops:A", "I live in Faro."):
                events.append(event)
                if event.kind == "text":
                    model.go_on()
    assert [(event.kind, event.text) for event in events if event.kind in ("text", "reset", "done")] == [
        *[("text", "Let me"), ("text", " note that."), ("reset", "")],
        *[("text", "No"), ("reset", ""), ("text", "Got"), ("text", " it."), ("done", "Got it.")],
    ]
    call, write, result = events[3:6]
    assert (call.kind, write.kind, result.kind) == ("tool_call", "write", "tool_result")
    assert (write.memory.text, write.brain) == ("Ana lives in Faro.", "Ops:A")


async def test_a_reply_that_is_not_for_the_person_is_never_streamed(location, monkeypatch):
    monkeypatch.setattr("brains.loop.requests.CHUNK_EVERY", 0)

    class Slow(ScriptedModel):
        async def request(self, request, on_text):
            reply = await super().request(request, on_text)
            await trio.sleep(0.2)
            return reply

    async def careful(cycle):
        await cycle.ask("Is this fraud?")
        await cycle.request("Ops:B", "What is our margin?")
        await cycle.say("Approved.")

    async with swarm_of(
        location, {"A": careful, "B": {}}, model=Slow("Secret.", "Secret.")
    ).running() as swarm:
        assert [event.text async for event in swarm.stream("Ops:A", "Go")] == ["Approved."] * 2


async def test_a_listener_that_stalls_leaves_or_is_cancelled_holds_up_nothing(location):
    model = Paced(*[["A", *["."] * 200]] * 3)
    async with swarm_of(location, {"A": {}}, model=model).running() as swarm:
        stalled = swarm.stream("Ops:A", "1", key="1")
        first = await anext(stalled)
        with trio.move_on_after(0.1) as waiting:
            await swarm.ask("Ops:A", "2", key="2")
        left = swarm.stream("Ops:A", "3", key="3")
        with trio.move_on_after(0.1):
            await anext(left)
        resumed = swarm.stream("Ops:A", "3", key="3")
        with trio.move_on_after(0):
            await anext(resumed)
        del left
        gc.collect()
        model.go_on(603)
        assert waiting.cancelled_caught
        assert {(await swarm.ask("Ops:A", key, key=key)).text for key in "123"} == {"A" + "." * 200}
        assert shown([first, *[event async for event in stalled]]) == "A" + "." * 200
        assert shown([event async for event in resumed]) == "A" + "." * 200
    while any(thread.name == "answers" for thread in threading.enumerate()):
        await trio.sleep(0.02)


async def test_two_brains_that_speak_at_once_do_not_mix_their_text(location):
    drafting = trio.Event()

    async def triage(cycle):
        await cycle.send("Ops:B", "Go")
        await drafting.wait()
        await cycle.say("Passed on.")
        model.go_on(2)

    model = Paced(["It ships", " today."])
    async with swarm_of(location, {"A": triage, "B": {}}, model=model).running() as swarm:
        events = []
        async for event in swarm.stream("Ops:A", "Go"):
            events.append(event)
            drafting.set()
    assert "reset" not in [event.kind for event in events]
    assert shown(events) == events[-1].text == "It ships today.\n\nPassed on."
