"""A tool loop that outgrows the context is compacted, and loses nothing that the model needs."""

from itertools import pairwise

import pytest
import trio

from brains.desk.fitting import size_of
from brains.models import ToolCall
from brains.testing import ScriptedModel
from brains.tokens import estimate_tokens
from brains.trace import trace
from ltm.store import database_of
from tests.support.resuming import cut_off
from tests.support.swarms import said, swarm_of

FILLER = "The crew checked every mooring and found the ropes sound. " * 120
UNLIMITED = {"cycle": {"requests": None}, "retries": 0}


def report(number: int) -> str:
    """Read a report."""
    return f"{FILLER}TOTAL-{number}."


def save(text: str) -> str:
    """Save a text."""
    return "Saved."


def following(calls):
    """A model that makes these calls, one reply after another, and sums up when it is asked to."""
    left = list(calls)
    return ScriptedModel(
        lambda request: "My summary." if not request.tools else left.pop(0) if left else "Done."
    )


def swarm_for(location, model, names=None, **config):
    tools = {"report": {"python": report}, "save": {"python": save}} | config.pop("tools", {})
    brain = {} if names is None else {"tools": names}
    swarm = swarm_of(location, {"A": brain}, model=model, tools=tools, limits=UNLIMITED, **config)
    swarm.send("Ops:A", "go")
    return swarm


def reports(count):
    return [ToolCall("report", {"number": number}) for number in range(count)]


def assert_sound(swarm, model):
    """Each request fits, and the trace has it as it was sent."""
    for request in model.requests:
        assert size_of(request.turns, estimate_tokens) <= model.context - model.max_tokens
    steps = database_of(swarm.store).read(lambda tx: trace(tx, 1)).steps
    assert [step.call.request for step in steps if step.call] == model.requests


@pytest.mark.sqlite
async def test_two_hundred_long_results_each_reach_the_model_whole(location):
    model = following(reports(200))
    with swarm_for(location, model) as swarm:
        assert said(await swarm.run()) == ["Done."]
        assert_sound(swarm, model)
    asked = [request for request in model.requests if request.tools]
    assert all(f"{FILLER}TOTAL-{n}." in request.turns[-1].text for n, request in enumerate(asked[1:]))
    grown = [now.turns[: len(before.turns)] == before.turns for before, now in pairwise(asked)]
    assert sum(grown) > 0.8 * len(grown)
    assert "My summary." in asked[-1].turns[2].text
    warned = next(n for n, request in enumerate(asked) if "context is filling up" in request.turns[-1].text)
    assert warned <= grown.index(False)


async def test_a_brain_without_read_block_can_read_its_own_results_again_and_nothing_else(location):
    again = [ToolCall("read_block", {"block": block}) for block in (6, 1)]
    model = following([*reports(20), again])
    with swarm_for(location, model, ["report"]) as swarm:
        assert said(await swarm.run()) == ["Done."]
        assert_sound(swarm, model)
    assert [len(request.tools) for request in (model.requests[0], model.requests[-1])] == [1, 2]
    *_, own, other = model.requests[-1].turns
    assert "read_block(block=6)" in model.requests[-1].turns[3].text
    assert "TOTAL-0." in own.text and other.text.startswith("Error")


@pytest.mark.parametrize("sizes", [[2] * 30, [40]], ids=["together", "alone"])
async def test_long_arguments_give_way_too(location, sizes):
    model = following(ToolCall("save", {"text": f"{n} {FILLER * size}"}) for n, size in enumerate(sizes))
    with swarm_for(location, model) as swarm:
        assert said(await swarm.run()) == ["Done."]
        assert_sound(swarm, model)
    assert "read_block" in model.requests[-1].turns[2].calls[0].arguments["text"]


async def test_more_results_at_once_than_fit_share_the_room(location):
    model = following([reports(30)])
    with swarm_for(location, model) as swarm:
        assert said(await swarm.run()) == ["Done."]
        assert_sound(swarm, model)
    assert all("For more: read_block" in turn.text for turn in model.requests[1].turns[3:])


async def test_a_memory_that_has_left_the_prompt_must_be_read_again_to_be_revised(location):
    revise = ToolCall("revise", {"id": "Ops:A:Plan", "text": "New."})
    model = following([ToolCall("read", {"id": "Ops:A:Plan"}), *reports(20), revise, revise])
    with swarm_for(location, model, memories={"Ops:A:Plan": "A long plan. " * 40}) as swarm:
        await swarm.run()
    refused, accepted = (request.turns[-1].text for request in model.requests[-2:])
    assert "Not revised" in refused and "It is now" in accepted


async def test_a_compacted_loop_resumes_with_the_prompt_that_it_had(location):
    reached = trio.Event()

    async def hang() -> str:
        """Wait."""
        reached.set()
        await trio.sleep_forever()

    model = following([*reports(20), ToolCall("hang")])
    with swarm_for(location, model, tools={"hang": {"python": hang}}) as swarm:
        await cut_off(swarm, reached)
        assert said(await swarm.run()) == ["Done."]
        assert_sound(swarm, model)
    before, after = model.requests[-2:]
    assert after.turns[: len(before.turns)] == before.turns
