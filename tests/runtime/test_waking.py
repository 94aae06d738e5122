from datetime import datetime, time
from time import monotonic
from zoneinfo import ZoneInfo

import pytest
import trio

from ltm import NotFound
from ltm.times import from_micros, to_micros
from runtime.plan import WakePlan
from runtime.scheduling.timers import next_firing
from tests.support.swarms import brain_of, said, swarm_of

PLAN = "Ops:Shared:Plan"


@brain_of
async def Teller(cycle):
    await cycle.say(f"{cycle.message.speaker}: {cycle.rom.get('status')}")


async def test_a_timer_fires_once_when_it_is_due_and_keeps_no_run_alive(location, clock):
    fired = []
    for minutes in (0, 59, 2, 0, 600):
        clock.advance(minutes=minutes)
        swarm = swarm_of(location, {"A": {"class": Teller, "wake": {"every": "1h"}}}, clock=clock)
        fired.append(len(said(await swarm.run())))
    assert fired == [1, 0, 1, 0, 1]


async def test_timers_go_on_after_a_run_with_a_clock_that_was_a_year_ahead(location, clock):
    fired = []
    for hours in (0, 365 * 24, -365 * 24, 0.5, 0.5):
        clock.advance(hours=hours)
        swarm = swarm_of(location, {"A": {"class": Teller, "wake": {"every": "1h"}}}, clock=clock)
        fired.append(len(said(await swarm.run())))
    assert fired == [1, 1, 1, 0, 1]


async def test_a_timer_follows_a_clock_that_is_set_back_during_a_run(location, clock):
    async def think(cycle):
        if clock().year == start.year:
            clock.advance(days=-730)
        else:
            swarm.stop()

    start = clock()
    swarm = swarm_of(location, {"A": {"class": brain_of(think), "wake": {"every": "1h"}}}, clock=clock)
    with trio.fail_after(30):
        assert (await swarm.run(forever=True)).cycles == 2


async def test_a_timer_and_a_source_that_outpace_their_brain_keep_no_run_alive(location):
    async def slow(cycle):
        await trio.sleep(0.2)

    brains = {"A": {"class": brain_of(slow), "wake": {"every": "10ms", "rom": ["ticks"]}}}
    swarm = swarm_of(location, brains, rom={"ticks": {"python": lambda: str(monotonic()), "every": 0.01}})
    assert (await swarm.run()).cycles == 1


async def test_a_timer_goes_on_firing_in_a_run_without_end(location):
    async def think(cycle):
        await cycle.scratch.set("n", n := await cycle.scratch.get("n", 0) + 1)
        if n == 3:
            swarm.stop()

    swarm = swarm_of(location, {"A": {"class": brain_of(think), "wake": {"every": "20ms"}}})
    assert (await swarm.run(forever=True)).cycles == 3


def test_a_daily_timer_fires_once_a_day_across_clock_changes():
    zone = ZoneInfo("Europe/Lisbon")
    plan = WakePlan("Ops:A", at=(time(1, 30),), timezone=zone)
    for month, day in ((3, 27), (10, 23)):
        moment, days = to_micros(datetime(2026, month, day, 12, tzinfo=zone)), []
        for _ in range(4):
            moment = next_firing(plan, moment)
            days.append(from_micros(moment).astimezone(zone))
        assert [fired.day for fired in days] == list(range(day + 1, day + 5))
        assert days[0].time() == days[-1].time() == time(1, 30)


async def test_a_watched_memory_wakes_once_for_changes_made_while_nothing_ran(location):
    brains = {"A": {"class": Teller, "wake": {"memories": [PLAN]}}}
    with swarm_of(location, brains, memories={PLAN: "red"}) as swarm:
        assert said(await swarm.run()) == []
        swarm.store.update(PLAN, "blue")
        swarm.store.update(PLAN, "green")
        assert [len(said(await swarm.run())) for _ in range(2)] == [1, 0]
        swarm.store.forget(PLAN)
        assert said(await swarm.run()) == ["watch: None"]


async def test_a_write_wakes_other_watchers_and_two_of_them_cannot_loop(location):
    async def touch(cycle):
        await cycle.memory.modify(PLAN, lambda text: text + "!")

    watcher = {"class": brain_of(touch), "wake": {"memories": [PLAN]}}
    config = {"memories": {PLAN: "red"}, "limits": {"hops": 3}}
    alone = swarm_of(location, {"A": watcher}, **config)
    alone.send("Ops:A", "go")
    assert (await alone.run()).cycles == 1
    pair = swarm_of(location, {"A": watcher, "B": watcher}, **config)
    pair.send("Ops:A", "go")
    [reason] = (await pair.run()).dead.values()
    assert "limits.hops" in reason


async def test_a_watched_rom_value_wakes_its_brain(location, tmp_path):
    heard, hear = trio.open_memory_channel(10)

    async def think(cycle):
        await heard.send(cycle.rom["status"])

    (tmp_path / "status.txt").write_text("green")
    brains = {"A": {"class": brain_of(think), "wake": {"rom": ["status"]}}}
    swarm = swarm_of(location, brains, rom={"status": {"file": "status.txt", "every": 0.02}}, folder=tmp_path)
    assert (await swarm.run()).cycles == 0
    async with trio.open_nursery() as nursery:
        nursery.start_soon(lambda: swarm.run(forever=True))
        (tmp_path / "new.txt").write_text("amber")
        (tmp_path / "new.txt").replace(tmp_path / "status.txt")
        assert await hear.receive() == "amber"
        swarm.rom.set("status", "red")
        assert await hear.receive() == "red"
        swarm.stop()


async def test_the_narrowest_rom_scope_wins_and_a_set_value_outlasts_a_restart(location):
    brains = {"A": {"class": Teller, "rom": {"status": "mine"}}, "B": {"class": Teller}}
    swarm_of(location, brains).rom.set("status", "the agent's", "Ops")
    swarm = swarm_of(location, brains, rom={"status": "the swarm's"})
    swarm.send("Ops:A", "go")
    swarm.send("Ops:B", "go")
    assert sorted(said(await swarm.run())) == ["user: mine", "user: the agent's"]


async def test_a_rom_scope_may_be_in_any_case_and_an_unknown_one_is_refused(location):
    swarm = swarm_of(location, {"A": {"class": Teller}, "B": {"class": Teller}})
    swarm.rom.set("status", "the agent's", "OPS")
    swarm.rom.set("status", "mine", "ops:a")
    with pytest.raises(NotFound, match="Did you mean"):
        swarm.rom.set("status", "nobody's", "Ops:Aa")
    swarm.send("Ops:A", "go")
    swarm.send("Ops:B", "go")
    assert sorted(said(await swarm.run())) == ["user: mine", "user: the agent's"]


async def test_a_swarm_that_is_still_starting_can_be_stopped_and_not_run_twice(location):
    swarm = swarm_of(location, {"A": {"class": Teller}})
    swarm.send("Ops:A", "go")
    async with trio.open_nursery() as nursery:
        nursery.start_soon(lambda: swarm.run(forever=True))
        while not swarm._runner._working:
            await trio.lowlevel.checkpoint()
        swarm.stop()
        with pytest.raises(RuntimeError, match="running already"):
            await swarm.run()
    assert said(await swarm.run()) == ["user: None"]
