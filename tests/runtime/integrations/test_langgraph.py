"""The LTM as the store of a real LangGraph graph, beside LangGraph's own InMemoryStore."""

import asyncio
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from typing import Any, TypedDict

import pytest
from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore, GetOp, InvalidNamespaceError, Item, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from ltm import InvalidInput
from runtime.integrations.langgraph import LTMStore
from runtime.integrations.langgraph import store as module

ALICE, BOB = ("users", "alice"), ("users", "bob")
NAMESPACES = [("users",), ALICE, (*ALICE, "notes"), ("users", "Alice"), ("users/alice",), ("users%2Falice",)]
NAMESPACES += [("users", "al"), ("users!",), ("日本", "a\nb", " "), ("docs", "notes")]
KEYS = ["k", "K", "k2", "a b", "aB", "", "é:~1abcde", "\x04", "x" * 300]
FILTERS = [None, None, {"kind": "a"}, {"n": 1}, {"flag": 1}, {"absent": None}, {"kind": {"$ne": "a"}}]
FILTERS += [{"n": {"$gt": 1, "$lte": 4}}, {"n": {"$gte": "2"}, "kind": "b"}, {"n": {"$lt": 2.5}}]
FILTERS += [{"in": {"x": 1}}, {"in": {"x": {"$eq": 0}}}, {"tags": ["a"]}, {"tags": ("a", "b")}, {"in": {}}]


class State(TypedDict):
    call: Any
    result: Any


def graph_on(store, asynchronous=False):
    def node(state: State, *, store: BaseStore):
        name, arguments, options = state["call"]
        return {"result": getattr(store, name)(*arguments, **options)}

    async def async_node(state: State, *, store: BaseStore):
        name, arguments, options = state["call"]
        return {"result": await getattr(store, f"a{name}")(*arguments, **options)}

    builder = StateGraph(State).add_node("node", async_node if asynchronous else node)
    graph = builder.add_edge(START, "node").compile(store=store)
    if asynchronous:
        return lambda call: asyncio.run(graph.ainvoke({"call": call}))["result"]
    return lambda call: graph.invoke({"call": call})["result"]


def random_call(dice):
    def place():
        return dice.choice(NAMESPACES), dice.choice(KEYS)

    def value():
        optional = {"kind": dice.choice("ab"), "flag": dice.choice([True, 1, 0, None]), "text": 'q"\n\x00é'}
        optional |= {"in": {"y": 2, "x": dice.randrange(2)}, "tags": ["a", "b"][: dice.randrange(3)]}
        chosen = dice.sample(sorted(optional.items()), dice.randrange(6))
        return {"n": dice.choice([0, 1, 1.0, 2.5, "3", 4, 10**30]), **dict(chosen)}

    def prefix():
        return dice.choice(NAMESPACES)[: dice.randrange(4)]

    def pattern(labels):
        return tuple(dice.choice([label, label, "*"]) for label in labels)

    page = {"limit": dice.choice([0, 1, 3, 100]), "offset": dice.choice([0, 0, 1, 4])}
    match dice.choice(["put"] * 4 + ["search"] * 3 + ["get", "delete", "list_namespaces", "batch"]):
        case "put":
            return "put", (*place(), value()), {"index": dice.choice([None, False, ["text"]])}
        case "search":
            return "search", (prefix(),), {"filter": dice.choice(FILTERS), **page}
        case "list_namespaces":
            suffix = pattern(dice.choice(NAMESPACES)[dice.randrange(1, 4) :])
            shape = {"prefix": pattern(prefix()), "suffix": suffix, "max_depth": dice.choice([None, 1, 2])}
            return "list_namespaces", (), shape | page
        case "batch":
            here = place()
            ops = [PutOp(*here, value()), PutOp(*here, None), PutOp(*place(), value()), GetOp(*here)]
            return "batch", (dice.choices([*ops, SearchOp(prefix())], k=5),), {}
        case name:
            return name, place(), {}


def plain(result):
    """Without times. A value's `repr` also tells 1 from 1.0 and True, and has the order of its keys."""
    if isinstance(result, Item):
        return type(result), result.namespace, result.key, repr(result.value), getattr(result, "score", None)
    return [plain(each) for each in result] if isinstance(result, list) else result


def without_empty_namespaces(reference):
    """InMemoryStore goes on listing a namespace that was emptied, or only looked into."""
    fresh = InMemoryStore()
    fresh.batch(PutOp(item.namespace, item.key, item.value) for item in reference.search((), limit=1000))
    return fresh


@pytest.fixture
def graphs(store):
    return LTMStore(store)


@pytest.mark.parametrize("seed", [1, 2])
def test_a_graph_gets_the_same_answers_as_from_in_memory_store(graphs, seed, monkeypatch):
    monkeypatch.setattr(module, "PAGE", 2)
    reference, dice, answered = InMemoryStore(), random.Random(seed), 0
    for namespace in sorted(NAMESPACES):  # It orders namespaces by their first use, and we by their names.
        reference.get(namespace, "")
    ours, theirs = graph_on(graphs, asynchronous=seed == 2), graph_on(reference)
    for number in range(200):
        call = random_call(dice)
        expected = (graph_on(without_empty_namespaces(reference)) if "list" in call[0] else theirs)(call)
        assert plain(ours(call)) == plain(expected), (number, call)
        answered += bool(expected)
    assert answered > 30
    assert plain(graphs.search((), limit=1000)) == plain(reference.search((), limit=1000))


def keys(found):
    return [item.key for item in found]


