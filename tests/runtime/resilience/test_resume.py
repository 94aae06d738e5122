"""A cycle that is cut off at any point goes on where it was, and repeats nothing."""

import itertools
import random

import pytest
import trio

from brains import tool
from brains.durable.writer import Writer
from brains.models.base import Model, ModelError, Reply, ToolCall
from brains.testing import ScriptedModel
from ltm import NotFound, StoreError
from ltm.execution import workers
from ltm.store import database_of
from runtime.reports.trace import trace
from tests.support.crashing import Chain, count
from tests.support.resuming import COUNT, SEEDED, Stalling, cut_off, question, twice
from tests.support.swarms import said, swarm_of


def test_a_swarm_that_is_killed_at_work_does_everything_once(tmp_path, location):
    chance = random.Random(3)
    with Chain(tmp_path, location) as chain:
        cut = 0
        for _ in range(5):
            chain.feed(8)
            cut += chain.kill_at_work(chance)
        assert chain.finish(processes=2) == [0, 0]
        assert cut and chain.faults() == []


async def custom(cycle):
    await cycle.memory.modify(COUNT, lambda n: str(int(n) + 1))
    await cycle.ram.load((await cycle.memory.create("Note", "Noted.")).id)
    await cycle.scratch.set("runs", await cycle.scratch.get("runs", 0) + 1)
    await cycle.say(await cycle.ask())


def counts_once(request):
    return ToolCall("count") if request.tools and request.turns[-1].role != "tool" else "Counted."


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize("brain", [custom, {"tools": ["count"]}], ids=["custom", "llm"])
async def test_a_fault_at_any_write_loses_and_repeats_nothing(tmp_path, monkeypatch, brain, committed):
    write, config = Writer.write, {"tools": {"count": {"python": count}}, "durability": "relaxed", **SEEDED}
    for fatal in itertools.count():
        writes = itertools.count()

        async def dying(self, work, writes=writes, fatal=fatal):
            number = next(writes)
            if number < fatal:
                return await write(self, work)
            if number == fatal and committed:
                await write(self, work)
            raise StoreError("The power is off.")

        model = ScriptedModel(counts_once)
        with swarm_of(tmp_path / f"{fatal}.db", {"A": brain}, model=model, **config) as swarm:
            db = database_of(swarm.store)
            swarm.send("Ops:A", "go")
            with monkeypatch.context() as patch:
                patch.setattr(Writer, "write", dying)
                if (await swarm.run()).ok:
                    break
            db.write(lambda tx: [workers.leave(tx, id) for id in workers.living(tx)])
            replies = db.read(lambda tx: tx.value("SELECT count(*) FROM blocks WHERE kind = 'cognition'"))
            model.requests.clear()
            assert (await swarm.run()).ok
            assert replies + len(model.requests) == (1 if brain is custom else 2)
            assert swarm.store.get(COUNT).text == "1"
            assert [b.text for b in swarm.store.timeline.list("Ops:A~user")] == ["go", "Counted."]
            assert db.read(lambda tx: tx.column("SELECT value FROM scratch")) == ["1"] * (brain is custom)
    assert fatal >= 10


@pytest.mark.parametrize(
    ("changed", "where"),
    [
        (lambda cycle: cycle.say("b"), "step 1 was say, but this time it called say with other arguments"),
        (lambda cycle: cycle.scratch.keys(), "step 1 was say, but this time it called scratch.keys"),
        (lambda cycle: trio.lowlevel.checkpoint(), "step 1 was say, but this time it ended"),
    ],
)
async def test_code_that_takes_another_path_makes_a_dead_letter_that_says_where(location, changed, where):
    summary = await twice(location, lambda cycle: cycle.say("a"), changed)
    assert where in summary.dead[1] and not summary.said


async def test_code_that_changed_after_its_last_step_goes_on(location):
    async def longer(cycle):
        await cycle.say("a")
        await cycle.say("b")

    assert said(await twice(location, lambda cycle: cycle.say("a"), longer)) == ["b"]


async def test_tasks_that_take_another_path_make_a_dead_letter(location):
    async def changed(cycle):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(cycle.say, "b")
            nursery.start_soon(cycle.say, "c")

    assert "another path" in (await twice(location, lambda cycle: cycle.say("a"), changed)).dead[1]


async def test_tasks_get_their_results_in_the_same_order_again(location):
    async def gather(cycle):
        order = []

        async def note(number):
            await trio.sleep(random.random() / 100)
            await cycle.scratch.set(str(number), number)
            order.append(number)

        async with trio.open_nursery() as nursery:
            for number in range(30):
                nursery.start_soon(note, number)
        await cycle.say(str(order))

    assert said(await twice(location, gather)) == []


