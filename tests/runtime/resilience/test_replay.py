"""Unchanged code resumes, however its tasks were scheduled and wherever its time-outs fell."""

import asyncio
import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone

import pytest
import trio

from brains import tool
from brains.durable import keys, stalls
from brains.models import ModelError, Request, ToolCall, ToolSpec, Turn
from brains.testing import ScriptedModel
from ltm import MemId
from ltm.execution import journal
from ltm.store import database_of
from tests.support import programs
from tests.support.resuming import COUNT, SEEDED, Stalling, cut_off, question, twice
from tests.support.swarms import brain_of, said, swarm_of

RETRYING = {"limits": {"retries": 2, "backoff": 0}, **SEEDED}


def add_one(cycle):
    return cycle.memory.modify(COUNT, lambda n: str(int(n) + 1))


def names(store):
    return sorted(memory.id.name for memory in store.list(brain="A"))


async def run_once(location, think, **config):
    swarm = swarm_of(location, {"A": think}, **config)
    swarm.send("Ops:A", "go")
    return await swarm.run()


@pytest.mark.parametrize("seed", [*range(8), 573, 1537])
def test_a_random_program_that_is_cut_off_at_random_has_each_effect_once(location, tmp_path, seed):
    assert programs.faults(seed, location, tmp_path) == []


@pytest.mark.parametrize("watchdog", [False, True])
async def test_tasks_that_reach_a_semaphore_in_another_order_do_each_thing_once(
    location, store, monkeypatch, watchdog
):
    def fan(order):
        async def think(cycle):
            limit, finished = trio.Semaphore(1), []

            async def one(number):
                await trio.sleep(order.index(number) * 0.02)
                async with limit:
                    await add_one(cycle)
                    await cycle.memory.create(f"Item{number}", "text", rename=True)
                    finished.append(number)
                    if len(finished) == len(order):
                        nursery.cancel_scope.cancel()

            async with trio.open_nursery() as nursery:
                for number in range(4):
                    nursery.start_soon(one, number)
                if watchdog:
                    nursery.start_soon(trio.sleep, 3600)

        return think

    async def first(cycle):
        limit = trio.Semaphore(1)

        async def one(number):
            async with limit:
                await add_one(cycle)
                await cycle.memory.create(f"Item{number}", "text", rename=True)

        async with trio.open_nursery() as nursery:
            for number in range(2):
                nursery.start_soon(one, number)

    monkeypatch.setattr(stalls, "LEAST_PATIENCE", 0.1)
    assert (await twice(location, first, fan([3, 2, 1, 0]))).ok
    assert names(store) == ["Item0", "Item1", "Item2", "Item3"] and store.get(COUNT).text == "4"


async def test_workers_that_take_other_jobs_from_a_queue_do_each_once(location, store):
    def pool(delays, jobs):
        async def think(cycle):
            left = list(jobs)

            async def work(delay):
                await trio.sleep(delay)
                while left:
                    name = left.pop(0)
                    await cycle.memory.create(name, "text", rename=True)
                    await cycle.say(name)
                    await trio.sleep(0.03)

            async with trio.open_nursery() as nursery:
                for delay in delays:
                    nursery.start_soon(work, delay)

        return think

    summary = await twice(location, pool([0, 0.01, 0.02], "ABCD"), pool([0.02, 0.01, 0], "ABCDEF"))
    assert sorted(said(summary)) == ["E", "F"] and names(store) == list("ABCDEF")


@pytest.mark.parametrize("seed", range(4))
async def test_workers_at_one_queue_and_one_lock_do_each_job_once(location, seed):
    paid, chance = [], random.Random(seed)

    def pay(job: int) -> str:
        """Pay."""
        paid.append(job)
        return "Paid."

    async def think(cycle):
        left, lock = list(range(5)), trio.Lock()

        async def work():
            while left:
                job = left.pop()
                await trio.sleep(chance.random() / 50)
                async with lock:
                    await cycle.call("pay", job=job)

        async with trio.open_nursery() as nursery:
            for _ in range(3):
                nursery.start_soon(work)

    swarm = swarm_of(location, {"A": think}, tools={"pay": {"python": pay, "approve": True}})
    swarm.send("Ops:A", "go")
    while (summary := await swarm.run()).pending:
        swarm.approve(summary.pending[0].id)
    assert summary.ok and sorted(paid) == list(range(5))


