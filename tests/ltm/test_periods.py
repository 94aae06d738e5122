"""When a memory was true in the world, beside when the store believed it."""

from datetime import UTC, datetime
from itertools import permutations

import pytest

from ltm import Conflict, InvalidInput, NotFound

HOME = "Ziggy:Chat:Home"


def year(number):
    return datetime(number, 1, 1, tzinfo=UTC)


def true_in(store, *years, id=HOME, **options):
    def text(number):
        try:
            return store.get(id, valid_at=year(number), **options).text
        except NotFound:
            return None

    return [text(number) for number in years]


def period(memory):
    return memory.valid_from, memory.valid_until


def test_a_change_ends_the_old_period_and_as_of_shows_it_still_open(store):
    leeds = store.create(HOME, "Leeds", valid_from=year(2010))
    porto = store.update(HOME, "Porto", valid_from="2020-01-01T00:00:00Z")
    assert [period(m) for m in store.history(HOME)] == [(year(2010), year(2020)), (year(2020), None)]
    assert store.get(HOME) == porto
    assert store.get(HOME, as_of=leeds.commit) == leeds
    assert true_in(store, 2009, 2010, 2019, 2020) == [None, "Leeds", "Leeds", "Porto"]
    assert true_in(store, 2021, as_of=leeds.commit) == ["Leeds"]


def test_a_correction_was_never_true_and_takes_over_the_dates(store):
    store.create(HOME, "Leeds", valid_from=year(2010))
    wrong = store.update(HOME, "Oporto", valid_from=year(2020))
    right = store.update(HOME, "Porto", correction=True)
    assert period(right) == (year(2020), None)
    assert true_in(store, 2019, 2021) == ["Leeds", "Porto"]
    assert true_in(store, 2021, as_of=wrong.commit) == ["Oporto"]
    never = store.get(wrong.id)
    assert never.valid_from == never.valid_until is not None


def test_dates_alone_amend_the_present_value(store):
    store.create(HOME, "Leeds", valid_from=year(2010))
    store.update(HOME, "Porto", valid_from=year(2020))
    assert period(store.update(HOME, valid_from=year(2022))) == (year(2022), None)
    ended = store.update(HOME, valid_until=year(2024))
    assert true_in(store, 2021, 2023, 2024) == ["Leeds", "Porto", None]
    assert store.update(HOME, valid_until=year(2024)) == store.get(HOME) == ended
    assert period(store.update(HOME, meta={"sure": True})) == (year(2022), year(2024))
    assert store.get(HOME, valid_at=year(2023)).meta == {"sure": True}


def test_old_logs_give_one_history_in_whatever_order_they_are_read(store):
    said = [(2015, "Leeds", False), (2018, "Yrok", False), (2019, "York", True), (2021, "Leeds", False)]
    for number, order in enumerate(permutations(said)):
        id = f"{HOME}{number}"
        for when, text, correction in order:
            store.mention(id, text, said_at=year(when), correction=correction)
        assert true_in(store, 2014, 2016, 2018, 2020, 2022, id=id) == [None, "Leeds", "York", "York", "Leeds"]
        assert (store.get(id).text, period(store.get(id))) == ("Leeds", (year(2021), None))


def test_an_old_log_goes_into_the_history_once_however_often_it_says_so(store):
    store.create(HOME, "Porto", meta={"by": "hand"})
    for when in (2015, 2017, 2016):
        latest = store.mention(HOME, "Leeds", said_at=year(when))
    assert (latest.text, latest.meta) == ("Porto", {"by": "hand"})
    assert [m.text for m in store.history(HOME)] == ["Porto", "Leeds", "Porto"]
    assert {(event.id.version, event.cause) for event in store.events(HOME)} == {(2, "earlier value")}
    assert [hit.item.text for hit in store.search("Leeds Porto", mode="keyword")] == ["Porto"]


def test_a_repeat_from_before_there_were_dates_still_counts(store, clock):
    store.mention(HOME, "Porto")
    clock.advance(days=1)
    between = clock()
    clock.advance(days=1)
    store.mention(HOME, "Porto")
    assert store.mention(HOME, "Leeds", said_at=between).text == "Porto"


