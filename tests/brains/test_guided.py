import pytest

from brains import tool
from brains.models.base import ToolCall
from brains.testing import Harness, ScriptedModel

FARO, PORTO = "Ana lives in Faro.", "Ana lives in Porto."
STATES_PORTO = {"facts": [{"fact": PORTO, "keyword": "AnaHomeCity"}]}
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


@pytest.mark.parametrize(("text", "write"), [("Where does Ana live?", "any"), (PORTO, "none")])
def test_with_nothing_to_file_there_is_one_request_with_the_desk_and_no_tools(text, write):
    with Harness(model=small("In Faro."), memories={"Test:Brain:City": FARO}, write=write) as harness:
        harness.run(text)
        [request] = harness.model.requests
        assert FARO in request.turns[-1].text
        assert request.tools == ()


def test_the_tools_of_the_config_are_still_offered():
    @tool
    def tide() -> str:
        """The state of the tide."""
        return "ebbing"

    with Harness(model=small(ToolCall("tide"), "It ebbs."), tools=[tide]) as harness:
        harness.run("How is the tide?")
        assert [spec.name for spec in harness.model.requests[0].tools] == ["tide"]
        assert "ebbing" in harness.model.requests[1].turns[-1].text
