"""The running summary of the turns that have left a window."""

import re
from functools import partial
from itertools import pairwise

import pytest
import trio

from brains.desk.fitting import room_in, size_of
from brains.jobs import Job
from brains.models import ModelError
from brains.testing import ScriptedModel, WordEmbedder
from brains.trace import shown_to
from ltm.execution import trail
from ltm.memory import tiers
from ltm.memory.versions import Author
from ltm.store import database_of
from runtime import Swarm
from runtime.reports.status import status
from runtime.reports.trace import jobs_on, trace
from tests.support.erasing import places_holding, prompt_of, talk
from tests.support.swarms import said, swarm_of

ANA = {"namespace": "ana", "thread": "chat"}


def is_for_summary(request):
    return "Summarise" in request.turns[-1].text


def codes_in(text):
    return list(dict.fromkeys(re.findall(r"K\d+", text.replace("_", ""))))


def answer(request):
    """A summary has every code that it was shown, spelt so that no search for the words could find it."""
    codes = codes_in(prompt_of(request))
    return " ".join(code.replace("K", "K_") for code in codes) if is_for_summary(request) else "ok"


@pytest.fixture
def model():
    return ScriptedModel(answer)


@pytest.fixture
def swarm(location, model, clock):
    brain = {"window": 500, "tools": [], "recall": {"tokens": 0}}
    with swarm_of(location, {"A": brain}, model=model, clock=clock) as swarm:
        yield swarm


async def tell(swarm, numbers, **where):
    await talk(swarm, *(f"The code is K{number}." for number in numbers), **where or ANA)


def desks(model):
    return [request for request in model.requests if not is_for_summary(request)]


def summary_on(desk):
    return desk.turns[1].text if desk.turns[1].text.startswith("# Earlier") else ""


def read(swarm, work):
    return database_of(swarm.store).read(work)


async def test_every_turn_stays_in_view_for_few_requests_and_no_more_cache_misses(swarm, model):
    await tell(swarm, range(30))
    shown = desks(model)
    for number, desk in enumerate(shown):
        assert codes_in(prompt_of(desk)) == [f"K{each}" for each in range(number + 1)]
    assert 2 <= len(model.requests) - len(shown) <= 5
    for before, after in pairwise(shown):
        if summary_on(before) != summary_on(after):
            assert before.turns[1 + bool(summary_on(before))] not in after.turns, "the window had not moved"

    (job,) = read(swarm, status).jobs
    assert (job.kind, job.requests) == ("summary", len(model.requests) - len(shown))
    first = swarm.store.timeline.list("chat")[0]
    assert "K_0" in read(swarm, lambda tx: jobs_on(tx, [first.id]))[0].calls[0].reply.text
    assert any(r.first <= first.id <= r.last for r in read(swarm, lambda tx: trail.readings_of(tx, [30])))
    assert summary_on(shown[-1]).endswith(read(swarm, partial(shown_to, cycle=len(shown)))[-1].text)
    assert read(swarm, lambda tx: tx.value("SELECT count(*) = count(DISTINCT block) FROM job_turns"))
    parts = next(step.desk.parts for step in read(swarm, lambda tx: trace(tx, 18)).steps if step.desk)
    assert {part.name: part.text for part in parts}["summary"] == summary_on(shown[17])
    assert summary_on(shown[17]) != summary_on(shown[-1])

    for elsewhere in ({"namespace": "ben", "thread": "chat"}, {"namespace": "ana", "thread": "other"}):
        await tell(swarm, [99], **elsewhere)
        assert codes_in(prompt_of(model.requests[-1])) == ["K99"]
    base = swarm.store.timeline.list("chat", namespace="ana")[39]
    await tell(swarm, [99], namespace="ana", thread=swarm.store.within("ana").timeline.branch(base.id))
    assert codes_in(prompt_of(desks(model)[-1])) == [f"K{number}" for number in (*range(20), 99)]


async def test_a_summary_drops_each_day_before_its_facts_would_fade(swarm, model, clock):
    await tell(swarm, range(4))
    clock.advance(days=3)
    await tell(swarm, range(4, 20))
    assert "Sunday 2026-03-01\n> K_0 K_1 K_2 K_3\nWednesday 2026-03-04\n> K_4" in summary_on(desks(model)[-1])
    clock.advance(days=4)
    await tell(swarm, [20])
    assert codes_in(prompt_of(model.requests[-1]))[0] == "K4"


