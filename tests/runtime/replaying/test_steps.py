"""A replayed cycle's steps come from its record, whether or not its code has changed."""

from functools import partial

import pytest
import trio

from brains import Cycle, tool
from brains.models import ModelError, ToolCall
from brains.testing import ScriptedModel
from ltm import Conflict
from tests.support.steelworks import CHEAP, PRICE, after_asking, recorded, replay, texts
from tests.support.swarms import swarm_of


def test_a_later_statement_that_added_no_version_is_no_part_of_the_past(location, clock):
    async def old(cycle):
        pass

    async def new(cycle):
        await cycle.say((await cycle.memory.mention("Home", "Oslo.", said_at="2015-01-01")).text)

    with swarm_of(location, {"Clerk": old}, clock=clock) as swarm:
        swarm.store.mention("Ops:Clerk:Home", "Leeds.", said_at="2010-01-01")
        swarm.send("Ops:Clerk", "Go.")
        trio.run(swarm.run)
        swarm.store.mention("Ops:Clerk:Home", "Leeds.", said_at="2020-01-01")
    with swarm_of(location, {"Clerk": new}, clock=clock) as swarm:
        assert texts(replay(swarm)[0].after.said) == ["Oslo."]


def test_a_call_that_has_no_record_stops_the_cycle_and_is_not_made(works):
    with after_asking(works, "Order steel.") as swarm:
        (live,), (cheap,) = replay(swarm, live=True), replay(swarm, assume=CHEAP)
    assert (live.changed, live.requests) == (False, 2)
    assert (cheap.changed, cheap.after.ending, cheap.after.said) == (True, "unrecorded", [])
    assert cheap.after.called == [ToolCall("order", {"price": "90"})]
    assert "order" in cheap.after.reason
    assert works.ran == ["order"]


def test_people_and_brains_answer_from_the_record_after_the_prompt_has_changed(works):
    with after_asking(works, "Ask around.", "Refund it.") as swarm:
        swarm.approve(swarm.pending()[0].id)
        trio.run(swarm.run)
    with works.swarm({"instructions": "Be brief."}) as swarm:
        results = replay(swarm, brain="Ops:Rep")
        assert swarm.pending() == []
    assert [(each.changed, each.requests) for each in results] == [(False, 2)] * 2
    assert works.ran == ["refund"]


@pytest.mark.parametrize("step", ["tool", "person", "brain", "peek", "scratch"])
def test_new_code_cannot_reach_the_world(location, step):
    ran = []

    @tool
    def launch() -> str:
        """Launch."""
        return ran.append(1)

    async def old(cycle):
        await cycle.scratch.set("key", 1)

    async def new(cycle):
        await {
            "tool": lambda: cycle.call(launch),
            "person": lambda: cycle.ask_person("May I?"),
            "brain": lambda: cycle.request("Clerk", "Hello."),
            "peek": lambda: cycle.ram.peek("Clerk"),
            "scratch": lambda: cycle.scratch.get("key"),
        }[step]()

    result = recorded(location, old)(new)
    assert (result.after.ending, result.changed, ran) == ("unrecorded", True, [])


def test_new_code_reads_its_own_writes_and_not_those_that_it_left_out(location):
    async def old(cycle):
        await cycle.memory.create("Old", "An old steel note.")
        await cycle.memory.update(PRICE, "Steel costs 1.")
        await cycle.scratch.set("key", "old")
        await cycle.say("Written.")
        await cycle.say(str([hit.item.text for hit in await cycle.memory.search("steel")]))

    async def new(cycle):
        await cycle.say("Written.")
        await cycle.memory.modify("Ops:Clerk:Count", lambda text: text + "1")
        await cycle.memory.mention("New", "A new steel note.")
        await cycle.memory.forget("Ops:Clerk:Spare")
        await cycle.scratch.set("key", "new")
        with pytest.raises(Conflict):
            await cycle.memory.create(PRICE, "Again.")
        await cycle.say(
            str(sorted(hit.item.text for hit in await cycle.memory.search("steel", relevant=True)))
        )
        await cycle.say(f"{texts(await cycle.memory.list())} {await cycle.scratch.get('key')}")

    memories = {PRICE: "Steel costs 900.", "Ops:Clerk:Count": "1", "Ops:Clerk:Spare": "Spare steel."}
    after = recorded(location, old, memories)(new).after
    assert texts(after.said)[1:] == [
        "['A new steel note.', 'Steel costs 900.']",
        "['Steel costs 900.', '11', 'A new steel note.'] new",
    ]
    assert [str(memory.id) for memory in after.wrote] == ["Ops:Clerk:Count:2", "Ops:Clerk:New:1"]
    assert after.other == ["forget Ops:Clerk:Spare", 'scratch.set key = "new"']