async def test_slow_work_beside_a_task_that_waits_its_turn_is_no_other_path(location, monkeypatch):
    async def think(cycle):
        async def late():
            await done.wait()
            await cycle.say("child")

        done = trio.Event()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(late)
            done.set()
            await trio.sleep(0.3)
            await cycle.say("body")

    monkeypatch.setattr(stalls, "LEAST_PATIENCE", 0.01)
    assert said(await twice(location, think)) == []


@pytest.mark.parametrize("pause", [0, 0.0004], ids=["on a step", "between steps"])
async def test_a_time_out_among_identical_steps_falls_at_the_same_step_again(location, store, pause):
    async def think(cycle):
        counts = []
        with trio.move_on_after(0.1):
            while True:
                counts.append((await add_one(cycle)).text)
                if pause:
                    await trio.sleep(pause if len(counts) < 2 or resumed else 10)
        counts.append((await add_one(cycle)).text)
        await cycle.say(" ".join(counts))

    async def again(cycle):
        nonlocal resumed
        resumed = True
        await think(cycle)

    resumed = False
    assert said(await twice(location, think, again)) == []
    assert store.timeline.list("Ops:A~user")[-1].text.split()[-1] == store.get(COUNT).text


async def test_a_time_out_that_comes_sooner_skips_its_steps_and_repeats_none(location, store):
    def within(seconds):
        async def think(cycle):
            with trio.move_on_after(seconds):
                for name in "AB":
                    await trio.sleep(0.05)
                    await cycle.memory.create(name, "text")
            await cycle.say("over")

        return think

    assert said(await twice(location, within(60), within(0.001))) == [] and names(store) == ["A", "B"]


@pytest.mark.parametrize("cause", ["time-out", "race"])
async def test_a_task_that_was_cut_off_goes_on_in_its_place_among_the_others(location, cause):
    orders = []

    async def think(cycle):
        order, went_on, scope = [], trio.Event(), trio.CancelScope()

        async def stalled():
            with trio.move_on_after(0.05) if cause == "time-out" else scope:
                await cycle.model.request(Request((Turn("user", "never"),)))
            order.append("stalled")
            went_on.set()

        async def other():
            if not orders:
                await went_on.wait()
            await add_one(cycle)
            order.append("other")

        async with trio.open_nursery() as nursery:
            nursery.start_soon(stalled)
            nursery.start_soon(other)
            if cause == "race":
                await trio.sleep(0.05 * bool(orders))
                scope.cancel()
        orders.append(order)
        await cycle.say(" ".join(order))
        if len(orders) == 1:
            raise OSError("A passing fault.")

    summary = await run_once(location, think, model=programs.Echo(), **RETRYING)
    assert summary.ok and orders[0] == orders[1]


async def test_a_call_that_has_timed_out_again_does_not_wait_for_a_task_that_has_failed(location, store):
    attempts = []

    async def think(cycle):
        attempts.append(len(attempts) + 1)
        written = trio.Event()

        async def first():
            if attempts[-1] == 2:
                raise OSError("A fault before the first step.")
            await cycle.memory.create("First", "text")
            written.set()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(first)
            if attempts[-1] == 1:
                await written.wait()
            with trio.move_on_after(0.02):
                await cycle.model.request(Request((Turn("user", "never"),)))
        await cycle.memory.create("Last", "text")
        if attempts[-1] == 1:
            raise OSError("A passing fault.")

    with trio.fail_after(60):
        summary = await run_once(location, think, model=programs.Echo(), **RETRYING)
    assert (summary.ok, attempts, names(store)) == (True, [1, 2, 3], ["First", "Last"])