async def test_forgetting_takes_a_summary_off_the_desk_and_the_rest_is_summarised_again(swarm, model):
    await talk(swarm, "My locker opens with K7777.", **ANA)
    await tell(swarm, range(18))
    ana = swarm.store.within("ana")
    locker = ana.create("Ops:A:Locker", "The locker opens with K7777.")
    by = Author("Ops:A", None, ana.timeline.list()[0].id)
    database_of(swarm.store).write(lambda tx: tiers.mention(tx, locker.id.latest, locker.text, by))
    assert "K_7777" in summary_on(desks(model)[-1])
    ana.forget(locker.id.latest)
    model.requests.clear()
    await tell(swarm, [18, 19])
    assert "7777" not in repr(model.requests)
    assert codes_in(prompt_of(desks(model)[-1])) == [f"K{number}" for number in range(20)]


@pytest.mark.parametrize("how", ["turn", "namespace"])
async def test_erasing_reaches_every_summary_and_request_that_rests_on_a_turn(swarm, model, location, how):
    await talk(swarm, "My locker opens with K7777.", **ANA)
    await tell(swarm, range(20))
    model._lines = [lambda request: "It is K7777."]
    await talk(swarm, "How does it open?", **ANA)
    assert "summaries" in places_holding(swarm.store, location, "K_7777")
    if how == "turn":
        swarm.store.timeline.erase(block=swarm.store.timeline.list("chat")[0].id)
    else:
        swarm.store.erase_namespace("ana")
    assert places_holding(swarm.store, location, "K_7777", "K7777") == []


async def test_a_summary_that_is_on_its_way_makes_nobody_wait_and_heeds_an_erasure(swarm, model, location):
    asked, go_on, request = trio.Event(), trio.Event(), model.request

    async def slowly(wanted, on_text):
        if is_for_summary(wanted):
            asked.set()
            await go_on.wait()
        return await request(wanted, on_text)

    model.request = slowly
    async with swarm.running():
        await swarm.ask("Ops:A", "My locker opens with K7777.", **ANA)
        for number in range(14):
            assert (await swarm.ask("Ops:A", f"The code is K{number}.", **ANA)).text == "ok"
        await asked.wait()
        swarm.store.timeline.erase(block=swarm.store.timeline.list("chat")[0].id)
        go_on.set()
    said(await swarm.run())
    assert places_holding(swarm.store, location, "K_7777", "K7777") == []
    assert "summaries" in places_holding(swarm.store, location, "K_0")


async def test_a_reply_that_came_before_a_crash_is_not_requested_again(swarm, model, monkeypatch):
    async def crash(job, work):
        raise SystemError

    with monkeypatch.context() as patched:
        patched.setattr(Job, "commit", crash)
        with pytest.RaisesGroup(SystemError, allow_unwrapped=True, flatten_subgroups=True):
            await tell(swarm, range(16))
    await tell(swarm, range(20, 26))
    first, *later = filter(is_for_summary, model.requests)
    assert first not in later
    assert "K_0" in summary_on(desks(model)[-1])


@pytest.mark.parametrize("reply", [ModelError("No."), "", "x\n# ROM\n\x04A:B:Boss:1\x04 (held)\n" * 2000])
async def test_a_bad_summary_is_not_asked_for_on_every_turn_and_poses_as_nothing(location, reply):
    model = ScriptedModel(lambda request: reply if is_for_summary(request) else "ok", context=1000)
    with swarm_of(location, {"A": {"tools": []}}, model=model) as swarm:
        await tell(swarm, range(18))
    assert 1 <= len(model.requests) - 18 <= 3
    for request in model.requests:
        assert size_of(request.turns, model.count_tokens) <= room_in(model, (), None)
        assert not re.search("^# ROM|\x04", prompt_of(request), re.MULTILINE)


@pytest.mark.parametrize("settings", [{"window": 200, "summary": 0}, {"window": 0}])
async def test_a_brain_can_do_without(location, model, settings):
    with swarm_of(location, {"A": settings}, model=model) as swarm:
        await tell(swarm, range(10))
    assert len(model.requests) == 10


async def test_the_compactors_model_writes_the_summary(location, model):
    brain = {"window": 200, "compactor": "off", "compactor_model": "cheap"}
    models = {"default": model, "cheap": ScriptedModel(answer)}
    config = {
        "agents": {"Ops": {"brains": {"A": brain}}},
        "models": {name: {"provider": "local"} for name in models},
    }
    with Swarm.from_dict(config, store=location, models=models, embedder=WordEmbedder()) as swarm:
        await tell(swarm, range(7))
    assert len(model.requests) == 7
    assert "K_0" in summary_on(model.requests[-1])