async def test_a_task_never_takes_the_record_of_anothers_modify(location, store):
    async def both(cycle):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(cycle.memory.modify, COUNT, lambda text: text + "b")
            await trio.sleep(0.02)
            await cycle.memory.modify(COUNT, lambda text: text + "a")

    assert (await twice(location, lambda cycle: cycle.memory.modify(COUNT, lambda t: t + "a"), both)).ok
    assert store.get(COUNT).text == "0ab"


async def test_a_race_between_tasks_ends_the_same_way_again(location):
    async def race(cycle):
        async def enter(text):
            await cycle.model.request(question(text))
            nursery.cancel_scope.cancel()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(enter, "slow")
            nursery.start_soon(enter, "quick")
        with trio.move_on_after(0.05):
            await cycle.model.request(question("slow"))
        await cycle.say("over")

    assert said(await twice(location, race, model=Stalling())) == []


async def test_errors_that_a_brain_caught_are_raised_again(location):
    async def careful(cycle):
        with pytest.raises(NotFound):
            await cycle.memory.get("Missing")
        with pytest.raises(TypeError):
            await cycle.memory.search("x", colour="red")
        with pytest.raises(ValueError, match="invalid literal"):
            await cycle.memory.modify(COUNT, lambda text: str(int(text + "x")))
        await cycle.memory.create("Missing", "Here now.")

    assert (await twice(location, careful)).ok


async def test_a_failure_is_tried_afresh_though_another_task_committed_after_it(location):
    class Uneven(Model):
        failed = False

        async def request(self, request, on_text):
            if request.turns[0].text == "frail" and not self.failed:
                self.failed = True
                await trio.sleep(0.01)
                raise ModelError("once")
            with trio.CancelScope(shield=True):
                await trio.sleep(0.1)
            return Reply("fine")

    async def both(cycle):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(cycle.model.request, question("frail"))
            nursery.start_soon(cycle.model.request, question("sturdy"))

    swarm = swarm_of(location, {"A": both}, model=Uneven(), limits={"retries": 1, "backoff": 0})
    swarm.send("Ops:A", "go")
    assert (await swarm.run()).ok


@pytest.mark.parametrize(("idempotent", "runs", "result"), [(False, 1, "interrupted"), (True, 2, "paid")])
async def test_an_outside_tool_that_was_cut_off_runs_again_only_if_idempotent(
    location, idempotent, runs, result
):
    reached, calls = trio.Event(), []

    @tool(idempotent=idempotent)
    async def pay() -> str:
        """Pay the bill."""
        calls.append(1)
        reached.set()
        await trio.sleep(1000 * (len(calls) == 1))
        return "paid"

    model = ScriptedModel(ToolCall("pay"), lambda request: request.turns[-1].text)
    swarm = swarm_of(location, {"A": {}}, model=model, tools={"pay": {"python": pay}})
    swarm.send("Ops:A", "go")
    await cut_off(swarm, reached)
    assert result in said(await swarm.run())[0]
    assert len(calls) == runs


async def test_a_streamed_reply_is_stored_as_it_arrives_and_then_replaced(location):
    with swarm_of(location, {"A": {}}, model=Stalling()) as swarm:
        swarm.send("Ops:A", "go")
        db = database_of(swarm.store)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(swarm.run)
            while not db.read(lambda tx: tx.row("SELECT 1 FROM streams")):
                await trio.sleep(0.02)
            nursery.cancel_scope.cancel()
        assert db.read(lambda tx: trace(tx, 1)).partial.startswith("so far ")
        assert said(await swarm_of(location, {"A": {}}, model=ScriptedModel("Whole.")).run()) == ["Whole."]
        assert db.read(lambda tx: trace(tx, 1)).partial == ""


async def test_a_cycle_that_is_over_takes_no_more_steps(location):
    kept = []

    async def hoard(cycle):
        kept.append(cycle)
        await kept[0].say("hello")

    swarm = swarm_of(location, {"A": hoard})
    swarm.send("Ops:A", "one")
    swarm.send("Ops:A", "two")
    assert "Cycle 1 is over" in (await swarm.run()).dead[2]


@pytest.mark.sqlite
async def test_a_full_disk_stops_the_run_and_loses_nothing(location):
    async def grow(cycle):
        await cycle.memory.modify(COUNT, lambda n: str(int(n) + 1))
        await cycle.say("x" * 20_000)

    with swarm_of(location, {"A": grow}, **SEEDED) as swarm:
        for number in range(20):
            swarm.send("Ops:A", str(number))
        connection = database_of(swarm.store)._writer
        connection.pragma("max_page_count", connection.pragma("page_count") + 30)
        summary = await swarm.run()
        assert "disk is full" in summary.stopped and not summary.dead and summary.waiting
    with swarm_of(location, {"A": grow}, **SEEDED) as swarm:
        database_of(swarm.store).write(lambda tx: [workers.leave(tx, id) for id in workers.living(tx)])
        assert (await swarm.run()).ok
        assert swarm.store.get(COUNT).text == "20"
