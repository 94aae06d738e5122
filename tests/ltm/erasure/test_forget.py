"""`forget` hides what gives a memory away, by the trail that `erase` follows."""

import trio

from brains.testing import ScriptedModel
from ltm.execution import inbox
from ltm.store import database_of
from runtime.reports.lineage import why
from tests.support.erasing import prompt_of, talk, texts
from tests.support.swarms import brain_of, said, swarm_of

INTRODUCTION = "I work at Acme, my dog is called Rex, and I live in Leeds."
FACTS = {"Job": "Ana works at Acme.", "Dog": "Ana's dog is called Rex.", "City": "Ana lives in Leeds."}


async def listener(cycle):
    if cycle.message.text == INTRODUCTION:
        for name, text in FACTS.items():
            await cycle.memory.mention(name, text)
    await cycle.say(await cycle.ask())


async def test_a_turn_that_gave_other_facts_keeps_them_and_loses_only_the_forgotten_one(location):
    model = ScriptedModel("Acme, how nice.", "Rex.", "I said Rex.", lambda _: "Fine.")
    with swarm_of(location, {"A": listener}, model=model) as swarm:
        store = swarm.store
        await talk(swarm, INTRODUCTION, "What is my dog called?", "Pardon?")
        before = texts(store)
        store.forget("Ops:A:Dog")
        await talk(swarm, "Well?")

        rest = "I work at Acme, […] live in Leeds."
        assert texts(store) == [
            rest,
            "Acme, how nice.",
            "What is my dog called?",
            "Pardon?",
            "Well?",
            "Fine.",
        ]
        assert "Rex" not in prompt_of(model.requests[-1]) and rest in prompt_of(model.requests[-1])
        assert not store.timeline.search("Rex", mode="keyword")
        assert why(store, "Ops:A:Job").source.text == rest

        store.forget("Ops:A:City")
        assert texts(store)[0] == "I work at Acme, […]."
        for name in ("Dog", "City"):
            store.unforget(f"Ops:A:{name}")
        assert texts(store)[:-2] == before


async def test_a_turn_is_hidden_whole_where_the_forgotten_part_cannot_be_told_from_the_rest(location):
    async def translator(cycle):
        await cycle.memory.mention("City", "Lives in Munich.")
        await cycle.memory.mention("Job", "Works at Acme.")

    with swarm_of(location, {"A": translator}) as swarm:
        await talk(swarm, "Ich wohne in München und arbeite bei Acme.")
        swarm.store.forget("Ops:A:City")
        assert texts(swarm.store) == []


async def test_a_reply_to_a_message_that_was_waiting_is_hidden_too(location):
    async def echo(cycle):
        await cycle.memory.mention("Code", "The code is 7731.") if cycle.id == 1 else None
        await cycle.say(cycle.message.text)

    with swarm_of(location, {"A": echo}) as swarm:
        await talk(swarm, "The code is 7731.")
        swarm.send("Ops:A", "Still 7731?")
        swarm.send("Ops:A", "Hello.")
        swarm.store.forget("Ops:A:Code")
        assert said(await swarm.run()) == ["Still 7731?", "Hello."]
        assert texts(swarm.store) == ["Hello.", "Hello."]


async def test_a_reply_with_what_was_forgotten_while_its_cycle_ran_is_hidden_too(location):
    async def tell(cycle):
        code = await cycle.memory.get("Ops:A:Code")
        await trio.to_thread.run_sync(swarm.store.forget, "Ops:A:Code")
        await cycle.say(code.text)

    with swarm_of(location, {"A": tell}) as swarm:
        swarm.store.create("Ops:A:Code", "The code is 7731.")
        swarm.send("Ops:A", "Hello.")
        assert said(await swarm.run()) == ["The code is 7731."]
        assert texts(swarm.store) == ["Hello."]


def test_the_work_grows_no_faster_than_the_history(tmp_path):
    """It counts SQLite's own steps, on a memory that every cycle has revised."""

    async def revise(cycle):
        await cycle.timeline.get(cycle.message.id)
        await cycle.memory.update("Ops:A:Status", f"at {cycle.message.text}")

    def steps_for(cycles):
        brains, memories = {"A": {"class": brain_of(revise), "replicas": 20}}, {"Ops:A:Status": "new"}
        with swarm_of(
            str(tmp_path / f"{cycles}.db"), brains, memories=memories, durability="relaxed"
        ) as swarm:
            db, steps = database_of(swarm.store), []
            db.write(lambda tx: [inbox.post(tx, "Ops:A", f"job {number}") for number in range(cycles)])
            assert trio.run(swarm.run).cycles == cycles
            swarm.store.sync()
            db._writer.set_progress_handler(lambda: bool(steps.append(1)), 20)
            swarm.store.forget("Ops:A:Status")
            swarm.store.erase("Ops:A:Status")
            return len(steps)

    assert 0 < steps_for(400) <= 15 * steps_for(40)
