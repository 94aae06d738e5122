"""A replay shows what recorded cycles would do now, and changes nothing."""

from collections import Counter

import pytest
import trio

from ltm import InvalidInput, NotFound
from ltm.execution.pruning import prune
from ltm.store import database_of
from tests.support.steelworks import CHEAP, PRICE, after_asking, export_of, quote, replay, texts
from tests.support.swarms import swarm_of


def test_an_unchanged_swarm_replays_identically_and_for_free_after_its_memories_changed(works, tmp_path):
    with works.swarm() as swarm:
        works.work(swarm)
        swarm.store.update(PRICE, "Steel costs 95.")
        swarm.store.forget("Ops:Quoter:Quote")
        for number in range(30):
            swarm.store.create(f"Ops:Buyer:Steel{number}", f"What steel cost in week {number}.")
        works.clock.advance(days=30)
        swarm.store.sync()
        assert swarm.store.list(tier="gone")
        before, asked, ran = export_of(swarm.store), len(works.model.requests), list(works.ran)

        results = replay(swarm, save=tmp_path / "all.jsonl")
        from_file = replay(swarm, file=tmp_path / "all.jsonl")

        assert [(each.cycle, each.before, each.after) for each in results + from_file if each.changed] == []
        endings = Counter(each.after.ending for each in results)
        assert endings == {"done": 32, "dead": 1, "unfinished": 1}
        assert [texts(each.after.said) for each in from_file] == [texts(each.before.said) for each in results]
        assert {call.name for each in results for call in each.after.called} == {
            *("refund", "order", "scales", "delegate", "search", "remember")
        }
        assert (len(works.model.requests), works.ran, export_of(swarm.store)) == (asked, ran, before)

        # With the same text assumed, every desk is built anew and every write is made again.
        rebuilt = replay(swarm, assume={PRICE: "Steel costs 900."})
        assert [(each.cycle, each.before, each.after) for each in rebuilt if each.changed] == []
        assert (works.ran, export_of(swarm.store)) == (ran, before)


def test_a_replay_sees_no_other_namespace_even_by_assumption(works):
    with works.swarm() as swarm:
        secret = swarm.store.within("alice").create("Ops:Buyer:Secret", "Steel costs 7.").id.latest
        for namespace in ("alice", "bob"):
            swarm.send("Ops:Rep", "What does steel cost?", namespace=namespace)
            trio.run(swarm.run)
    with works.swarm({"instructions": "Be brief.", "recall": {"k": 3}}) as swarm:
        results = replay(swarm, assume={str(secret): "Steel costs 8."})
        assert [texts(each.after.said) for each in results] == [["Steel: 8"], ["Steel: unknown"]]
        (alice,) = replay(swarm, namespace="alice", assume={"Ops:Buyer:Secret": "Steel costs 9."})
        assert texts(alice.after.said) == ["Steel: 9"]
        with pytest.raises(NotFound):
            replay(swarm, [1], namespace="bob")


def test_the_cycles_of_a_namespace_are_chosen_by_a_memory_above_it(works):
    with after_asking(works, "What does steel cost?", namespace="acme/alice") as swarm:
        (result,) = replay(swarm, namespace="acme", saw=PRICE, without=[PRICE])
    assert texts(result.after.said) == ["Steel: unknown"]


def test_pruned_and_erased_cycles_and_those_of_a_former_brain_are_reported(works):
    with after_asking(works, "Hello.") as swarm:
        swarm.send("Ops:Clerk", "What does steel cost?")
        trio.run(swarm.run)
        works.clock.advance(days=1)
        swarm.send("Ops:Foreman", "Break.")
        trio.run(swarm.run)
        swarm.store.erase(PRICE)
        prune(database_of(swarm.store), int(works.clock.now.timestamp() - 60) * 10**6)
    with swarm_of(works.location, {"Quoter": quote}) as swarm:
        results = replay(swarm)
        with pytest.raises(NotFound, match="erased"):
            replay(swarm, assume=CHEAP)
    assert [(each.after.ending, each.changed) for each in results] == [
        ("pruned", False),
        ("erased", False),
        ("skipped", False),
    ]


def test_mistakes_are_refused_by_name(works):
    with after_asking(works, "Hello.") as swarm:
        for options, error, words in [
            ({"cycles": [9]}, NotFound, "no cycle 9"),
            ({"cycles": 1}, InvalidInput, "list of numbers"),
            ({"brain": "Ops:Rap"}, NotFound, "Did you mean Ops:Rep"),
            ({"saw": "Ops:Buyer:Nothing"}, NotFound, "no memory"),
            ({"without": ["Ops:Buyer:Nothing"]}, NotFound, "no memory"),
            ({"without": PRICE}, InvalidInput, "without=\\["),
            ({"assume": {f"{PRICE}:7": "x"}}, NotFound, "no version"),
            ({"assume": CHEAP, "without": [PRICE]}, InvalidInput, "twice"),
            ({"file": __file__}, InvalidInput, "not from"),
        ]:
            with pytest.raises(error, match=words):
                replay(swarm, **options)
