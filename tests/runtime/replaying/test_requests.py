"""Which requests of a replay go to the model, and what they hold."""

import asyncio

import trio

from brains.desk.layout import SUMMARY_TITLE
from brains.models import ModelRefused, ToolCall
from brains.testing import ScriptedModel
from tests.support.steelworks import (
    PRICE,
    after_asking,
    answer,
    export_of,
    replay,
    texts,
)
from tests.support.swarms import swarm_of


def test_new_instructions_get_the_memory_window_and_rom_as_they_stood(works):
    with works.swarm(rom={"shift": "early"}) as swarm:
        swarm.store.create(PRICE, "Steel costs 900.")
        swarm.store.mention("Ops:Buyer:Yard", "The steel yard is muddy.")
        for text in ("First, my zebra.", "What does steel cost?", "Last, my yak."):
            swarm.send("Ops:Rep1", text)
        trio.run(swarm.run)
        then = works.model.requests[1]
        swarm.store.update(PRICE, "Steel costs 5.")
        swarm.store.forget("Ops:Buyer:Yard")
        works.clock.advance(days=30)
    with works.swarm({"instructions": "Be a pirate."}, rom={"shift": "late"}) as swarm:
        (result,) = replay(swarm, [2])
    now = works.model.requests[-1]
    assert texts(result.after.said) == ["Ahoy: 900"]
    assert now.turns[1:] == then.turns[1:]
    assert now.turns[0].text == f"Be a pirate.\n\n{then.turns[0].text}"


def test_a_new_desk_has_the_summary_and_the_dates_that_the_cycle_had(location, clock, tmp_path):
    model = ScriptedModel(lambda request: f"Reply {len(model.requests)}.")

    def swarm_with(instructions):
        brain = {"window": 200, "tools": [], "instructions": instructions}
        return swarm_of(location, {"Rep": brain}, model=model, clock=clock)

    with swarm_with("Be brief.") as swarm:
        for number in range(14):
            swarm.send("Ops:Rep", f"This is what I have to say on subject {number}.", thread="t")
            trio.run(swarm.run)
            clock.advance(hours=1)
    then = next(
        each
        for each in model.requests
        if "subject 9" in each.turns[-1].text and each.turns[0].text.startswith("Be")
    )
    assert SUMMARY_TITLE in "".join(texts(then.turns))
    clock.advance(days=30)
    with swarm_with("Be brief.") as swarm:
        assert replay(swarm, [10], save=tmp_path / "case.jsonl")[0].requests == 0
    with swarm_with("Be terse.") as swarm:
        before = export_of(swarm.store)
        for source in (None, tmp_path / "case.jsonl"):
            assert replay(swarm, [10], file=source)[0].requests == 1
            assert [text.replace("terse", "brief") for text in texts(model.requests[-1].turns)] == texts(
                then.turns
            )
        assert export_of(swarm.store) == before


def test_only_a_request_that_differs_or_is_live_goes_to_the_model(works):
    class Other(ScriptedModel):
        pass

    with after_asking(works, "What does steel cost?") as swarm:
        assert [replay(swarm, live=live)[0].requests for live in (False, True)] == [0, 1]
    with works.swarm({"window": 5_000}) as swarm:
        assert replay(swarm)[0].requests == 0
    with works.swarm({"recall": {"tokens": 0}}) as swarm:
        assert texts(replay(swarm)[0].after.said) == ["Steel: unknown"]
    works.model = Other("No idea.")
    with works.swarm() as swarm:
        (result,) = replay(swarm)
    assert (texts(result.after.said), result.usage.output_tokens > 0) == (["No idea."], True)


def test_only_a_new_request_needs_the_models_key(works):
    class Hosted(ScriptedModel):
        key = "a key"

        async def open(self):
            if not self.key:
                raise ModelRefused("It needs a key.")

    works.model = Hosted(answer)
    with after_asking(works, "Look it up.") as swarm:
        works.model.key = None
        (free,), (live,) = replay(swarm), replay(swarm, live=True)
    assert (free.after.ending, free.changed) == ("done", False)
    assert (live.after.ending, "needs a key" in live.after.reason) == ("stopped", True)


def test_a_long_tool_loop_that_was_compacted_replays_for_free_under_asyncio(location):
    def page(number: int) -> str:
        """Read a page."""
        return f"Page {number}. " + "word " * 400

    def reader(request):
        number = len(model.requests)
        return ToolCall("page", {"number": number}) if request.tools and number < 12 else "Read."

    model = ScriptedModel(reader, context=3_000)
    with swarm_of(
        location, {"Rep": {"tools": ["page"]}}, model=model, tools={"page": {"python": page}}
    ) as swarm:
        swarm.send("Ops:Rep", "Read the book.")
        trio.run(swarm.run)
        (result,) = asyncio.run(swarm.replay())
    assert "read_block(block=" in "".join(texts(model.requests[-1].turns))
    assert (texts(result.after.said), result.changed, result.requests) == (["Read."], False, 0)


def test_a_replay_keeps_to_the_budgets_of_a_run(works):
    after_asking(works, *["What does steel cost?"] * 3).close()
    with works.swarm(limits={"run": {"requests": 2}}) as swarm:
        seen = []
        results = replay(swarm, live=True, progress=lambda *count: seen.append(count))
    assert sorted(each.after.ending for each in results) == ["done", "done", "stopped"]
    assert "limits.run.requests" in "".join(each.after.reason or "" for each in results)
    assert (len(works.model.requests), seen) == (5, [(1, 3), (2, 3), (3, 3)])
    assert not any(each.changed for each in results)


def test_the_store_takes_writes_while_the_model_answers_and_a_running_swarm_keeps_its_model(works):
    class Model(ScriptedModel):
        closed = 0

        async def close(self):
            self.closed += 1

    def meddle(request):
        swarm.store.create("Ops:Rep:Meanwhile", "Written.", rename=True)
        return answer(request)

    works.model = Model(meddle)
    with works.swarm() as swarm, swarm.running():
        swarm.ask_sync("Ops:Rep", "Hello.")
        assert replay(swarm, live=True)[0].requests == 1
        assert (works.model.closed, len(swarm.store.list())) == (0, 2)