def test_a_query_ranks_within_the_prefix_and_the_filter(graphs):
    graphs.batch(PutOp(ALICE, f"n{n}", {"text": f"pizza pizza {n}", "stars": 1}) for n in range(60))
    graphs.put(ALICE, "long", {"text": "Cold\npizza is fine on a long walk", "stars": 5, "kind": "food"})
    graphs.put(ALICE, "hidden", {"text": "pizza", "stars": 5}, index=False)
    graphs.put(ALICE, "titled", {"title": "Bicycles", "text": "pizza", "stars": 4}, index=["title"])
    graphs.put(BOB, "his", {"text": "pizza", "stars": 5, "kind": "food"})
    good = graphs.search(ALICE, query="pizza", filter={"stars": {"$gte": 4}})
    assert keys(good) == ["long", "titled", "hidden"] and good[0].score > good[1].score
    assert good[2].score is None
    assert keys(graphs.search(ALICE, query="pizza", filter={"stars": 5}, limit=1)) == ["long"]
    assert keys(graphs.search(ALICE, query="pizza", filter={"stars": 5}, offset=1)) == ["hidden"]
    assert keys(graphs.search((), query="pizza", filter={"kind": "food"})) == ["his", "long"]
    assert keys(graphs.search(ALICE, query="bicycles", limit=1)) == ["titled"]


def test_fields_choose_what_is_searched(store):
    graphs = LTMStore(store, fields=["notes[*].text"])
    graphs.put(ALICE, "k", {"notes": [{"text": "one"}, {"text": "two"}], "other": "three"})
    assert [memory.text for memory in store.list()] == ["one\ntwo"]


def test_an_item_has_versions_and_a_past(graphs, clock):
    times = []
    for value in ({"city": "Leeds"}, {"city": "York"}, None, {"city": "Hull"}):
        graphs.batch([PutOp(ALICE, "home", value)])
        times.append(clock.advance(hours=1))
        clock.advance(hours=1)
    leeds, york, hull = graphs.history(ALICE, "home")
    assert [item.value["city"] for item in (leeds, york, hull)] == ["Leeds", "York", "Hull"]
    assert leeds.updated_at == york.created_at < york.updated_at < hull.created_at
    assert [graphs.as_of(time).get(ALICE, "home") for time in times] == [leeds, york, None, hull]
    assert graphs.as_of(times[0]).search(("users",), query="city") == [leeds]
    assert graphs.as_of(times[2]).list_namespaces() == [] and graphs.list_namespaces() == [ALICE]
    assert graphs.as_of(times[2]).history(ALICE, "home") == [leeds, york]
    with pytest.raises(PermissionError, match="past"):
        graphs.as_of(times[0]).delete(ALICE, "home")


def test_an_item_is_a_memory_of_its_namespace_and_of_no_other(graphs, store):
    store.create("Ops:Shared:Plan", "Leeds is next.")
    store.within("users/bob").create("LangGraph:Store:home", "Not an item.")
    graphs.put(ALICE, "home", {"city": "Leeds"})
    assert store.within("users/alice").get("LangGraph:Store:home").text == "city: Leeds"
    assert "city: Leeds" not in [hit.item.text for hit in store.within("users/bob").search("city Leeds")]
    assert keys(graphs.search((), query="Leeds")) == ["home"] and graphs.get(BOB, "home") is None
    with pytest.raises(PermissionError):
        LTMStore(store.within("users/bob"))


def test_erasing_reaches_an_item_and_its_key_can_be_used_again(graphs, store):
    graphs.put(ALICE, "home", {"city": "Leeds"})
    store.erase(store.list()[0].id.latest)
    assert graphs.get(ALICE, "home") is None and graphs.history(ALICE, "home") == []
    graphs.put(ALICE, "home", {"city": "York"})
    assert [item.value for item in graphs.history(ALICE, "home")] == [{"city": "York"}]
    graphs.put(BOB, "home", {"city": "York"})
    store.erase_namespace("users/alice")
    assert graphs.list_namespaces() == [BOB] and graphs.history(ALICE, "home") == []
    assert store.verify() == []


def test_threads_that_put_one_key_make_one_item(graphs):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: graphs.put(ALICE, "k", {"n": n}), range(24)))
    assert keys(graphs.search(())) == ["k"] and len(graphs.history(ALICE, "k")) == 24


@pytest.mark.parametrize(
    ("op", "error", "told"),
    [
        (PutOp(ALICE, "k", {"day": date(2026, 1, 1)}), InvalidInput, "plain JSON"),
        (PutOp(ALICE, "k", {"n": float("nan")}), InvalidInput, "plain JSON"),
        (PutOp(ALICE, "k", {"text": "x" * 1_000_000}), InvalidInput, "1,000,000"),
        (PutOp(tuple("abcdefghi"), "k", {}), InvalidNamespaceError, "8 parts"),
        (PutOp((), "k", {}), InvalidNamespaceError, "needs a namespace"),
        (SearchOp((), {"n": {"$in": [1]}}), InvalidInput, "not an operator"),
        (SearchOp((), {"n": {"$gt": "May"}}), InvalidInput, "takes a number"),
        (SearchOp((), limit=-1), InvalidInput, "limit"),
    ],
)
def test_a_bad_operation_says_why_and_nothing_of_its_batch_is_written(graphs, op, error, told):
    with pytest.raises(error, match=told):
        graphs.batch([PutOp(BOB, "fine", {}), op])
    assert graphs.search(()) == []


def test_without_the_extra_the_error_says_how_to_get_it():
    program = "import sys; sys.modules['langgraph'] = None; import runtime.integrations.langgraph"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "pip install 'brains-runtime[langgraph]'" in done.stderr
