import threading
from datetime import UTC, datetime, timedelta

import pytest
import trio
import trio.testing

import rom
from rom import ROM, Source
from rom.feed import SNAPSHOT_WAIT
from rom.memory import START_WAIT
from runtime.config.sources import SOURCES


def source(**keys):
    kind = SOURCES[next(iter(keys))]
    return kind(kind.Options(**keys))


class Gauge(Source):
    """A plug-in whose next read gives `value`, raises it, or hangs if it is None."""

    value = "1"
    reads = 0

    async def read(self, now):
        self.reads += 1
        await (trio.sleep_forever() if self.value is None else trio.sleep(0.01))
        if isinstance(self.value, Exception):
            raise self.value
        return self.value


class EagerGauge(Gauge):
    kind = "eager"


async def running(nursery, **sources):
    memory, changes = ROM(), []
    for name, each in sources.items():
        memory.add(name, each)
    await nursery.start(memory.run, lambda *change: changes.append(change))
    return memory, changes


def test_the_package_exports_three_names():
    assert rom.__all__ == ["ROM", "Snapshot", "Source"]


async def test_a_narrower_scope_overrides_a_wider_one():
    memory = ROM()
    memory.set("tone", "plain")
    memory.set("team", "all")
    memory.add("tone", source(text="terse"), "Ops")
    memory.set("tone", "kind", "Ops:Greeter")
    assert await memory.snapshot("Other") == {"tone": "plain", "team": "all"}
    assert (await memory.snapshot("Ops", "Ops:Worker"))["tone"] == "terse"
    assert (await memory.snapshot("Ops", "Ops:Greeter"))["tone"] == "kind"


async def test_a_set_value_hides_a_source_and_its_changes_until_unset(nursery, autojump_clock):
    gauge = Gauge()
    memory, changes = await running(nursery, load=gauge)
    before = await memory.snapshot()
    memory.set("load", "fixed")
    memory.set("load", "fixed")
    gauge.value = "2"
    await trio.sleep(60)
    assert (before["load"], (await memory.snapshot())["load"], changes) == ("1", "fixed", [("load", "")])
    memory.unset("load")
    memory.unset("load")
    assert ((await memory.snapshot())["load"], len(changes)) == ("2", 2)


async def test_text_and_set_values_need_no_checkpoint(nursery):
    memory, _ = await running(nursery, rules=source(text="Be brief."))
    memory.set("mode", "on")
    with trio.testing.assert_no_checkpoints():
        assert await memory.snapshot("Ops") == {"rules": "Be brief.", "mode": "on"}


async def test_a_clock_is_read_for_each_snapshot_and_wakes_nobody(nursery):
    now, changes = datetime(2026, 3, 29, 0, 30, tzinfo=UTC), []
    memory = ROM(clock=lambda: now)
    memory.add("now", source(clock="Europe/Lisbon"))
    await nursery.start(memory.run, lambda *change: changes.append(change))
    assert (await memory.snapshot())["now"] == "Sunday 2026-03-29 00:30:00 UTC+00:00 (Europe/Lisbon)"
    now += timedelta(hours=1)
    assert (await memory.snapshot())["now"] == "Sunday 2026-03-29 02:30:00 UTC+01:00 (Europe/Lisbon)"
    assert changes == []


async def test_a_snapshot_lists_stable_values_first(nursery, autojump_clock):
    broken = Gauge()
    broken.value = OSError("unplugged")
    memory, _ = await running(nursery, now=source(clock="UTC"), load=broken, rules=source(text="é"))
    memory.set("mode", "on")
    snapshot = await memory.snapshot()
    assert list(snapshot) == ["rules", "mode", "load", "now"]
    assert (snapshot.stale, snapshot.changing, snapshot["rules"]) == ({"load"}, {"load", "now"}, "é")
    with pytest.raises(KeyError, match="rules, mode, load, now"):
        snapshot["rule"]
    with pytest.raises(TypeError):
        snapshot["rules"] = "none"


@pytest.mark.parametrize("fault", [None, OSError("unplugged")])
async def test_a_faulty_source_keeps_its_last_value_and_recovers(nursery, autojump_clock, fault):
    gauge = Gauge()
    memory, changes = await running(nursery, load=gauge)
    gauge.value = fault
    await trio.sleep(60)
    with trio.testing.assert_no_checkpoints():
        snapshot = await memory.snapshot()
    assert (snapshot["load"], snapshot.stale, changes) == ("1", {"load"}, [])
    gauge.value = "2"
    await trio.sleep(60)
    snapshot = await memory.snapshot()
    assert (snapshot["load"], snapshot.stale, changes) == ("2", set(), [("load", "")])


async def test_a_hanging_source_does_not_hold_up_the_start(nursery, autojump_clock):
    gauge = Gauge(Gauge.Options(timeout=600))
    gauge.value = None
    memory, _ = await running(nursery, load=gauge)
    assert (trio.current_time(), (await memory.snapshot()).stale) == (START_WAIT, {"load"})


async def test_snapshots_taken_together_share_one_read(nursery, autojump_clock):
    gauge, seen = EagerGauge(), []
    memory, _ = await running(nursery, load=gauge)
    gauge.value = "2"

    async def look():
        seen.append((await memory.snapshot())["load"])

    async with trio.open_nursery() as cycles:
        for _ in range(100):
            cycles.start_soon(look)
    assert (seen, gauge.reads) == (["2"] * 100, 2)


async def test_a_hanging_eager_source_is_waited_for_only_once(nursery, autojump_clock):
    gauge = EagerGauge()
    memory, _ = await running(nursery, load=gauge)
    gauge.value, started = None, trio.current_time()
    for _ in range(10):
        assert (await memory.snapshot()).stale == {"load"}
        await trio.sleep(7)
    assert trio.current_time() - started == pytest.approx(70 + SNAPSHOT_WAIT)


async def test_a_file_changed_just_before_a_snapshot_shows_in_it(nursery, tmp_path, mock_clock):
    file = tmp_path / "status.txt"
    file.write_text("0")
    memory, changes = await running(nursery, status=source(file=file))
    for n in range(1, 20):
        file.write_text(str(n))
        assert (await memory.snapshot())["status"] == str(n)
    file.unlink()
    snapshot = await memory.snapshot()
    assert (snapshot["status"], snapshot.stale, len(changes)) == ("19", {"status"}, 19)


async def test_a_function_that_hangs_takes_one_thread_however_often_it_is_read():
    release, calls = threading.Event(), []
    memory = ROM()
    memory.add("slow", source(python=lambda: (calls.append(1), release.wait()), timeout=0.05))
    for _ in range(4):
        assert (await memory.snapshot()).stale == {"slow"}
    assert len(calls) <= 1
    release.set()


async def test_a_source_added_while_running_is_followed(nursery, autojump_clock):
    memory, changes = await running(nursery)
    memory.add("load", Gauge(), "Ops")
    await trio.sleep(1)
    assert (await memory.snapshot("Ops"), changes) == ({"load": "1"}, [("load", "Ops")])
    with pytest.raises(ValueError, match="already has"):
        memory.add("load", Gauge(), "Ops")
