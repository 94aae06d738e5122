import pytest

from brains import RamFull
from brains.models import ToolCall
from brains.testing import Harness, ScriptedModel
from tests.support.swarms import brain_of

NOTES = {f"A:B:{name}": f"{name} " + "word " * 20 for name in ("One", "Two", "Three", "Four")}
ROOM_FOR_TWO = {"tokens": 70}


@brain_of
async def Obedient(cycle):
    """Does what the message says, and says what is then in RAM."""
    for verb, id in map(str.split, filter(None, cycle.message.text.split(","))):
        if verb == "get":
            await cycle.memory.get(id)
        elif verb == "unload":
            await cycle.ram.unload(id)
        else:
            await cycle.ram.load(id, hold=verb == "hold")
    await cycle.say(" ".join(f"{memory.id.name}:{memory.version}" for memory in cycle.ram))


def ram_after(harness, orders=""):
    return harness.run(orders).said[0].text


def test_an_entry_follows_the_latest_unless_it_names_a_version():
    with Harness(Obedient, memories=NOTES) as h:
        assert ram_after(h, "load A:B:One,load A:B:Two:1") == "One:1 Two:1"
        h.store.update("A:B:One", "new")
        h.store.update("A:B:Two", "new")
        assert ram_after(h) == "One:2 Two:1"


def test_the_least_recently_used_entry_that_is_not_held_leaves():
    with Harness(Obedient, memories=NOTES, ram=ROOM_FOR_TWO) as h:
        assert ram_after(h, "load A:B:One,load A:B:Two,get A:B:One") == "One:1 Two:1"
        assert ram_after(h, "load A:B:Three") == "One:1 Three:1"
        assert ram_after(h, "hold A:B:One,get A:B:Three,load A:B:Four") == "One:1 Four:1"


def test_a_load_that_cannot_fit_is_refused_and_pushes_nothing_out():
    with Harness(Obedient, memories=NOTES | {"A:B:Big": "word " * 60}, ram=ROOM_FOR_TWO) as h:
        h.run("hold A:B:One,load A:B:Two")
        with pytest.raises(RamFull, match=r"ram\.tokens"):
            h.run("load A:B:Big")
        assert ram_after(h) == "One:1 Two:1"


def test_the_model_is_told_what_left():
    loads = [ToolCall("load", {"id": id}) for id in list(NOTES)[:3]]
    with Harness(model=ScriptedModel(loads, "ok", "ok"), memories=NOTES, ram=ROOM_FOR_TWO) as h:
        h.run("go")
        h.store.update("A:B:Two", "word " * 500)
        h.run("go")
    assert "Left RAM for lack of room: \x04A:B:One\x04" in h.model.requests[1].turns[-1].text
    assert "Left RAM for lack of room:\n> \x04A:B:Two\x04" in h.model.requests[2].turns[-1].text
    assert "A:B:Three:1" in h.model.requests[2].turns[-1].text


def test_a_held_entry_that_outgrows_the_budget_is_shown_cut():
    with Harness(model=ScriptedModel("ok"), memories=NOTES, ram={"tokens": 70, "hold": ["A:B:One"]}) as h:
        h.store.update("A:B:One", "word " * 500)
        h.run("go")
    assert "of 2,500 characters shown]" in h.model.requests[0].turns[-1].text
    assert h.model.requests[0].turns[-1].text.count("word") < 70


def test_holding_a_fading_fact_makes_it_salient_and_loading_does_not():
    with Harness(Obedient, ram={"hold": ["A:B:Configured"]}) as h:
        ids = [h.store.mention(f"A:B:{name}", name).id for name in ("Configured", "Held", "Loaded")]
        h.run("hold A:B:Held,load A:B:Loaded")
        assert [h.store.get(id).tier for id in ids] == ["salient", "salient", "fading"]
        h.clock.advance(days=8)
        assert ram_after(h) == "Configured:1 Held:1"


def test_a_forgotten_memory_leaves_ram_even_if_the_config_holds_it():
    with Harness(Obedient, memories=NOTES, ram={"hold": ["A:B:One", "A:B:NotYet"]}) as h:
        assert ram_after(h, "hold A:B:Two") == "One:1 Two:1"
        with pytest.raises(PermissionError, match=r"ram\.hold"):
            h.run("unload A:B:One")
        h.store.forget("A:B:One")
        h.store.forget("A:B:Two")
        h.store.create("A:B:NotYet", "here now")
        assert ram_after(h) == "NotYet:1"
