"""The compactor with a capable model: what a batch does, what it costs, and what is kept of its requests."""

import json
from datetime import UTC, datetime

import pytest
import trio

from brains.models import Reply
from brains.testing import ScriptedModel, WordEmbedder
from runtime import Swarm
from runtime.config.report import ConfigError
from tests.support.cli import brains
from tests.support.erasing import places_holding
from tests.support.literal_model import literal, turns_in
from tests.support.swarms import swarm_of

READER = {"A": {"learn_from": ["diary"]}}


def fact(turn, quote, text, relation="new", keyword="Key", **more):
    return {"turn": turn, "quote": quote, "fact": text, "relation": relation, "keyword": keyword, **more}


def write(store, *texts, **more):
    return [store.timeline.append("diary", "Ana", text, **more) for text in texts]


def live(store, **filters):
    return sorted(memory.text for memory in store.list(**filters))


def asked(model):
    return [request for request in model.requests if request.schema]


async def test_twenty_messages_from_each_of_two_people_take_two_requests_each_and_never_mix(location):
    model = ScriptedModel(literal)
    with swarm_of(location, {"A": {"compactor": "people"}}, model=model) as swarm:
        for number in range(20):
            for person in ("zqa", "zqb"):
                swarm.send("Ops:A", f"Crate {number} holds {person}.", namespace=person)
        summary = await swarm.run()
        assert [len(live(swarm.store, namespace=person)) for person in ("zqa", "zqb")] == [20, 20]
    assert (summary.versions, len(asked(model))) == (40, 2)
    assert [("zqa" in r.turns[-1].text, "zqb" in r.turns[-1].text) for r in asked(model)] == [
        (True, False),
        (False, True),
    ]


@pytest.mark.parametrize("size", [100, 5_000])
async def test_a_pasted_page_takes_two_requests_at_most_and_what_has_no_room_is_reported(location, size):
    model = ScriptedModel({"facts": [fact(1, "rained", "It rained.")]}, {"relation": "separate"})
    with swarm_of(location, READER, model=model) as swarm:
        [turn] = write(swarm.store, "It rained all day. " * size)
        await swarm.run()
        assert live(swarm.store) == ["It rained."]
    [request] = model.requests
    assert sum(model.count_tokens(turn.text) for turn in request.turns) < model.context - model.max_tokens
    assert ("read only" in brains("trace", "--block", str(turn.id), "--store", location).out) == (size > 100)


async def test_a_change_ends_a_period_a_mistake_had_none_and_a_request_pins(location, clock):
    reply = [
        fact(1, "moved to Oslo", "Ana lives in Oslo.", "changed", "Home", valid_from="2024-05"),
        fact(2, "Porto", "Ana lives in Porto.", "changed", "Home", mistake=True),
        fact(3, "code is 12", "The door code is 12.", pin=True),
        fact(4, "tea", "Ana likes tea."),
    ]
    with swarm_of(location, READER, model=ScriptedModel({"facts": reply}), clock=clock) as swarm:
        store = swarm.store
        store.create("Ops:A:Home", "Ana lives in Leeds.")
        clock.advance(days=1)
        write(store, "Ana lives there no more: I moved to Oslo in May 2024.", "I meant Porto.")
        write(store, "Never forget that the door code is 12.", "I like tea.")
        assert (await swarm.run()).versions == 4
        clock.advance(days=30)
        assert live(store) == ["Ana lives in Porto.", "The door code is 12."]
        assert store.get("Ops:A:Home").valid_from == datetime(2024, 5, 1, tzinfo=UTC)
        assert store.get("Ops:A:Home", valid_at="2024-01-01").text == "Ana lives in Leeds."


async def test_a_short_turn_finds_its_memory_by_the_fact_in_a_second_request(location):
    facts = [
        fact(1, "Thursday", "The dentist visit is on Thursday."),
        fact(1, "nine", "The gym opens at nine."),
    ]

    def answer(request):
        if request.schema["required"] == ["facts"]:
            return {"facts": facts}
        lines = request.turns[-1].text.splitlines()
        pairs = enumerate(zip(lines[::2], lines[1::2], strict=True), 1)
        return {"pairs": [{"pair": n, "relation": "changed"} for n, (a, b) in pairs if a[8:15] == b[8:15]]}

    with swarm_of(location, READER, model=(model := ScriptedModel(answer))) as swarm:
        swarm.store.create("Ops:A:Dentist", "The dentist visit is on Tuesday.")
        swarm.store.create("Ops:A:Gym", "The gym opens at six.")
        write(swarm.store, "Make that Thursday, nine.")
        await swarm.run()
        assert live(swarm.store) == [each["fact"] for each in facts]
    assert len(model.requests) == 2


