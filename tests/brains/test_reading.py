"""The compactor's reading of turns, in a real swarm, with a model that answers by rule."""

import pytest

from brains import Brain
from brains.testing import ScriptedModel, WordEmbedder
from runtime import Swarm
from tests.support.literal_model import literal
from tests.support.swarms import brain_of


class Rewriter(Brain):
    compactor = "people"

    async def think(self, cycle):
        await cycle.memory.update("Home:Ear:City", cycle.message.text)


@pytest.fixture(params=["small", "capable"])
def model(request):
    model = ScriptedModel(literal)
    model.small = request.param == "small"
    return model


async def hear(tmp_path, model, *turns, brain=None, **config):
    config["agents"] = {"Home": {"brains": {"Ear": brain or {"tools": []}}}}
    config["input"] = [{"to": "Home:Ear", "text": turn} for turn in turns]
    parts = {"models": {"default": model}, "embedder": WordEmbedder()}
    with Swarm.from_dict(config, store=tmp_path / "home.db", **parts) as swarm:
        assert (await swarm.run()).ok
        store = swarm.store
        return sorted((m.tier, [old.text for old in store.history(m.id.latest)]) for m in store.list())


async def test_different_facts_with_one_keyword_all_live(tmp_path, model):
    facts = ["Al likes chess.", "Al likes tea.", "Bo likes tea."]
    assert await hear(tmp_path, model, *facts) == [("fading", [fact]) for fact in facts]


async def test_a_repeat_makes_a_fact_salient(tmp_path, model):
    assert await hear(tmp_path, model, "Al likes tea.", "Al likes tea.") == [("salient", ["Al likes tea."])]


async def test_a_correction_is_a_new_version(tmp_path, model):
    facts = ["Al lives in Faro.", "Al lives in Porto."]
    assert await hear(tmp_path, model, *facts) == [("salient", facts)]


async def test_two_facts_of_one_turn_do_not_compete_for_one_memory(tmp_path, model):
    found = await hear(tmp_path, model, "Al lives in Faro.", "Al lives in Porto. Al lives in style.")
    assert {texts[-1] for _, texts in found} == {"Al lives in Porto.", "Al lives in style."}


async def test_an_old_turn_does_not_undo_what_a_brain_wrote_for_a_later_one(tmp_path, model):
    facts = ["Al lives in Faro.", "Al lives in Porto."]
    seeded = {"memories": {"Home:Ear:City": "Al lives in Braga."}}
    await hear(tmp_path, model, *facts, brain={"class": f"{__file__}:Rewriter", "compactor": "off"}, **seeded)
    assert await hear(tmp_path, model, *facts, **seeded) == [("salient", ["Al lives in Braga.", *facts])]


@pytest.mark.parametrize(("said", "count"), [("Al likes tea.", 0), ("Al likes chess.", 1)])
async def test_an_echo_of_the_desk_is_no_mention_and_costs_few_requests(tmp_path, model, said, count):
    shown = " ".join([*(f"Al saw bird {number}." for number in range(500)), "Al likes tea a lot."])

    async def think(cycle):
        await cycle.say(said)

    brain, rom = {"class": brain_of(think), "compactor": "all"}, {"log": {"python": lambda: shown}}
    assert len(await hear(tmp_path, model, "Well?", brain=brain, rom=rom)) == count
    assert len(model.requests) <= (5 if model.small else 2)
