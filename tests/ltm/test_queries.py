"""Whatever a user types becomes a query that the back end takes as plain text."""

import itertools
import operator
from functools import partial

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from ltm import InvalidInput

# The examples share a store, and each keeps to a memory or a thread of its own.
fuzz = settings(
    derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
SYNTAX = [*"\"'`*^:(){}[]<>!&|+-,.;\\%_?$ \n\0\1\4", " AND ", " OR ", " NOT ", "NEAR(", ":*", "<->", "--"]
characters = st.characters() | st.characters(categories=["L", "M", "N", "So"])
texts = st.lists(st.sampled_from(SYNTAX) | st.text(characters, max_size=6), max_size=8).map("".join)


@fuzz
@given(texts, st.text(st.characters(categories=["Lu", "Ll", "Lo", "Nd"]), min_size=1, max_size=6), texts)
def test_a_text_with_a_word_in_it_finds_itself(store, before, word, after):
    text = f"{before} {word}7 {after}"
    memory = store.create("A:B:Note", text, rename=True)
    found = [hit.item for hit in store.search(text, mode="keyword")]
    store.forget(memory.id)
    assert found == [memory]


@fuzz
@given(texts, texts)
@example("\ud800", "")
def test_any_label_is_refused_or_is_a_filter_that_finds_its_own(store, label, query):
    try:
        memory = store.create("A:B:Note", "roof", meta={label: label}, rename=True, author=label)
    except InvalidInput:
        assert not label.strip()
        return
    block = store.timeline.append(label, label, "roof")
    only = {"author": label, "meta": {label: label}}
    assert store.list(**only) == [hit.item for hit in store.search(f"roof {query}", **only)] == [memory]
    assert store.timeline.list(label, speaker=label, limit=1) == [block]
    hits = store.timeline.search(f"roof {query}", 10**6, thread=label, speaker=label)
    assert block in [hit.item for hit in hits]
    assert all(hit.score == pytest.approx(sum(hit.why.values())) for hit in hits)
    store.forget(memory.id)


def test_an_agent_filter_refuses_a_whole_address(store):
    store.create("Ops:Worker:Note", "roof")
    for read in (store.list, store.log, partial(store.search, "roof")):
        with pytest.raises(InvalidInput, match="such as Ops"):
            read(agent="Ops:Worker")


_examples = itertools.count()
scalars = st.sampled_from([0, 1, 1.0, 2.5, -3, "", "1", "a", "ab", "B", "é", "%", '"', "\\u0000"])
values = (
    scalars | st.sampled_from([None, True]) | st.lists(scalars | st.lists(scalars, max_size=1), max_size=3)
)
RANGES = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def passes(value, test, operand):
    """What the manual says of a filter, for an entry that is there."""
    if test == "$contains":
        return (
            operand in value
            if isinstance(value, list)
            else {type(value), type(operand)} == {str} and operand in value
        )
    alike = not isinstance(value, bool | list | None) and isinstance(value, str) == isinstance(operand, str)
    if test in RANGES:
        return alike and RANGES[test](value, operand)
    return (alike and value == operand) == (test != "$ne")


@fuzz
@given(texts, st.lists(values, min_size=6, max_size=6), scalars)
def test_any_meta_filter_passes_what_python_would(store, key, entries, operand):
    agent, key = f"A{next(_examples)}", f"k{key}".encode(errors="replace").decode()
    ids = [store.create(f"{agent}:B:N{n}", "Note", meta={key: value}).id for n, value in enumerate(entries)]
    for test in ("$eq", "$ne", "$in", "$contains", *RANGES):
        found = store.list(agent=agent, meta={key: {test: [operand] if test == "$in" else operand}})
        wanted = [id for id, value in zip(ids, entries, strict=True) if passes(value, test, operand)]
        assert [memory.id for memory in found] == wanted, test


@fuzz
@given(
    st.lists(st.lists(st.sampled_from([*"aA%_/\\ ~.0é'", "e\u0301"]), max_size=3).map("".join), min_size=4)
)
def test_any_namespace_is_refused_or_sees_only_itself_and_those_above(store, paths):
    root = f"r{next(_examples)}"
    kept = []
    for path in {f"{root}/{path}" for path in paths}:
        if all(part.strip() for part in path.split("/")):
            kept.append(store.within(path).create("A:B:Note", path).text)
        else:
            with pytest.raises(InvalidInput, match="empty"):
                store.within(path)
    for path in kept:
        assert {m.text for m in store.within(path).list()} == {
            p for p in kept if f"{path}/".startswith(f"{p}/")
        }
        assert {m.text for m in store.list(namespace=path)} == {
            p for p in kept if f"{p}/".startswith(f"{path}/")
        }
