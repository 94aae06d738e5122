"""Several workers are one swarm."""

import time

import pytest
import trio

from brains.testing import ScriptedModel
from ltm.execution import workers
from ltm.store import database_of
from runtime.scheduling import timers
from tests.support.literal_model import turns_in
from tests.support.swarms import brain_of, said, swarm_of

pytestmark = pytest.mark.postgres


async def echo(cycle):
    await cycle.say(cycle.message.text)


async def run_all(swarms):
    summaries = []

    async def run(swarm):
        summaries.append(await swarm.run())

    async with trio.open_nursery() as nursery:
        for swarm in swarms:
            nursery.start_soon(run, swarm)
    return summaries


def inputs(count):
    return [{"to": "Ops:Echo", "text": str(number)} for number in range(count)]


async def test_input_is_delivered_once_and_a_brain_runs_one_cycle_at_a_time(location):
    running, order = set(), []

    async def note(cycle):
        assert not running
        running.add(cycle.id)
        await cycle.scratch.set("last", cycle.message.text)
        order.append(int(cycle.message.text))
        running.clear()

    summaries = await run_all(swarm_of(location, {"Echo": note}, input=inputs(30)) for _ in range(3))
    assert (order, [summary.ok for summary in summaries]) == ([*range(30)], [True] * 3)


async def test_a_timer_fires_once_for_all_workers(location):
    brain = {"class": brain_of(echo), "wake": {"every": "1h"}}
    summaries = await run_all(swarm_of(location, {"Echo": brain}) for _ in range(3))
    assert [text for summary in summaries for text in said(summary)] == ["Your timer has fired."]


async def test_a_worker_whose_clock_is_wrong_waits_for_the_servers_time(location, monkeypatch):
    tries, fire = [], timers._fire
    monkeypatch.setattr(time, "time_ns", lambda: round((time.time() + 86_400) * 1e9))
    monkeypatch.setattr(timers, "_fire", lambda *arguments: (tries.append(1), fire(*arguments))[1])
    with trio.move_on_after(0.5):
        await swarm_of(location, {"Echo": {"class": brain_of(echo), "wake": {"every": "1h"}}}).run(
            forever=True
        )
    assert len(tries) <= 1


async def test_the_runs_budget_is_shared(location, store):
    database_of(store).write(lambda tx: workers.join(tx, 600))  # It keeps the run going between the others.
    model = ScriptedModel(*["Done."] * 20)
    config = {"model": model, "input": inputs(20), "limits": {"run": {"requests": 5}}}
    summaries = await run_all(swarm_of(location, {"Echo": {}}, **config) for _ in range(3))
    assert len(model.requests) == 5
    assert all("limits.run.requests" in summary.stopped for summary in summaries)


async def test_the_compactor_reads_each_turn_once_for_all_workers(location):
    model = ScriptedModel(lambda _: {"facts": []})
    brains = {"Echo": {"class": brain_of(echo), "compactor": "people"}}
    await run_all(swarm_of(location, brains, model=model, input=inputs(10)) for _ in range(3))
    assert [text for request in model.requests for text in turns_in(request)] == [str(n) for n in range(10)]


@pytest.mark.parametrize(("other", "first"), [("z", "0123"), ("0", "4567")])
async def test_workers_begin_with_different_brains_and_each_goes_on_to_all(location, store, other, first):
    database_of(store).write(lambda tx: workers.renew(tx, workers.Worker(other, "run"), 600))
    began = []

    async def note(cycle):
        began.append((cycle.id, cycle.message.text))

    input = [{"to": f"Ops:B{number}", "text": str(number)} for number in range(8)]
    await swarm_of(location, {f"B{number}": note for number in range(8)}, input=input).run()
    texts = [text for _, text in sorted(began)]
    assert (sorted(texts[:4]), sorted(texts)) == ([*first], [*"01234567"])
