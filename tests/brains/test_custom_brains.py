import pytest
from pydantic import BaseModel, RootModel, ValidationError

from brains import Brain
from brains.models import ModelError, Reply
from brains.observer import Observer
from brains.testing import Harness, ScriptedModel
from ltm import Conflict, NotFound
from tests.support.swarms import brain_of


class Verdict(BaseModel):
    urgent: bool


@brain_of
async def Judge(cycle):
    await cycle.say(repr(await cycle.ask("Is this urgent?", result=Verdict)))


def test_options_are_typed_and_there_before_init():
    class Greeter(Brain):
        class Options(Brain.Options):
            times: int

        def __init__(self):
            self.greeting = "hi " * self.options.times

        async def think(self, cycle):
            await cycle.say(self.greeting)

    with Harness(Greeter, options={"times": "2"}) as h:
        assert h.run("go").said[0].text == "hi hi "
    with pytest.raises(ValidationError):
        Harness(Greeter, options={"tims": 2})


def test_ask_returns_the_result_type_and_has_the_model_mend_a_misfit():
    model = ScriptedModel({"urgent": "perhaps"}, '```json\n{"urgent": true}\n```')
    with Harness(Judge, model=model) as h:
        assert h.run("The roof is on fire.").said[0].text == "Verdict(urgent=True)"
    assert model.requests[0].schema == Verdict.model_json_schema()
    assert (
        model.requests[0].turns[-1].text.endswith("> The roof is on fire.\n\n# Your task\n> Is this urgent?")
    )
    assert "urgent: Input should be a valid boolean" in model.requests[1].turns[-1].text


def test_ask_gives_up_on_a_model_that_never_fits():
    with (
        Harness(Judge, model=ScriptedModel(lambda request: "no")) as h,
        pytest.raises(ModelError, match="3 times"),
    ):
        h.run("go")


def test_ask_takes_any_type_that_pydantic_knows():
    async def count(cycle):
        await cycle.say(str(sum(await cycle.ask(result=list[int]))))

    with Harness(brain_of(count), model=ScriptedModel({"answer": [1, 2]})) as h:
        assert h.run("go").said[0].text == "3"


def test_the_memory_acts_as_the_brain_with_the_stores_own_rules():
    async def think(cycle):
        first = await cycle.memory.create("my note", "one", meta={"team": "ops"})
        await cycle.memory.update(first.id, "two")
        with pytest.raises(Conflict) as conflict:
            await cycle.memory.update(first.id, "three")
        assert conflict.value.current.text == "two"
        await cycle.memory.modify("MyNote", str.upper)
        assert [m.text for m in await cycle.memory.list(meta={"team": "ops"})] == ["TWO"]
        assert (await cycle.memory.get("MyNote", as_of=first.commit)).text == "one"
        await cycle.memory.forget("MyNote")
        assert await cycle.memory.search("one", as_of=first.commit) == []
        with pytest.raises(NotFound):
            await cycle.memory.get("MyNote", as_of=first.commit)
        with pytest.raises(NotFound):
            await cycle.memory.modify("MyNote", str.lower)

    with Harness(brain_of(think)) as h:
        outcome = h.run("go")
    assert [(str(m.id), m.author, m.cycle) for m in outcome.wrote] == [
        (f"Test:Brain:MyNote:{version}", "Test:Brain", outcome.cycle) for version in (1, 2, 3)
    ]


def test_the_scratchpad_keeps_json():
    async def think(cycle):
        seen = await cycle.scratch.get("seen", [])
        await cycle.scratch.set("seen", [*seen, {"memory": cycle.message.text}])
        await cycle.say(repr(seen))

    with Harness(brain_of(think)) as h:
        assert [h.run(text).said[0].text for text in "ab"] == ["[]", "[{'memory': 'a'}]"]


def test_the_harness_can_answer_for_other_brains():
    async def think(cycle):
        await cycle.say((await cycle.request("Ops:Expert", "Well?")).text)

    with Harness(brain_of(think), replies={"Ops:Expert": "Yes."}) as h:
        outcome = h.run("go")
    assert (outcome.sent[0].text, outcome.said[0].text) == ("Well?", "Yes.")


def test_erase_takes_from_a_scratchpad_only_what_repeats_the_memory():
    async def think(cycle):
        if cycle.ram:
            await cycle.scratch.set("copy", {"seen": "it is\n" + cycle.ram["A:B:Secret"].text})
            await cycle.scratch.set("page", 12)
        await cycle.say(" ".join(await cycle.scratch.keys()))

    with Harness(brain_of(think), memories={"A:B:Secret": "xylophone"}, ram={"hold": ["A:B:Secret"]}) as h:
        assert h.run("go").said[0].text == "copy page"
        h.store.erase("A:B:Secret")
        assert h.run("go").said[0].text == "page"


def test_what_a_brain_forgets_is_not_recalled_for_its_next_ask_or_on_a_retry():
    failures = [RuntimeError("once")]

    async def think(cycle):
        await cycle.ask()
        await cycle.memory.forget("A:B:Door")
        await cycle.ask()
        if failures:
            raise failures.pop()

    model, memories = ScriptedModel("a", "b"), {"A:B:Door": "The door code is 4471."}
    with Harness(brain_of(think), model=model, memories=memories, limits={"retries": 1}) as h:
        assert h.run("What is the door code?").ending == "done"
    assert ["4471" in request.turns[-1].text for request in model.requests] == [True, False]


def test_a_ledger_keeps_lines_that_were_added_to_it_and_is_held_again_if_it_reopens():
    async def think(cycle):
        await cycle.ledgers.open("Move", "Move house", ["Pack"])
        await cycle.memory.modify("Move", lambda text: f"{text}\nThe key is under the mat.")
        await cycle.ledgers.update("Move", 1, "done")
        assert not cycle.ram
        await cycle.ledgers.update("Move", 1, "todo", "one box\nleft")
        await cycle.say(cycle.ram["Test:Brain:Move"].text)

    with Harness(brain_of(think)) as h:
        text = h.run("go").said[0].text
    assert text == "Goal: Move house\n1. [todo] Pack (one box left)\nThe key is under the mat."


def test_a_root_model_is_asked_for_inside_an_object():
    async def think(cycle):
        await cycle.say(repr((await cycle.ask(result=RootModel[list[Verdict]])).root))

    with Harness(brain_of(think), model=ScriptedModel({"answer": [{"urgent": True}]})) as h:
        assert h.run("go").said[0].text == "[Verdict(urgent=True)]"
        assert h.model.requests[0].schema["type"] == "object"


def test_an_answer_that_was_cut_short_comes_with_a_warning(monkeypatch):
    warnings = []
    monkeypatch.setattr(Observer, "noticed", lambda _, text: warnings.append(text))
    with Harness(model=ScriptedModel("All of it.", Reply("Half of", truncated=True))) as h:
        assert [h.run("go").said[0].text for _ in range(2)] == ["All of it.", "Half of"]
    [warning] = warnings
    assert "max_tokens" in warning


def test_the_harness_runs_the_message_that_it_is_given_and_no_other():
    async def think(cycle):
        await cycle.send(cycle.address, "a note to myself")

    with Harness(brain_of(think)) as h:
        assert [h.run(text).message.text for text in ("one", "two")] == ["one", "two"]


def test_the_harness_says_what_is_wrong_with_its_brain_or_address():
    with pytest.raises(TypeError, match="Give the class"):
        Harness(Judge())
    with pytest.raises(ValueError, match="Write Agent:Brain"):
        Harness(Judge, address="Judge")
