"""What a revert says of the things that rest on it, and how `cascade` undoes them."""

from functools import partial

import pytest
import trio

from ltm import NotFound, tokens
from ltm.store import database_of
from tests.support.cli import brains
from tests.support.erasing import talk
from tests.support.serving import client_of, served
from tests.support.steel import OFFER, PRICE, QUOTE, sell
from tests.support.swarms import swarm_of

STARTED = "Ops:Planner:Started"


def names(entries):
    return [str(entry.id.latest) for entry in entries]


def test_a_plain_revert_says_what_rests_on_it_and_a_cascade_may_follow(steel):
    store = steel.store
    for preview in (True, False):
        plain = store.revert(cycle=1, preview=preview)
        assert (names(plain.undone), names(plain.dependents)) == ([PRICE], [QUOTE, OFFER])
        assert [turn.text for turn in plain.said] == ["It is yours for 1900."]
    before = store.list()
    preview = store.revert(cycle=1, cascade=True, preview=True)
    assert store.list() == before

    done = store.revert(cycle=1, cascade=True)
    assert (done, names(done.undone), done.dependents, done.said) == (preview, [QUOTE, OFFER], [], plain.said)
    assert names(store.list()) == [STARTED]
    assert len({event.commit for event in store.log(limit=2)}) == 1
    assert store.revert(cycle=1, cascade=True).undone == []


def test_what_others_have_written_since_is_contested_and_the_rest_is_undone(steel):
    store = steel.store
    checked = store.update(QUOTE, "The frame costs 180")
    done = store.revert(author="Ops:Buyer", cascade=True)
    assert (names(done.undone), done.contested, done.dependents) == ([PRICE, OFFER], [checked], [])
    assert store.get(QUOTE) == checked


def test_a_text_that_a_person_has_restored_stays_and_is_reported(steel):
    store = steel.store
    store.update(QUOTE, "The frame costs 180", author="Ana")
    restored = store.restore(f"{QUOTE}:1", author="Ana")
    done = store.revert(cycle=1, cascade=True)
    assert (done.contested, done.dependents) == ([restored], [restored])


async def test_it_follows_a_message_and_brings_back_what_was_forgotten(location):
    async def gossip(cycle):
        await cycle.send("Clerk", "The launch is off.")

    async def clerk(cycle):
        await cycle.memory.forget("Launch")

    with swarm_of(location, {"Gossip": gossip, "Clerk": clerk}) as swarm:
        store = swarm.store
        store.create("Ops:Clerk:Launch", "Friday.")
        await talk(swarm, "Any news?", to="Ops:Gossip")
        with pytest.raises(NotFound, match="Cycle 1 has written nothing"):
            store.revert(cycle=1)
        store.revert(cycle=1, cascade=True)
        assert store.get("Ops:Clerk:Launch").text == "Friday."
        with pytest.raises(NotFound, match="Cycle 9 has written nothing"):
            store.revert(cycle=9, cascade=True)


def test_the_command_warns_and_cascades(steel, location):
    revert = partial(brains, "mem", "revert", "--cycle", 1, "--store", location)
    plain = revert("--yes").out
    assert "Add --cascade to undo them too." in plain and "in sale  Ops:Rep: It is yours for 1900." in plain
    assert plain.endswith("Reverted 1 memory. 2 others may still rest on that.\n")
    assert revert("--cascade", "--json").json["applied"] is False
    assert revert("--cascade", "--yes").out.endswith("Reverted 2 memories.\n")
    assert names(steel.store.list()) == [STARTED]


def test_over_http_a_bound_token_undoes_only_what_is_its_own(steel, location):
    store = steel.store
    for namespace in ("alice", "bob"):
        trio.run(sell, steel, namespace)
    token = database_of(store).write(partial(tokens.issue, namespace="alice", may_write=True))
    with served(store) as url, client_of(url) as api, client_of(url, token) as alice:
        asked = {"cycle": 1, "cascade": True}
        preview = api.post("/revert", json=asked | {"preview": True, "since": 0}).json()
        assert (
            preview == brains("mem", "revert", "--cycle", 1, "--cascade", "--json", "--store", location).json
        )
        assert api.post("/revert", json={}).status_code == 400

        assert alice.post("/revert", json=asked).status_code == 404
        own = alice.post("/revert", json={"cycle": 2, "cascade": True}).json()
        assert [step["before"]["namespace"] for step in own["undone"]] == ["alice"]
        assert [turn["namespace"] for turn in own["said"]] == ["alice"]

        assert api.post("/revert", json=asked).json()["applied"]
    assert names(store.list()) == [STARTED]
