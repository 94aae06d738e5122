from datetime import timedelta

import pytest
import trio

from brains import tool
from brains.models.base import Request, ToolCall, Turn
from brains.testing import Harness, ScriptedModel
from ltm.execution import journal
from ltm.store import database_of
from tests.support.swarms import said, swarm_of

FARO, PORTO = "Ana lives in Faro.", "Ana lives in Porto."
STATES_PORTO = {"facts": [{"fact": PORTO, "keyword": "AnaHomeCity"}]}
NOTHING = {"intent": "other", "facts": []}
CORRECTS = ({"relation": "changed"}, {"can_both_be_true": False})


def small(*lines):
    model = ScriptedModel(*lines)
    model.small = True
    return model


def texts(harness):
    return {str(memory.id): memory.text for memory in harness.store.list()}


def test_a_new_fact_is_remembered_under_its_keyword_and_then_the_model_replies():
    with Harness(model=small(STATES_PORTO, "Noted.")) as harness:
        assert [block.text for block in harness.run(PORTO).said] == ["Noted."]
        assert texts(harness) == {"Test:Brain:AnaHomeCity:1": PORTO}


def test_a_correction_revises_the_memory():
    model = small(STATES_PORTO, *CORRECTS, "Noted.")
    with Harness(model=model, memories={"Other:Brain:City": FARO}) as harness:
        harness.run(PORTO)
        assert texts(harness) == {"Other:Brain:City:2": PORTO}


def test_a_repeat_writes_nothing():
    with Harness(model=small(STATES_PORTO, "Yes."), memories={"Test:Brain:City": PORTO}) as harness:
        assert harness.run(PORTO).wrote == []


def test_a_different_fact_with_a_taken_keyword_gets_a_memory_of_its_own():
    model = small(STATES_PORTO, {"relation": "separate"}, "Noted.")
    with Harness(model=model, memories={"Test:Brain:AnaHomeCity": FARO}) as harness:
        harness.run(PORTO)
        assert sorted(texts(harness).values()) == [FARO, PORTO]


def test_a_memory_that_changes_meanwhile_is_compared_again():
    lines = iter([STATES_PORTO, *CORRECTS, {"relation": "separate"}, "Noted."])

    def answer(request):
        if (line := next(lines)) == CORRECTS[1]:
            harness.store.update("Test:Brain:City", "Ana works in Porto.")
        return line

    with Harness(model=small(answer), memories={"Test:Brain:City": FARO}) as harness:
        harness.run(PORTO)
        assert sorted(texts(harness).values()) == [PORTO, "Ana works in Porto."]


def test_a_memory_that_it_may_not_change_stays_beside_the_new_one():
    model = small(STATES_PORTO, *CORRECTS, "Noted.")
    with Harness(model=model, memories={"Other:Brain:City": FARO}, write="own") as harness:
        harness.run(PORTO)
        assert texts(harness) == {"Other:Brain:City:1": FARO, "Test:Brain:AnaHomeCity:1": PORTO}


@pytest.mark.parametrize(("lines", "write"), [([NOTHING], "any"), ([], "none")])
def test_with_nothing_to_file_the_model_gets_the_desk_and_no_tools(lines, write):
    with Harness(model=small(*lines, "In Faro."), memories={"Test:Brain:City": FARO}, write=write) as harness:
        assert harness.run("Where does Ana live?").wrote == []
        request = harness.model.requests[len(lines)]
        assert FARO in request.turns[-1].text
        assert request.tools == ()


def test_a_message_is_read_with_the_turns_before_it_and_a_mistake_was_never_true():
    meant = {"intent": "retract", "facts": [{"quote": "Porto", "fact": PORTO, "keyword": "City"}]}
    model = small({"facts": [{"fact": FARO, "keyword": "City"}]}, "Faro!", meant, *CORRECTS, "Oh.")
    with Harness(model=model) as harness:
        said_at = harness.run(FARO).message.at
        harness.clock.advance(days=1)
        harness.run("I meant Porto.")
        assert model.requests[2].turns[-1].text.splitlines() == [
            "Date: Monday 2026-03-02",
            f"(earlier) The user: {FARO}",
            "(earlier) Assistant: Faro!",
            "(message) The user: I meant Porto.",
        ]
        assert harness.store.get("Test:Brain:City", valid_at=said_at + timedelta(hours=1)).text == PORTO


def test_a_request_to_remember_pins_a_fading_fact():
    keep = {"intent": "remember", "facts": [{"quote": "Never forget", "fact": PORTO, "keyword": "City"}]}
    with Harness(model=small(keep, "I won't.")) as harness:
        fading = harness.store.mention("Test:Brain:City", PORTO)
        harness.run("Never forget where Ana is.")
        assert harness.store.get(fading.id).tier == "salient"


def test_a_dropped_fact_is_a_step_of_the_trace():
    invented = {"facts": [{"quote": "I keep bees", "fact": "Ana keeps bees.", "keyword": "Bees"}]}
    with Harness(model=small(invented, "Hi.")) as harness:
        cycle = harness.run("Hello.").cycle
        assert texts(harness) == {}
        steps = [block.text for block in harness.store.timeline.list(cycle=cycle)]
        assert any("Ana keeps bees" in text and "quotation is not in the turn" in text for text in steps)


def test_the_tools_of_the_config_are_still_offered():
    @tool
    def tide() -> str:
        """The state of the tide."""
        return "ebbing"

    with Harness(model=small(NOTHING, ToolCall("tide"), "It ebbs."), tools=[tide]) as harness:
        harness.run("How is the tide?")
        assert [spec.name for spec in harness.model.requests[1].tools] == ["tide"]
        assert "ebbing" in harness.model.requests[2].turns[-1].text


async def test_a_cycle_of_format_1_that_was_cut_off_while_filing_goes_on(location):
    async def as_released(cycle):
        await cycle.model.request(Request((Turn("user", f"user: {PORTO}"),)))
        await cycle.memory.create("AnaHomeCity", PORTO)
        scope.cancel()
        await trio.sleep_forever()

    def to_format_1(tx):
        for step in journal.steps(tx, 1):
            journal.amend(tx, step, key="0" * 24)

    with (
        swarm_of(location, {"A": as_released}, model=small(STATES_PORTO)) as swarm,
        trio.CancelScope() as scope,
    ):
        swarm.send("Ops:A", PORTO)
        await swarm.run()
    with swarm_of(location, {"A": {}}, model=small(STATES_PORTO, "Noted.")) as swarm:
        database_of(swarm.store).write(to_format_1)
        assert said(await swarm.run()) == ["Noted."]
        assert [memory.text for memory in swarm.store.list()] == [PORTO]