async def test_a_cancellation_that_does_not_come_again_is_not_replayed_later(location, store):
    async def raced(cycle):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(add_one, cycle)
            nursery.cancel_scope.cancel()
        await cycle.say("on")

    async def unhindered(cycle):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(add_one, cycle)
            await cycle.say("on")

    assert (await twice(location, raced, unhindered)).ok and store.get(COUNT).text == "1"
    first = database_of(store).read(lambda tx: journal.step(tx, 1, 1))
    assert first.data["error"] == "Cancelled" and "key" not in first.data


async def test_a_stop_leaves_the_clean_up_for_the_resumed_cycle(location, store):
    reached = trio.Event()

    async def think(cycle):
        try:
            reached.set()
            await cycle.say((await cycle.model.request(question("slow"))).text)
        finally:
            with trio.CancelScope(shield=True):
                await add_one(cycle)

    swarm = swarm_of(location, {"A": think}, model=Stalling(), **SEEDED)
    swarm.send("Ops:A", "go")
    await cut_off(swarm, reached)
    assert store.get(COUNT).text == "0"
    assert said(await swarm_of(location, {"A": think}, model=ScriptedModel("Fine."), **SEEDED).run()) == [
        "Fine."
    ]
    assert store.get(COUNT).text == "1"


async def test_a_failed_step_is_tried_again_though_clean_up_followed_it(location, store):
    async def think(cycle):
        try:
            with trio.fail_after(100):
                await cycle.say((await cycle.model.request(question("?"))).text)
        finally:
            await add_one(cycle)

    model = ScriptedModel(ModelError("once"), ModelError("twice"), "Fine.")
    assert said(await run_once(location, think, model=model, **RETRYING)) == ["Fine."]
    assert store.get(COUNT).text == "1"


async def test_a_new_failure_before_the_old_steps_is_only_a_failure(location, store):
    attempts = []

    async def think(cycle):
        attempts.append(1)
        try:
            if len(attempts) == 2:
                raise OSError("early")
            await cycle.say("work")
        finally:
            await add_one(cycle)
        if len(attempts) == 1:
            raise OSError("late")

    assert said(await run_once(location, think, **RETRYING)) == ["work"] and store.get(COUNT).text == "1"


async def test_a_new_failure_in_one_task_is_not_blamed_on_the_path_of_another(location, store):
    attempts = []

    async def think(cycle):
        async def other():
            await cycle.say("first")
            if len(attempts) > 1:
                with trio.CancelScope(shield=True):
                    await add_one(cycle)

        attempts.append(1)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(other)
            await trio.sleep(0.1)
            if len(attempts) == 2:
                raise OSError("early")
            await cycle.say("second")
        if len(attempts) == 1:
            raise OSError("late")

    assert len(said(await run_once(location, think, **RETRYING))) == 2 and store.get(COUNT).text == "1"


def test_equal_arguments_have_one_key():
    @dataclass
    class Grown:
        turns: tuple
        added: list = field(default_factory=list)

    def key(*arguments):
        return keys.key_of("op", arguments)

    noon = datetime(2026, 1, 1, 12, tzinfo=UTC)
    assert key({"a": 1, "b": {1, 9, 17}}, noon) == key(
        {"b": {17, 9, 1}, "a": 1}, noon.astimezone(timezone(timedelta(hours=2)))
    )
    assert key(Request((Turn("user", "a"),))) == key(Grown((Turn("user", "a"),)))
    assert (
        len({key("a", "b"), key("ab"), key({"a": "b"}), key("a", None), keys.key_of("other", ("ab",))}) == 5
    )


