from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runtime.errors import UsageError
from runtime.moments import parse_moment

NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("42", 42),
        ("commit 42", 42),
        ("2 hours ago", NOW - timedelta(hours=2)),
        (" An  Hour ago", NOW - timedelta(hours=1)),
        ("1.5d ago", NOW - timedelta(hours=36)),
        ("2026-03-10t21:00+09:00", NOW),
        ("2026-03-10 12:00z", NOW),
        ("2026-03-01", datetime(2026, 3, 1).astimezone()),
        ("yesterday", datetime(2026, 3, NOW.astimezone().day - 1).astimezone()),
    ],
)
def test_moments_are_read_as_people_type_them(text, meaning):
    assert parse_moment(text, NOW) == meaning


@settings(derandomize=True, database=None, deadline=None)
@given(st.text() | st.from_regex(r"[0-9]{1,20} (years|s) ago|[0-9]{4}-[01][0-9]-[0-3][0-9]", fullmatch=True))
def test_any_text_is_a_moment_or_is_refused(text):
    try:
        moment = parse_moment(text, NOW)
    except UsageError:
        return
    assert isinstance(moment, int) or moment.tzinfo