def test_a_move_that_is_told_late_ends_a_value_that_had_no_start(store):
    store.create(HOME, "Leeds")
    assert store.update(HOME, "Paris", valid_from=year(2001), valid_until=year(2002)).text == "Leeds"
    store.create("A:B:Other", "Leeds")
    assert store.update("A:B:Other", "Porto", valid_from=year(2020)).text == "Porto"
    assert true_in(store, 2019, 2020, id="A:B:Other") == ["Leeds", "Porto"]


def test_a_write_without_dates_always_becomes_the_latest(store, clock):
    store.create(HOME, "Leeds", valid_from=year(2010))
    clock.advance(days=1)
    assert period(store.update(HOME, "York")) == (clock(), None)
    store.update(HOME, "Mars", valid_from=year(2999))
    assert store.get(HOME, valid_at=clock()).text == "York"
    assert store.modify(HOME, str.upper).text == "MARS"


def test_versions_without_dates_were_true_from_one_commit_to_the_next(store, clock):
    first = store.create(HOME, "Leeds")
    clock.advance(days=1)
    second = store.update(HOME, "Porto")
    assert period(store.get(first.id)) == period(second) == (None, None)
    assert store.list(valid_at=year(1990)) == [first]
    assert store.list(valid_at=second.committed_at) == [second]
    assert store.list(valid_at=second.committed_at, as_of=first.commit) == [first]


def test_bad_dates_are_refused_and_write_nothing(store):
    first = store.create(HOME, "Leeds", valid_from=year(2010))
    for dates in ({"valid_from": year(2020), "valid_until": year(2020)}, {"valid_until": year(2005)}):
        with pytest.raises(InvalidInput, match="must be later than valid_from"):
            store.update(HOME, **dates)
    with pytest.raises(InvalidInput, match="is not a time"):
        store.list(valid_at=2021)
    with pytest.raises(InvalidInput, match="chooses the version"):
        store.get(first.id, valid_at=year(2011))
    with pytest.raises(Conflict):
        store.update(f"{HOME}:2", "York", valid_from=year(2001))
    assert store.log() == [first]


def test_revert_takes_back_an_earlier_value_and_can_itself_be_undone(store):
    with store.batch() as batch:
        batch.create(HOME, "Leeds", valid_from=year(2010))
        batch.update(HOME, "Porto", valid_from=year(2020))
    late = store.update(HOME, "Narnia", valid_from=year(2015), author="Ops:Liar")
    assert len(store.revert(author="Ops:Liar").undone) == 1
    assert true_in(store, 2016, 2021) == ["Leeds", "Porto"]
    assert store.revert(author="Ops:Liar").undone == []
    store.restore(late.id)
    assert true_in(store, 2016, 2021) == ["Narnia", "Porto"]


def test_restore_undoes_a_change_and_a_correction(store):
    leeds = store.create(HOME, "Leeds", valid_from=year(2010))
    for mistake in ({"valid_from": year(2020)}, {"correction": True}):
        store.update(HOME, "Narnia", **mistake)
        assert period(store.restore(leeds.id)) == period(leeds)
        assert true_in(store, 2011, 2021) == ["Leeds", "Leeds"]


def test_each_namespace_has_its_own_past(store):
    store.create(HOME, "Leeds", valid_from=year(2010))
    alice, bob = store.within("alice"), store.within("bob")
    alice.mention(HOME, "Porto", said_at=year(2020))
    alice.mention(HOME, "Paris", said_at=year(2015))
    assert true_in(alice, 2016, 2021) == ["Paris", "Porto"]
    for view, texts in ((alice, {"Leeds", "Paris"}), (bob, {"Leeds"})):
        assert {m.text for m in view.list(valid_at=year(2016))} == texts
        assert {hit.item.text for hit in view.search("Leeds Paris Porto", valid_at=year(2016))} == texts
    with pytest.raises(PermissionError):
        bob.update(HOME, valid_until=year(2012))


def test_erasing_takes_the_dates_too(store):
    store.create(HOME, "Leeds", valid_from=year(2010))
    last = store.update(HOME, "Porto", valid_from=year(2020))
    store.erase(HOME)
    for as_of in (None, last.commit):
        assert {period(m) for m in store.history(HOME, as_of=as_of)} == {(None, None)}
    assert store.list(valid_at=year(2011), as_of=last.commit) == []
    assert store.verify() == []
