import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ltm import InvalidInput, MemId
from ltm.ids import EOT, clean_name, fold, is_name, key_of

fuzz = settings(derandomize=True, database=None, deadline=None, max_examples=150)
names = st.text(max_size=200).map(clean_name)
ids = st.builds(MemId, names, names, names, st.none() | st.integers(-99, 10**9))
near_misses = st.text(alphabet=f"Ab:{EOT}␄ -01é\n") | st.text()


def test_both_forms_of_an_id_give_its_fields():
    id = MemId.parse("\x04Ziggy:Brain67:WhatIDidTuesday:201\x04")
    assert (id.agent, id.brain, id.name, id.version) == ("Ziggy", "Brain67", "WhatIDidTuesday", 201)
    assert str(id) == "Ziggy:Brain67:WhatIDidTuesday:201"
    assert MemId.parse(str(id)) == id


@pytest.mark.parametrize("text", ["", "A:B", "A:B:", ":B:C", "A:B:C:x", "A:B:C:1:2", "A:B:C:١", "A B:C:D", 7])
def test_what_is_not_an_id_is_refused_with_an_example(text):
    with pytest.raises(InvalidInput, match=r"Agent:Brain:Name|Ops:Shared:Count|\.id"):
        MemId.parse(text)


@pytest.mark.parametrize("name", ["部署方案", "Пароль", "हिन्दी", "café"])
def test_a_name_may_be_in_any_script(name):
    assert clean_name(name) == name


@pytest.mark.parametrize("name", ["Plan", "Пароль", "Straße", "café", "πρωτεΐνη"])
def test_a_name_is_the_same_in_any_case(name):
    assert key_of(MemId("A", "B", name)) == key_of(MemId("a", "b", name.upper()))


@fuzz
@given(ids)
def test_any_id_survives_being_written_and_read(id):
    assert MemId.parse(str(id)) == MemId.parse(id.delimited) == id
    assert key_of(id).split(":") == [fold(id.agent), fold(id.brain), fold(id.name)]


@fuzz
@given(st.text(max_size=600))
def test_any_suggestion_cleans_to_a_name_that_stays_as_it_is(suggestion):
    assert is_name(name := clean_name(suggestion))
    assert clean_name(name) == name


@fuzz
@given(near_misses)
def test_any_text_is_an_id_or_is_refused(text):
    try:
        id = MemId.parse(text)
    except InvalidInput:
        return
    assert MemId.parse(str(id)) == id


@fuzz
@given(st.lists(st.tuples(ids, st.text().filter(lambda text: ":" not in text)), max_size=3))
def test_links_are_found_whatever_lies_between_them(pieces):
    text = "".join(f"{between}{id.delimited}" for id, between in pieces)
    assert MemId.find_all(text) == [id for id, _ in pieces]