async def test_an_earlier_turn_is_context_and_is_not_mentioned_again(location):
    dog = "Ana's dog is called Rex."
    model = ScriptedModel(
        {"facts": [fact(1, "called Rex", dog)]},
        {"facts": [fact(1, "called Rex", dog), fact(1, "Thanks", dog)]},
    )
    with swarm_of(location, READER, model=model) as swarm:
        for text in ("My dog is called Rex.", "Thanks!"):
            [turn] = write(swarm.store, text)
            await swarm.run()
        assert [memory.tier for memory in swarm.store.list()] == ["fading"]
    [[earlier, _]] = json.loads(model.requests[1].turns[-1].text)["conversations"]
    assert earlier["text"] == "My dog is called Rex." and "turn" not in earlier
    shown = brains("trace", "--block", str(turn.id), "--store", location).out
    assert "quotation is not in the turn" in shown and "only an earlier turn says it" in shown


@pytest.mark.parametrize(
    ("old", "relation"), [("Room 4 is red. It has a safe.", "changed"), ("Room 4 is red.", "same")]
)
async def test_a_verdict_that_would_lose_something_is_overruled(location, old, relation):
    new = fact(1, "Room 5", "Room 5 is red.", relation, "Room")
    with swarm_of(location, READER, model=ScriptedModel({"facts": [new]}, {"relation": relation})) as swarm:
        swarm.store.create("Ops:A:Room", old)
        write(swarm.store, "Room 5 is red.")
        await swarm.run()
        assert live(swarm.store) == [old, "Room 5 is red."]


async def test_the_turns_that_a_cut_reply_did_not_get_through_are_read_again(location):
    def answer(request):
        whole = json.dumps(literal(request))
        return Reply(whole[: whole.index("Cat")], truncated=True) if len(model.requests) == 1 else whole

    texts = ["Ant one.", "Bee two.", "Cat three."]
    with swarm_of(location, READER, model=(model := ScriptedModel(answer))) as swarm:
        write(swarm.store, *texts)
        await swarm.run()
        assert [(m.text, m.tier) for m in swarm.store.list()] == [(text, "fading") for text in texts]
    assert turns_in(model.requests[1]) == texts[1:]


@pytest.mark.parametrize(
    "bad",
    [
        "Sorry, I cannot.",
        Reply("", truncated=True),
        {"facts": ["Ant one."]},
        json.dumps({"facts": [fact(1, "Ant", "Ant one."), fact(2, "Bee", "Bee two.")]})[:-9],
    ],
    ids=["prose", "all thinking", "no entries", "unclosed"],
)
async def test_one_reply_that_is_of_no_use_loses_no_turn(location, bad):
    model = ScriptedModel(lambda request: bad if len(model.requests) == 1 else literal(request))
    with swarm_of(location, READER, model=model) as swarm:
        write(swarm.store, *(texts := ["Ant one.", "Bee two.", "Cat three."]))
        await swarm.run()
        assert live(swarm.store) == texts


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        ("Sorry.", "skipped block 1: The model's reply was not the JSON"),
        ({"facts": [{"fact": 3}]}, "only 0 had a sentence"),
        ({"facts": [fact(1, "Ant", "Ant one. " * 200)]}, "over 1,000 characters"),
    ],
)
async def test_what_a_reply_fails_to_teach_is_reported(location, reply, told):
    with swarm_of(location, READER, model=ScriptedModel(lambda request: reply)) as swarm:
        write(swarm.store, "Ant one.")
        await swarm.run()
        assert live(swarm.store) == []
    assert told in brains("trace", "--block", "1", "--store", location).out


async def test_a_comparison_that_gets_no_verdict_keeps_both_facts_and_says_so(location):
    model = ScriptedModel({"facts": [fact(1, "Porto", "Al lives in Porto.")]}, "Sorry.")
    with swarm_of(location, READER, model=model) as swarm:
        swarm.store.create("Ops:A:Home", "Al lives in Faro.")
        write(swarm.store, "Porto.")
        await swarm.run()
        assert len(live(swarm.store)) == 2
    assert "no verdict on 1 of 1" in brains("trace", "--block", "1", "--store", location).out


@pytest.mark.parametrize(("relation", "keyword"), [("same", "Home"), ("new", "Other")])
async def test_a_repeat_of_a_memory_is_not_taken_for_the_value_that_its_batch_gave_that(
    location, relation, keyword
):
    reply = [
        fact(1, "York", "Ana lives in York.", "changed", "Home"),
        fact(2, "Leeds", "Ana lives in Leeds.", relation, keyword),
    ]
    with swarm_of(location, READER, model=ScriptedModel({"facts": reply})) as swarm:
        swarm.store.mention("Ops:A:Home", "Ana lives in Leeds.", said_at="2015-01-01")
        write(swarm.store, "Ana lives in York.", at="2010-01-01")
        write(swarm.store, "Ana lives in Leeds.", at="2020-01-01")
        await swarm.run()
        assert live(swarm.store) == ["Ana lives in Leeds."]
        assert live(swarm.store, valid_at="2011-01-01") == ["Ana lives in York."]


async def test_a_correction_may_begin_after_the_wrong_value_had_ended(location):
    right = fact(1, "Porto", "Ana lives in Porto.", "changed", "Home", mistake=True, valid_from="2022")
    with swarm_of(location, READER, model=ScriptedModel({"facts": [right]})) as swarm:
        swarm.store.create("Ops:A:Home", "Ana lives in Faro.", valid_until="2015-01-01")
        write(swarm.store, "Wrong: Ana lives in Porto, since 2022.")
        assert (await swarm.run()).ok
        assert live(swarm.store, valid_at="2023-01-01") == ["Ana lives in Porto."]


