"""The trail through what the compactor learns."""

from brains.testing import ScriptedModel
from ltm import Edge
from tests.support.cli import brains
from tests.support.erasing import talk
from tests.support.literal_model import literal
from tests.support.steel import PRICE
from tests.support.swarms import swarm_of


async def teller(cycle):
    await cycle.say((await cycle.memory.get(PRICE)).text)


async def test_a_fact_leads_back_to_its_turn_and_on_to_its_readers_even_after_prune(location):
    async def clerk(cycle):
        await cycle.memory.create("Route", (await cycle.memory.get("Ops:A:Home")).text)

    team = {"A": {"learn_from": ["diary"]}, "Clerk": clerk}
    with swarm_of(location, team, model=ScriptedModel(literal)) as swarm:
        store = swarm.store
        turn = store.timeline.append("diary", "Ana", "Ana lives in Porto.")
        await swarm.run()
        await talk(swarm, "Plan the route.", to="Ops:Clerk")
        assert brains("store", "prune", "--before", "now", "--store", location).status == 0
        assert [edge.kind for edge in store.impact(block=turn.id).edges] == ["learned", "saw", "wrote"]
        assert Edge(f"block {turn.id}", "Ops:A:Home:1", "learned") in store.why("Ops:Clerk:Route").edges
        assert (store.why("Ops:A:Home").cycle, store.why("Ops:A:Home").message) == (None, turn)


async def test_a_cascade_undoes_what_was_learned_from_a_brain(location):
    async def gossip(cycle):
        await cycle.send("A", "Ana lives in Porto.")

    team = {"Gossip": gossip, "A": {"compactor": "all", "tools": []}}
    model = ScriptedModel(lambda request: literal(request) if request.schema else "Really?")
    with swarm_of(location, team, model=model) as swarm:
        await talk(swarm, "Any news?", to="Ops:Gossip")
        assert [memory.text for memory in swarm.store.list()] == ["Ana lives in Porto."]
        swarm.store.revert(cycle=1, cascade=True)
        assert swarm.store.list() == []


async def test_a_persons_words_beside_the_trail_are_reached_and_not_undone(location):
    team = {"Teller": teller, "A": {"compactor": "people", "tools": [], "window": 0, "recall": {"tokens": 0}}}
    with swarm_of(location, team, model=ScriptedModel(literal)) as swarm:
        store = swarm.store
        store.create(PRICE, "Steel costs 900", author="import")
        await talk(swarm, "What does steel cost?", to="Ops:Teller", thread="t")
        await talk(swarm, "Steel costs far less.", thread="t")
        [fact], [told] = store.list(author="Ops:A"), store.impact(PRICE).said

        beside = {Edge(source, str(fact.id), "context") for source in (f"{PRICE}:1", f"block {told.id}")}
        assert beside <= set(store.impact(PRICE).edges) & set(store.why(fact.id).edges)
        assert f"context for {fact.id}" in brains("mem", "impact", PRICE, "--store", location).out

        done = store.revert(author="import", cascade=True)
        assert ([str(step.id) for step in done.undone], done.dependents, store.list()) == (
            [PRICE],
            [fact],
            [fact],
        )