def test_our_records_are_spelt_as_the_keys_of_format_1_need():
    request = Request((Turn("user", "a", (ToolCall("b"),)),), (ToolSpec("b", "c", {}),))
    assert repr((request, MemId("A", "B", "C"))) == (
        "(Request(turns=(Turn(role='user', text='a', calls=(ToolCall(name='b', arguments={}, id='', "
        "error=None),), call_id='', native=None),), tools=(ToolSpec(name='b', description='c', "
        "parameters={}),), schema=None), MemId(agent='A', brain='B', name='C', version=None))"
    )


async def test_the_model_is_told_what_interrupted_its_call(location):
    @tool
    async def pay() -> str:
        """Pay the bill."""
        await trio.sleep_forever()

    model = ScriptedModel(ToolCall("pay"), lambda request: request.turns[-1].text)
    limits = {"cycle": {"timeout": 0.5}, "backoff": 0}
    [answer] = said(await run_once(location, {}, model=model, tools={"pay": {"python": pay}}, limits=limits))
    assert "interrupted by the cycle's time limit" in answer


@pytest.mark.parametrize("hangs", [False, True])
async def test_a_tool_that_takes_the_cycle_and_is_not_idempotent_runs_once(location, hangs):
    paid, reached = [], trio.Event()

    @tool(idempotent=False)
    async def pay(cycle) -> str:
        """Pay the bill."""
        await cycle.ram.load(COUNT)
        paid.append(1)
        if hangs:
            reached.set()
            await trio.sleep_forever()
        return cycle.shown.quote(await cycle.memory.create("Receipt", "Paid."))

    async def think(cycle):
        answer = await cycle.ask(tools=[pay, *cycle.tools])
        if not reached.is_set():
            reached.set()
            await trio.sleep_forever()
        await cycle.say(f"{answer} {len(cycle.ram)}")

    revise = ToolCall("revise", {"id": "Ops:A:Receipt", "text": "Paid in full."})
    model = ScriptedModel(ToolCall("pay"), *[revise] * (not hangs), lambda request: request.turns[-1].text)
    swarm = swarm_of(location, {"A": think}, model=model, **SEEDED)
    swarm.send("Ops:A", "go")
    await cut_off(swarm, reached)
    [answer] = said(await swarm.run())
    assert paid == [1] and ("interrupted" in answer if hangs else answer.endswith("Receipt:2. 1"))


async def test_asyncios_cancellation_is_a_failure_like_any_other(location):
    def library_call() -> str:
        """Call a library."""
        raise asyncio.CancelledError

    async def think(cycle):
        await cycle.say(await cycle.ask(tools=[tool(library_call)]))
        library_call()

    model = ScriptedModel(ToolCall("library_call"), lambda request: request.turns[-1].text)
    summary = await run_once(location, think, model=model)
    assert "Error: CancelledError" in summary.said[0].text and "CancelledError" in summary.dead[1]


async def test_a_bug_in_a_built_in_tool_fails_the_cycle(location, monkeypatch):
    monkeypatch.setattr("brains.tools.memory._show_all", lambda *_: 1 / 0)
    model = ScriptedModel(ToolCall("peek", {"address": "Ops:A"}), "Fine.")
    summary = await run_once(location, {"tools": ["peek"]}, model=model)
    assert "ZeroDivisionError" in summary.dead[1]


@pytest.mark.parametrize(("write", "tier"), [("any", "salient"), ("own", "fading"), ("none", "fading")])
async def test_holding_a_fact_pins_it_only_for_a_brain_that_may_change_it(
    location, store, clock, write, tier
):
    async def hold(cycle):
        await cycle.ram.load("Home:Chat:Umbrella", hold=True)
        assert (await cycle.ram.load("Own")) == cycle.ram["Own"] and "Own" in cycle.ram
        await cycle.ram.unload("Own")

    store.mention("Home:Chat:Umbrella", "The umbrella is in the car.")
    store.create("Ops:A:Own", "Mine.")
    for _ in range(2):
        assert (await run_once(location, {"class": brain_of(hold), "write": write}, clock=clock)).ok
    assert store.get("Home:Chat:Umbrella").tier == tier