@pytest.mark.parametrize("small", [True, False])
async def test_a_request_that_was_answered_is_not_made_again_after_a_crash(location, small):
    class Dying(ScriptedModel):
        async def request(self, request, on_text):
            if request.schema["required"] == ["relation"] and not scope.cancel_called:
                scope.cancel()
                await trio.lowlevel.checkpoint()
            return await super().request(request, on_text)

    def answer(request):
        if "facts" in request.schema["required"]:
            return {"facts": [fact(1, "Porto", "Al lives in Porto.")] * ("Porto" in request.turns[-1].text)}
        return literal(request)

    model = Dying(answer)
    model.small = small
    with swarm_of(location, READER, model=model) as swarm, trio.CancelScope() as scope:
        swarm.store.create("Ops:A:Home", "Al lives in Faro.")
        write(swarm.store, "Porto.")
        await swarm.run()
    with swarm_of(location, READER, model=model) as swarm:
        swarm.store.timeline.append("diary", "Ana", "Bye.", at="2020-01-01")
        await swarm.run()
        assert live(swarm.store) == ["Al lives in Porto."]
    prompts = [request.turns[-1].text for request in model.requests]
    assert len(prompts) == len(set(prompts)) == (4 if small else 3)


async def test_its_own_model_is_asked_and_shows_in_the_trace_the_status_and_the_summary(location):
    chat, cheap = ScriptedModel("Noted."), ScriptedModel(literal)
    config = {"agents": {"Ops": {"brains": {"A": {"compactor_model": "cheap"}}}}}
    parts = {"models": {"default": chat, "cheap": cheap}, "embedder": WordEmbedder()}
    with Swarm.from_dict(
        config | {"models": {"cheap": {"provider": "local"}}}, store=location, **parts
    ) as swarm:
        swarm.send("Ops:A", "Dog named Rex.")
        summary = await swarm.run()
    status = brains("status", "--json", "--store", location).json
    [job], [brain] = status["jobs"], status["brains"]
    assert (job["brain"], job["kind"], job["requests"], summary.versions) == ("Ops:A", "compactor", 1, 1)
    assert job["input_tokens"] + brain["input_tokens"] == summary.input_tokens > brain["input_tokens"]
    assert "compactor" in brains("status", "--store", location).out
    [traced] = brains("trace", "1", "--json", "--store", location).json["jobs"]
    assert (traced["calls"][0]["model"], traced["wrote"]) == ("cheap", ["Ops:A:Key:1"])
    assert "The compactor of Ops:A" in brains("trace", "1", "--store", location).out
    assert "The user" in brains("trace", "--block", "1", "--request", "--store", location).out
    assert "either a cycle" in brains("trace", "--store", location).err
    with pytest.raises(ConfigError, match="`models` has no 'cheap'"):
        Swarm.from_dict(config, store=location)


@pytest.mark.parametrize("scope", ["run", "brain"])
async def test_a_budget_stops_it_and_the_next_run_goes_on(location, scope):
    model, limits = ScriptedModel(literal), {scope: {"requests": 1}}
    with swarm_of(location, READER, model=model, limits=limits) as swarm:
        for person in ("a", "b"):
            write(swarm.store.within(person), "Dog named Rex.")
        first = await swarm.run()
        assert f"limits.{scope}.requests" in str(first.stopped or first.paused)
        assert len(live(swarm.store)) == 1
        assert (await swarm.run()).ok and len(live(swarm.store)) == 2


@pytest.mark.parametrize("way", ["memory", "turn", "namespace", "prune"])
async def test_erase_and_prune_reach_requests_that_had_the_text_as_context_or_memory(location, way):
    with swarm_of(location, READER, model=ScriptedModel(literal)) as swarm:
        store, ana = swarm.store, swarm.store.within("ana")
        [turn] = write(ana, "Safe code is zqx7731.")
        for text in ("Fine?", "Yes?", "So?", "Safe code?"):
            await swarm.run()
            write(ana, text)
        await swarm.run()
        [memory] = store.list()
        assert "job_steps" in places_holding(store, location, "zqx7731")
        if way == "prune":
            brains("store", "prune", "--before", "2999-01-01", "--store", location)
        elif way == "namespace":
            store.erase_namespace("ana")
        else:
            if way == "turn":
                assert store.timeline.erase(block=turn.id).repeating == [memory.id.latest]
            store.erase(memory.id)
        assert "job_steps" not in places_holding(store, location, "zqx7731")


async def test_a_turn_that_is_erased_while_the_model_reads_it_leaves_nothing(location):
    def answer(request):
        if len(model.requests) == 1:
            swarm.store.timeline.erase(block=turn.id)
        return literal(request)

    with swarm_of(location, READER, model=(model := ScriptedModel(answer))) as swarm:
        turn, _ = write(swarm.store, "Safe code is zqx7731.", "Dog named Rex.")
        await swarm.run()
        assert live(swarm.store) == ["Dog named Rex."]
        assert places_holding(swarm.store, location, "zqx7731") == []
