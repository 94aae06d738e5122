from datetime import UTC, date, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ltm import InvalidInput
from ltm.times import from_micros, to_micros

fuzz = settings(derandomize=True, database=None, deadline=None, max_examples=150)
offsets = st.integers(-1439, 1439).map(lambda minutes: timezone(timedelta(minutes=minutes)))
instants = st.datetimes(timezones=st.just(UTC)).filter(lambda moment: 1 < moment.year < 9999)
near_misses = st.from_regex(
    r"(0000|0001|1970|9999|[0-9]{4})-?(01-01|12-31|W[0-5][0-9]|[01][0-9]-[0-3][0-9])"
    r"(.[0-2][0-9](:[0-6][0-9]){0,2}([.,][0-9]{0,12})?)?(Z|[+-][0-9]{2}(:?[0-9]{2}){0,2})?",
    fullmatch=True,
)


@fuzz
@given(instants, offsets)
def test_an_instant_is_the_same_however_it_is_written(instant, zone):
    there = instant.astimezone(zone)
    for written in (there, there.isoformat(), there.isoformat(" "), instant.isoformat()[:-6] + "Z"):
        assert from_micros(to_micros(written)) == instant


@fuzz
@given(near_misses | st.text(st.characters()) | st.datetimes(timezones=st.none() | offsets))
def test_any_time_is_refused_or_can_be_read_back(moment):
    try:
        micros = to_micros(moment)
    except InvalidInput:
        return
    assert to_micros(from_micros(micros).isoformat()) == micros


@pytest.mark.parametrize("moment", [1.5, date(2026, 3, 1), b"2026-03-01", "tomorrow", "", -1, 10**30])
def test_what_is_not_a_moment_is_refused(store, moment):
    store.create("A:B:C", "text")
    with pytest.raises(InvalidInput, match=r"not a time|no commit"):
        store.list(as_of=moment)