def test_tasks_end_in_their_recorded_order_and_time_outs_fall_where_they_did(location):
    @tool(idempotent=True)
    async def wait(seconds: float) -> str:
        """Wait."""
        await trio.sleep(seconds)
        return str(seconds)

    async def think(cycle):
        ended, first_is_over = [], trio.Event()

        @tool(idempotent=True)
        async def work(name: str) -> str:
            """Work."""
            if name == "slow":
                await first_is_over.wait()
            if name == "endless":
                await trio.sleep_forever()
            return name

        async def run(name):
            ended.append(await cycle.call(work, name=name))
            first_is_over.set()
            if len(ended) == 2:
                nursery.cancel_scope.cancel()

        async with trio.open_nursery() as nursery:
            for name in ("endless", "slow", "fast"):
                nursery.start_soon(run, name)
        with trio.move_on_after(0.1):
            ended.append(await cycle.call(wait, seconds=60))
        await cycle.say(str(ended))

    result = recorded(location, think)()
    assert (texts(result.after.said), result.changed) == (["['fast', 'slow']"], False)


def test_a_failure_is_the_same_until_the_code_is_mended(location):
    async def think(cycle):
        await cycle.say(await cycle.ask())

    async def mended(cycle):
        try:
            await think(cycle)
        except ModelError:
            await cycle.say("Sorry.")

    again = recorded(location, think, model=ScriptedModel(ModelError("Too long.")))
    same, better = again(), again(mended)
    assert (same.changed, same.after.ending, same.after.reason) == (False, "dead", "ModelError: Too long.")
    assert (better.changed, texts(better.after.said), better.requests) == (True, ["Sorry."], 0)


def test_a_cycle_that_ran_out_of_time_in_a_tool_is_the_same_unless_it_calls_otherwise(location):
    @tool
    async def hang(reason: str) -> str:
        """Never return."""
        await trio.sleep_forever()

    async def think(cycle, reason="old"):
        await cycle.call(hang, reason=reason)

    again = recorded(location, think, limits={"retries": 0, "cycle": {"timeout": 0.5}})
    same, other = again(), again(partial(think, reason="new"))
    assert [(each.after.ending, each.changed) for each in (same, other)] == [
        ("dead", False),
        ("unrecorded", True),
    ]


def test_a_cycle_that_is_parked_at_its_last_step_is_the_same(location):
    async def think(cycle):
        await cycle.sleep(3600)

    result = recorded(location, think)()
    assert (result.after.ending, result.changed) == ("unfinished", False)


def test_a_cycle_that_a_fork_cut_off_replays_as_far_as_it_had_come(location, tmp_path):
    async def think(cycle):
        await cycle.say("One.")
        await cycle.say("Two.")

    with swarm_of(location, {"Clerk": think}) as swarm:
        swarm.send("Ops:Clerk", "Go.")
        swarm.store.fork(tmp_path / "fork.db", as_of=trio.run(swarm.run).said[0].commit)
    with swarm_of(tmp_path / "fork.db", {"Clerk": think}) as fork:
        (result,) = replay(fork)
    assert (result.after.ending, texts(result.after.said), result.changed) == ("unfinished", ["One."], False)


def test_what_an_outside_tool_did_through_the_cycle_is_part_of_its_answer(location):
    @tool(idempotent=False)
    async def file(cycle: Cycle) -> str:
        """File a note."""
        return str((await cycle.memory.create("Note", "Filed.", rename=True)).id)

    async def think(cycle):
        await cycle.say(await cycle.call(file))

    result = recorded(location, think)()
    assert (result.changed, texts(result.after.wrote), texts(result.after.said)) == (
        False,
        ["Filed."],
        ["Ops:Clerk:Note:1"],
    )
