"""`why` and `impact`, in Python, as commands and over HTTP."""

import shutil
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
import trio

from brains.testing import ScriptedModel, WordEmbedder
from ltm import LTM, Edge, InvalidInput, NotFound, tokens
from ltm.db import schema
from ltm.db.opening import connect
from ltm.store import database_of
from runtime.cli import trees
from tests.support.cli import brains
from tests.support.erasing import prompt_of, talk
from tests.support.serving import client_of, served
from tests.support.steel import OFFER, PRICE, QUOTE, sell
from tests.support.swarms import brain_of, swarm_of


def ids(memories):
    return [str(memory.id) for memory in memories]


def texts(records):
    return [record.text for record in records]


def test_impact_goes_to_any_depth_and_leaves_out_what_was_done_before_it_was_seen(steel):
    impact = steel.store.impact(f"{PRICE}:1")
    assert (ids(impact.memories), impact.cycles) == ([f"{QUOTE}:1", f"{OFFER}:1"], [2, 3])
    assert [(turn.thread, turn.text) for turn in impact.said] == [("sale", "It is yours for 1900.")]
    assert impact.edges[:2] == [Edge(f"{PRICE}:1", "cycle 2", "saw"), Edge("cycle 2", f"{QUOTE}:1", "wrote")]
    assert impact.complete

    near = steel.store.impact(PRICE, limit=1)
    assert (ids(near.memories), near.cycles, near.complete) == ([f"{QUOTE}:1"], [2], False)
    assert ids(steel.store.impact(block=1).memories) == ids(steel.store.impact(cycle=1).memories)


def test_why_gives_the_cycle_its_message_and_what_it_saw_and_goes_on_back(steel):
    store = steel.store
    why = store.why(OFFER)
    assert (why.memory, why.cycle, why.message.text) == (store.get(OFFER), 3, "How much is the frame?")
    assert (ids(why.saw), ids(why.memories)) == ([f"{QUOTE}:1"], [f"{PRICE}:1", f"{QUOTE}:1"])
    assert (why.cycles, why.turns[0].text) == ([1, 2, 3], "Steel costs 900")
    _, early, late = store.timeline.list(thread="sale")
    assert (store.why(block=early.id).saw, store.why(block=late.id).saw) == ([], why.saw)
    assert (store.why(cycle=3).cycle, store.why(cycle=3).saw) == (3, why.saw)


def test_a_restored_text_is_followed_and_one_that_is_only_alike_is_not(steel):
    store = steel.store
    store.update(QUOTE, "The frame costs 5")
    alike = store.update(QUOTE, "The frame costs 1800")
    store.update(QUOTE, "The frame costs 6")
    restored, labelled = store.restore(f"{QUOTE}:1"), store.update(QUOTE, meta={"checked": True})
    assert ids(store.impact(PRICE).memories) == [f"{QUOTE}:1", f"{OFFER}:1", *ids([restored, labelled])]
    assert (store.why(alike.id).edges, store.why(labelled.id).cycles) == ([], [1, 2])


def test_the_trail_outlasts_prune_forget_and_erase(steel, location):
    store = steel.store
    before = store.impact(PRICE).edges, store.why(OFFER).edges
    assert brains("store", "prune", "--before", "now", "--json", "--store", location).json["cycles"] == 3
    store.forget(QUOTE)
    store.erase(PRICE)
    assert (store.impact(PRICE).edges, store.why(OFFER).edges) == before
    assert "900" not in brains("mem", "why", OFFER, "--store", location).out.replace("1900", "")


def test_a_caller_in_a_namespace_stays_in_it_and_the_operator_does_not(steel, location):
    store = steel.store
    for namespace in ("alice", "bob"):
        trio.run(sell, steel, namespace)
    assert [turn.namespace for turn in store.impact(PRICE).said] == [None, "alice", "bob"]

    alice = store.within("alice")
    impact, why = alice.impact(QUOTE), alice.why(OFFER)
    assert (impact.cycles, [each.namespace for each in impact.memories + impact.said]) == ([4], ["alice"] * 2)
    assert (why.cycles, ids(why.memories)) == ([4], [f"{QUOTE}:1"])
    for start in ({"cycle": 5}, {"cycle": 3}, {"block": store.impact(PRICE).said[-1].id}):
        with pytest.raises(NotFound):
            alice.impact(**start)

    token = database_of(store).write(partial(tokens.issue, namespace="alice", may_write=False))
    with served(store) as url, client_of(url, token) as api:
        assert [cycle["id"] for cycle in api.get(f"/memories/{QUOTE}/impact").json()["cycles"]] == [4]
    named = brains("mem", "why", OFFER, "--namespace", "alice", "--json", "--store", location).json
    assert [cycle["id"] for cycle in named["cycles"]] == [1, 2, 4]


def test_the_commands_draw_trees(steel, location):
    drawn = brains("mem", "impact", f"{PRICE}:1", "--store", location).out
    told = steel.store.impact(PRICE).said[0].id
    assert drawn.startswith(f"""\
Ops:Buyer:Price:1  Steel costs 900
└─ seen by cycle 2  Ops:Planner
   └─ wrote Ops:Planner:Quote:1  The frame costs 1800
      └─ seen by cycle 3  Ops:Rep
         ├─ wrote Ops:Rep:Offer:1  We offer it for 1900
         └─ said block {told}  Ops:Rep -> user: It is yours for 1900.

It reached 2 cycles and 2 versions.
Said to people, who may need to be told:
""")
    back = brains("mem", "why", OFFER, "--store", location).out
    assert "\n   └─ saw Ops:Planner:Quote:1  The frame costs 1800\n      └─ written by cycle 2" in back
    assert "Raise --limit" in brains("mem", "why", "--block", told, "-n", 1, "--store", location).err


