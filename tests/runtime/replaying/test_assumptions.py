"""A replay can assume another text for a memory, or leave the memory out."""

import pytest
import trio

from tests.support.steelworks import CHEAP, PRICE, after_asking, price_in, recorded, replay, texts


@pytest.mark.parametrize(
    ("rep", "message"),
    [
        ({}, "What does steel cost?"),
        ({"ram": {"hold": [PRICE]}}, "Well?"),
        ({"recall": {"tokens": 0}}, "Look it up."),
    ],
    ids=["recall", "ram", "tool"],
)
def test_an_assumption_reaches_the_model_wherever_the_memory_did(works, rep, message):
    with after_asking(works, message, rep=rep, namespace="alice") as swarm:
        swarm.store.update(PRICE, "Steel costs 5.")
        (cheap,), (lacking,) = replay(swarm, assume=CHEAP), replay(swarm, without=[PRICE])
    assert "900" in cheap.before.said[0].text
    assert (cheap.changed, cheap.requests) == (True, 1)
    assert cheap.after.said[0].text == cheap.before.said[0].text.replace("900", "90")
    assert lacking.changed
    assert not {"900", "5."} & set(lacking.after.said[0].text.split())


def test_an_assumption_reaches_every_kind_of_read(location):
    async def think(cycle):
        memory = cycle.memory
        found = [
            await memory.get(PRICE),
            await cycle.ram.load(PRICE),
            *await memory.history(PRICE),
            *await memory.list(brain="Buyer"),
            *await cycle.recall(),
            *(hit.item for hit in await memory.search("steel", 1)),
            *(hit.item for hit in await memory.similar("Ops:Yard:Steel", 1)),
        ]
        await cycle.say(" ".join(price_in(each.text) for each in found if each.id.name == "Price"))

    again = recorded(
        location, think, {PRICE: "Steel costs 900.", "Ops:Yard:Steel": "Iron costs 4 in the yard."}
    )
    result = again(assume=CHEAP)
    assert texts(result.before.said) == [" ".join(["900"] * 6)]
    assert texts(result.after.said) == [" ".join(["90"] * 6)]


def test_the_next_best_takes_the_place_of_a_memory_that_is_left_out(location):
    async def think(cycle):
        await cycle.say((await cycle.memory.search("steel costs", 1))[0].item.text)
        await cycle.say((await cycle.memory.list(limit=1))[0].text)

    again = recorded(
        location, think, {PRICE: "Steel costs 900.", "Ops:Yard:Steel": "Steel lies in the yard."}
    )
    assert texts(again(without=[PRICE]).after.said) == ["Steel lies in the yard."] * 2


def test_a_read_of_the_past_still_finds_what_the_replay_has_since_revised(location):
    async def think(cycle):
        await cycle.memory.update(PRICE, "Steel costs 1.")
        await cycle.say(str(texts(await cycle.memory.list(as_of=1))))

    result = recorded(location, think, {PRICE: "Steel costs 900."})(assume={f"{PRICE}:1": "Steel costs 90."})
    assert texts(result.after.said) == ["['Steel costs 90.']"]


def test_a_memory_that_did_not_exist_is_recalled_only_where_it_bears_on_the_message(works):
    with works.swarm({"window": 0}) as swarm:
        for text in ("What does steel cost?", "Hello there."):
            swarm.send("Ops:Rep1", text)
        trio.run(swarm.run)
        swarm.store.create(PRICE, "Steel costs 5.")
        asked, greeted = replay(swarm, assume=CHEAP)
    assert (texts(asked.before.said), texts(asked.after.said)) == (["Steel: unknown"], ["Steel: 90"])
    assert (greeted.changed, greeted.requests) == (False, 0)


def test_a_version_is_assumed_or_left_out_only_for_the_cycles_that_saw_it(works):
    with after_asking(works, "Quote.", to="Ops:Quoter") as swarm:
        swarm.store.update(PRICE, "Steel costs 800.")
        swarm.send("Ops:Quoter", "Quote.")
        trio.run(swarm.run)

        def quoted(**options):
            return [each.after.wrote[0].text.split()[-1] for each in replay(swarm, **options)]

        assert quoted(assume={f"{PRICE}:1": "Steel costs 1."}) == ["1.", "800."]
        assert quoted(without=[f"{PRICE}:2"]) == ["900.", "900."]
        assert quoted(assume={f"{PRICE}:-1": "Steel costs 1."}, saw=f"{PRICE}:-1") == ["1."]
        assert quoted(without=[PRICE]) == ["unknown.", "unknown."]
        assert quoted(saw=f"{PRICE}:2") == ["800."]
        (_, second) = replay(swarm, saw=PRICE, assume=CHEAP)
    assert (str(second.after.wrote[0].id), texts(second.after.said)) == (
        "Ops:Quoter:Quote2:1",
        ["A ton is 90."],
    )
