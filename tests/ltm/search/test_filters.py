"""Filters on meta, which `list` and `search` must read alike."""

import pytest

from ltm import InvalidInput
from ltm.memory import conditions

METAS = {
    "One": {"n": 1, "day": "2025-01-31", "tags": ["ops", "urgent"], "title": "Mend the roof"},
    "Three": {"n": 3.0, "day": "2025-02-01", "tags": ["operations", 3], "title": "élan"},
    "Ten": {"n": 10, "day": "2025-10-01", "tags": [["ops"]], "title": "Zoo 100%"},
    "Text": {"n": "3", "tags": "devops", 'odd.key"': 2, "nul": "a\x00b", "$schema": "v1"},
    "Truth": {"n": True, "day": None, "shape": {"gte": 3}},
    "Bare": {},
}


@pytest.mark.parametrize(
    ("meta", "expected"),
    [
        ({"n": {"$gte": 3}}, "Three Ten"),
        ({"n": {"$gt": 1, "$lt": 10}}, "Three"),
        ({"n": {"$lte": 1}}, "One"),
        ({"n": {"$lt": 10**30}}, "One Three Ten"),
        ({"n": {"$gte": "3"}}, "Text"),
        ({"n": 3}, "Three"),
        ({"n": {"$eq": 1.0}}, "One"),
        ({"n": {"$ne": 3}}, "One Ten Text Truth Bare"),
        ({"n": {"$in": [10, "3", True]}}, "Ten Text Truth"),
        ({"n": {"$in": []}}, ""),
        ({"day": {"$gte": "2025-02"}, "n": {"$ne": 10}}, "Three"),
        ({"day": None}, "Truth"),
        ({"title": {"$gt": "a"}}, "Three"),
        ({"tags": {"$contains": "ops"}}, "One Text"),
        ({"tags": {"$contains": 3}}, "Three"),
        ({"title": {"$contains": "%"}}, "Ten"),
        ({'odd.key"': {"$gt": 1}}, "Text"),
        ({"nul": {"$contains": "\x00b"}}, "Text"),
        ({"shape": {"gte": 3}}, "Truth"),
        ({"$schema": "v1"}, "Text"),
    ],
)
def test_a_filter_selects_by_value_and_type(store, meta, expected):
    with store.batch() as batch:
        for name, stored in METAS.items():
            batch.create(f"A:B:{name}", "a job", meta=stored)
    assert {memory.id.name for memory in store.list(meta=meta)} == set(expected.split())
    assert {hit.item.id.name for hit in store.search("job", meta=meta)} == set(expected.split())


def test_a_range_follows_later_writes_and_reads_the_past(store):
    urgent = {"n": {"$gte": 3}}
    first = store.create("A:B:Job", "a job", meta={"n": 5})
    assert [hit.item for hit in store.search("job", meta=urgent)] == [first]
    store.update(first.id, meta={"n": 1})
    other = store.create("A:B:Other", "a job", meta={"n": 4})
    assert [hit.item for hit in store.search("job", meta=urgent)] == [other]
    assert [hit.item for hit in store.search("job", meta=urgent, as_of=first.commit)] == [first]


@pytest.mark.parametrize(
    ("meta", "message"),
    [
        ({"n": {"$between": [1, 2]}}, r"'\$between' is not an operator.*\$gte"),
        ({"n": {"$gt": 1, "lt": 3}}, "'lt' is not an operator"),
        ({"$or": [{"n": 1}]}, "Name an entry first"),
        ({"$gte": 3}, "Name an entry first"),
        ({"n": {"$gt": None}}, "a number or a text"),
        ({"n": {"$in": "ab"}}, "takes a list"),
        ({f"n{n}": {"$gt": 1} for n in range(101)}, "up to 100"),
    ],
)
def test_a_filter_that_is_not_understood_is_refused(store, meta, message):
    for read in (store.list, lambda meta: store.search("job", meta=meta)):
        with pytest.raises(InvalidInput, match=message):
            read(meta=meta)


def test_an_operator_without_its_dollar_is_warned_of_and_still_finds_an_equal_object(store, caplog):
    conditions._warn_of_missing_dollar.cache_clear()
    odd = store.create("A:B:Odd", "a job", meta={"year": {"gte": 2035}})
    assert store.list(meta={"year": {"$eq": {"gte": 2035}}}) == [odd]
    assert not store.list(meta={"year": {"from": 2035}}) and not caplog.messages
    assert [hit.item for hit in store.search("job", meta={"year": {"gte": 2035}})] == [odd]
    [warning] = caplog.messages
    assert "'year'" in warning and "'$gte'" in warning