def test_a_deep_branch_is_continued_as_a_tree_of_its_own(steel, location, monkeypatch):
    monkeypatch.setattr(trees, "DEEPEST", 2)
    drawn = brains("mem", "impact", PRICE, "--store", location).out
    assert f"wrote {QUOTE}:1  (continued below)\n{QUOTE}:1, continued  The frame costs 1800\n└─ seen" in drawn
    assert f"wrote {OFFER}:1" in drawn


def test_the_routes_give_what_the_commands_do(steel, location):
    starts = {f"memories/{QUOTE}": [QUOTE], "cycles/2": ["--cycle", 2], "blocks/1": ["--block", 1]}
    with served(steel.store) as url, client_of(url) as api:
        for path, arguments in starts.items():
            for question in ("why", "impact"):
                printed = brains("mem", question, *arguments, "--json", "--store", location).json
                assert api.get(f"/{path}/{question}").json() == printed
        assert [turn["text"] for turn in printed["said"]] == ["It is yours for 1900."]
        assert api.get("/cycles/1/impact", params={"limit": 1}).json()["complete"] is False
        assert api.get("/cycles/99/why").status_code == 404


@pytest.mark.parametrize(
    ("start", "error", "hint"),
    [
        ({}, InvalidInput, "just one of these"),
        ({"id": PRICE, "cycle": 1}, InvalidInput, "just one of these"),
        ({"id": f"{PRICE}:2"}, NotFound, "The latest is"),
        ({"cycle": 99}, NotFound, "no cycle 99"),
        ({"cycle": "2"}, InvalidInput, "whole number"),
        ({"block": 2}, InvalidInput, "a step of cycle 1"),
        ({"id": PRICE, "limit": -1}, InvalidInput, "whole number"),
    ],
)
def test_a_bad_start_is_explained(steel, start, error, hint):
    for question in (steel.store.why, steel.store.impact):
        with pytest.raises(error, match=hint):
            question(**start)


async def test_a_reply_reaches_only_what_the_asker_did_after_it(location):
    async def boss(cycle):
        await cycle.request("Other", "What time is it?")
        await cycle.say((await cycle.request("Expert", "What does it cost?")).text)

    async def expert(cycle):
        await cycle.reply((await cycle.memory.get(PRICE)).text)

    async def other(cycle):
        await cycle.reply("Noon.")

    with swarm_of(location, {"Boss": boss, "Expert": expert, "Other": other}) as swarm:
        swarm.store.create(PRICE, "900")
        swarm.send("Ops:Boss", "Go.")
        assert (await swarm.run()).ok
        impact = swarm.store.impact(PRICE)
    assert [edge.kind for edge in impact.edges] == ["saw", "said", "reply", "said"]
    assert (impact.cycles, texts(impact.turns), texts(impact.said)) == ([1, 3], ["900", "900"], ["900"])


@pytest.mark.sqlite
def test_cycles_of_format_1_are_followed(tmp_path):
    copy = shutil.copy(Path(__file__).parents[2] / "release/format_1/store.sqlite3", tmp_path)
    with LTM(copy) as store:
        assert store.why("Ops:Writer:Tiles").cycles == [10, 12]
        assert store.why("Home:Companion:Chess").edges == [
            Edge("block 36", "Home:Companion:Chess:1", "learned")
        ]
        impact = store.impact("Ops:Notes:Manual")
        assert impact.cycles == [2, 3, 4, 5, 6] and Edge("block 17", "cycle 6", "read") in impact.edges


async def test_the_trail_goes_through_a_summary_to_cycles_whose_window_has_moved_on(location):
    async def teller(cycle):
        await cycle.say((await cycle.memory.get(PRICE)).text)

    async def listener(cycle):
        await cycle.ask()

    def answer(request):
        return "Steel was priced." if "Summarise" in request.turns[-1].text else "ok"

    model = ScriptedModel(answer)
    keys = {"class": brain_of(listener), "window": 300, "tools": [], "recall": {"tokens": 0}}
    with swarm_of(location, {"Teller": teller, "A": keys}, model=model) as swarm:
        swarm.store.create(PRICE, "Steel costs 900")
        await talk(swarm, "The price?", to="Ops:Teller", thread="t")
        await talk(swarm, *(f"Remark {number} is about nothing at all." for number in range(16)), thread="t")
        last = prompt_of([each for each in model.requests if answer(each) == "ok"][-1])
        assert "Steel was priced." in last and "900" not in last
        assert swarm.store.impact(PRICE).cycles == [*range(1, 18)]
        assert texts(swarm.store.why(cycle=17).memories) == ["Steel costs 900"]


def test_copies_of_format_1_are_known_by_their_text(location):
    """A cycle that writes an old text again has not restored it. One that keeps the text has copied it."""
    written = [("a", None), ("b", 1), ("a", None), ("b", 2), ("b", 3)]
    with closing(connect(location)) as db:
        schema.migrate(db, 1)

        def write(tx):
            tx.change(
                "INSERT INTO memories VALUES (1, 'a:b:c', 'A', 'B', 'C', 'a', NULL, NULL, 5, NULL, NULL)"
            )
            for number, (text, cycle) in enumerate(written, 1):
                sql = "INSERT INTO versions VALUES (?, 1, ?, 'user', ?, 1, 1, NULL, '{}', ?)"
                tx.change(sql, number, number, cycle, text)

        db.write(write)
    with LTM(location, embedder=WordEmbedder()) as store:
        copies = [ids(store.impact(f"A:B:C:{number}").memories) for number in range(1, 5)]
    assert copies == [["A:B:C:3"], [], [], ["A:B:C:5"]]
