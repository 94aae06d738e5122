"""Facts from conversation, through the tiers, in a whole swarm."""

import pytest
import trio

from brains.jobs import Job
from brains.models import ModelError, ToolCall
from brains.testing import ScriptedModel
from ltm import NotFound
from ltm.execution import activity
from ltm.store import database_of
from tests.support.literal_model import LiteralModel, literal, turns_in
from tests.support.swarms import brain_of, said, swarm_of

LISTENER = {"compactor": "people"}


def prompt_of(request):
    return "\n".join(turn.text for turn in request.turns)


async def talk(swarm, text):
    swarm.send("Ops:A", text)
    return said(await swarm.run())[0]


def memory_of(store, word):
    return store.search(word, mode="keyword")[0].item


async def test_sixty_days_of_a_memory(location, clock):
    model, start = LiteralModel(), clock()
    with swarm_of(location, {"A": LISTENER}, model=model, clock=clock) as swarm:
        store = swarm.store

        def go_to(day):
            clock.advance(days=day - (clock() - start).days)

        for text in ("Parking spot is K9.", "Dog named Rex.", "Dog named Rex.", "Al lives in Faro."):
            await talk(swarm, text)
        await talk(swarm, "Safe code is 7731.")
        await talk(swarm, "Gym opens early.")
        first_home = memory_of(store, "Faro")

        go_to(1)
        score_on_day_1 = store.search("parking spot")[0].score
        assert "7731" in await talk(swarm, "Safe code?")
        store.forget(memory_of(store, "7731").id)
        since_forgetting = len(model.requests)
        await talk(swarm, "Al lives in Porto.")

        go_to(6)
        assert "K9" in await talk(swarm, "Parking spot?")
        assert store.search("parking spot")[0].score < score_on_day_1

        go_to(8)
        assert "K9" not in await talk(swarm, "Parking spot?")
        assert not store.search("K9", mode="keyword")
        await talk(swarm, "Gym opens early.")
        assert memory_of(store, "gym").tier == "fading"
        await talk(swarm, "Gym opens early.")

        go_to(60)
        assert "Rex" in await talk(swarm, "Dog named what?")
        assert memory_of(store, "gym").tier == "salient"
        assert await talk(swarm, "Al lives where?") == "Al lives in Porto."
        assert [m.text for m in store.history(first_home.id)] == ["Al lives in Faro.", "Al lives in Porto."]
        assert store.get(first_home.id.latest, as_of=first_home.committed_at).text == "Al lives in Faro."
        await talk(swarm, "Safe code?")
    assert not any("7731" in prompt_of(request) for request in model.requests[since_forgetting:])


async def test_asking_a_brain_to_forget_takes_that_exchange_out_too(location):
    def script(request):
        if request.schema:
            return literal(request)
        if "Forget" in request.turns[-1].text:
            return ToolCall("forget", {"id": "Key"})
        return "I forgot 7731." if request.turns[-1].role == "tool" else "Fine."

    model = ScriptedModel(script)
    with swarm_of(location, {"A": LISTENER}, model=model) as swarm:
        for text in ("Safe code is 7731.", "Forget safe code 7731.", "Safe code?"):
            await talk(swarm, text)
        assert swarm.store.list() == []
        assert not swarm.store.timeline.search("7731", mode="keyword")
    assert "7731" not in prompt_of(model.requests[-1])


async def test_each_turn_is_read_once_across_restarts_and_workers(location):
    model = ScriptedModel(literal)
    config = {"model": model, "input": [{"to": "Ops:A", "text": f"Crate {n} arrived."} for n in range(5)]}
    for _ in range(2):
        async with trio.open_nursery() as nursery:
            for _ in range(2):
                nursery.start_soon(swarm_of(location, {"A": LISTENER}, **config).run)
    readings = [r for r in model.requests if r.schema and r.schema["required"] == ["facts"]]
    with swarm_of(location, {"A": {}}) as swarm:
        assert [memory.tier for memory in swarm.store.list()] == ["fading"] * 5
    assert [text for request in readings for text in turns_in(request)] == [
        f"Crate {n} arrived." for n in range(5)
    ]


async def test_a_reply_never_waits_for_the_compactor(location):
    class Stuck(ScriptedModel):
        async def request(self, request, on_text):
            if request.schema:
                await trio.sleep_forever()
            return await super().request(request, on_text)

    async def think(cycle):
        await cycle.say(await cycle.ask())
        if cycle.message.text == "Two came.":
            swarm.stop()

    brains = {"A": LISTENER | {"class": brain_of(think)}}
    messages = [{"to": "Ops:A", "text": text} for text in ("One came.", "Two came.")]
    swarm = swarm_of(location, brains, model=Stuck("a", "b"), input=messages)
    assert said(await swarm.run()) == ["a", "b"]
    with swarm_of(location, brains, model=ScriptedModel(literal)) as swarm:
        await swarm.run()
        assert len(swarm.store.list()) == 2


