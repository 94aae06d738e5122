"""Whatever a user types becomes a query that the back end takes as plain text."""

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
