"""The compactor's reading of turns, in a real swarm, with a model that answers by rule."""

import json

import pytest

from brains import Brain
from brains.facts.reading import read_turn
from brains.models.base import Reply
from brains.testing import ScriptedModel, WordEmbedder
from ltm import LTM
from runtime import Swarm
from tests.support.literal_model import literal


class Rewriter(Brain):
    compactor = "people"

    async def think(self, cycle):
        await cycle.memory.update("Home:Ear:City", cycle.message.text)


async def hear(tmp_path, *turns, brain=None, **config):
    config["agents"] = {"Home": {"brains": {"Ear": brain or {}}}}
    config["input"] = [{"to": "Home:Ear", "text": turn} for turn in turns]
    parts = {"models": {"default": ScriptedModel(literal)}, "embedder": WordEmbedder()}
    with Swarm.from_dict(config, store=tmp_path / "home.db", **parts) as swarm:
        assert (await swarm.run()).ok
        store = swarm.store
        return sorted((m.tier, [old.text for old in store.history(m.id.latest)]) for m in store.list())


async def test_different_facts_with_one_keyword_all_live(tmp_path):
    facts = ["Al likes chess.", "Al likes tea.", "Bo likes tea."]
    assert await hear(tmp_path, *facts) == [("fading", [fact]) for fact in facts]


async def test_a_repeat_makes_a_fact_salient(tmp_path):
    assert await hear(tmp_path, "Al likes tea.", "Al likes tea.") == [("salient", ["Al likes tea."])]


async def test_a_correction_is_a_new_version(tmp_path):
    facts = ["Al lives in Faro.", "Al lives in Porto."]
    assert await hear(tmp_path, *facts) == [("salient", facts)]


async def test_two_facts_of_one_turn_do_not_compete_for_one_memory(tmp_path):
    found = await hear(tmp_path, "Al lives in Faro.", "Al lives in Porto. Al lives in style.")
    assert {texts[-1] for _, texts in found} == {"Al lives in Porto.", "Al lives in style."}


async def test_an_old_turn_does_not_undo_what_a_brain_wrote_for_a_later_one(tmp_path):
    facts = ["Al lives in Faro.", "Al lives in Porto."]
    seeded = {"memories": {"Home:Ear:City": "Al lives in Braga."}}
    await hear(tmp_path, *facts, brain={"class": f"{__file__}:Rewriter", "compactor": "off"}, **seeded)
    assert await hear(tmp_path, *facts, **seeded) == [("salient", ["Al lives in Braga.", *facts])]


@pytest.mark.parametrize(("said", "count"), [("Al likes tea.", 0), ("Al likes chess.", 1)])
async def test_an_echo_of_the_desk_is_no_mention_and_costs_few_requests(tmp_path, said, count):
    shown = [*(f"Al saw bird {number}." for number in range(500)), "It rained. Al likes tea a lot."]
    asked = []

    async def ask(request):
        asked.append(request)
        return Reply(json.dumps(literal(request)))

    with LTM(tmp_path / "home.db", embedder=WordEmbedder()) as store:
        turn = store.timeline.append("chat", "Home:Ear", said)
        assert len(await read_turn(ask, store, "Home", turn, shown)) == count
    assert len(asked) <= 4