@pytest.mark.parametrize("reach", ["people", "all"])
async def test_a_brain_that_repeats_its_desk_mentions_nothing(location, reach):
    brains = {"A": {"compactor": reach, "ram": {"hold": ["Ops:A:Door"]}}}
    config = {
        "memories": {"Ops:A:Door": "Door code is 4471."},
        "rom": {"sky": {"python": lambda: "Sky is grey."}},
    }
    with swarm_of(location, brains, model=LiteralModel(), **config) as swarm:
        fading = swarm.store.mention("Ops:A:Dog", "Dog named Rex.")
        for _ in range(50):
            swarm.send("Ops:A", "Dog named what?")
        assert said(await swarm.run()) == ["Door code is 4471. Dog named Rex. Sky is grey."] * 50
        assert len(swarm.store.list()) == 2
        assert swarm.store.get(fading.id).tier == "fading"


async def test_an_imported_thread_is_read_if_the_config_names_it(location):
    with swarm_of(location, {"A": {"learn_from": ["diary"]}}, model=ScriptedModel(literal)) as swarm:
        turn = swarm.store.timeline.append("diary", "Ana", "Dog named Rex.")
        swarm.store.timeline.append("other", "Ana", "Cat named Tom.")
        await swarm.run()
        [memory] = swarm.store.list()
        assert [(event.cause, event.block) for event in swarm.store.events(memory.id)] == [
            ("first mention", turn.id)
        ]


@pytest.mark.parametrize("error", [ModelError("refused"), KeyError("a bug in a provider")])
async def test_a_turn_that_the_model_fails_on_does_not_block_the_next(location, error):
    def script(request):
        is_batch = request.schema and request.schema["required"] == ["facts"]
        return error if is_batch and "Bad words." in turns_in(request) else literal(request)

    messages = [{"to": "Ops:A", "text": text} for text in ("Bad words.", "Good words.")]
    with swarm_of(location, {"A": LISTENER}, model=ScriptedModel(script), input=messages) as swarm:
        await swarm.run()
        assert [memory.text for memory in swarm.store.list()] == ["Good words."]


async def test_two_brains_that_mention_one_new_fact_at_once_make_one_memory(location):
    async def mention(cycle):
        await cycle.memory.mention("HomeCity", "Lives in Lisbon.")

    messages = [{"to": f"Ops:{name}", "text": "go"} for name in "AB"]
    with swarm_of(location, {"A": mention, "B": mention}, input=messages) as swarm:
        await swarm.run()
        [memory] = swarm.store.list()
        assert {event.author for event in swarm.store.events(memory.id)} == {"Ops:A", "Ops:B"}
        assert (memory.tier, memory.version) == ("salient", 1)
        with pytest.raises(NotFound):
            swarm.store.get(memory.id.with_version(2))


async def test_a_filing_that_is_rolled_back_leaves_no_note_in_the_trace(location, monkeypatch):
    commit, misled = Job.commit, []

    async def misled_at_first(job, work):
        def rolled_back(tx):
            with monkeypatch.context() as patch:
                patch.setattr(activity, "took_later_message", lambda *asked: misled.append(asked) or True)
                work(tx)
            raise InterruptedError

        with pytest.raises(InterruptedError):
            await commit(job, rolled_back)
        return await commit(job, work)

    monkeypatch.setattr(Job, "commit", misled_at_first)
    with swarm_of(location, {"A": LISTENER}, model=LiteralModel()) as swarm:
        for town in ("Faro", "Porto"):
            await talk(swarm, f"Al lives in {town}.")
        assert misled and memory_of(swarm.store, "Porto").version == 2
        steps = database_of(swarm.store).read(lambda tx: tx.column("SELECT data FROM job_steps"))
        assert steps and not any("for a later message" in step for step in steps)


async def test_the_compactor_leaves_a_scripts_answers_to_the_cycles(location):
    model = ScriptedModel("On Friday.", ToolCall("search", {"query": "lunch"}), "At noon.")
    with swarm_of(location, {"A": LISTENER}, model=model) as swarm:
        assert await talk(swarm, "When is the launch?") == "On Friday."
        assert await talk(swarm, "When is lunch?") == "At noon."
    assert len(model.requests) == 3
