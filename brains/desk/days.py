"""The past days that a message speaks of, as in "What did I say last week?". It knows English only."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from brains.desk.dates import WEEKDAYS

_DAY, _WEEK = timedelta(days=1), timedelta(weeks=1)
_LENGTHS = {"day": _DAY, "week": _WEEK, "month": 30 * _DAY}
_NUMBERS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7}
_NUMBERS |= {"eight": 8, "nine": 9, "ten": 10, "a couple of": 2}
_COUNT, _UNIT = rf"([0-9]{{1,3}}|{'|'.join(_NUMBERS)})", "(day|week|month)"
_PHRASE = re.compile(
    rf"\b(?:(the day before yesterday|yesterday|last night)|{_COUNT} {_UNIT}s? ago"
    rf"|the (?:last|past) (?:{_COUNT} )?{_UNIT}s?|(last|this) (week|month)"
    rf"|(?:last|on) ({'|'.join(WEEKDAYS).lower()}))\b"
)


class Days(NamedTuple):
    """From `start`, and before `end`. `phrase` is the message's own words for them."""

    phrase: str
    start: datetime
    end: datetime


def named_in(text: str, said: datetime) -> Days | None:
    """The first such phrase in a text that was `said` at this time. A week begins on Monday."""
    if not (found := _PHRASE.search(text.lower())):
        return None
    start, end = (datetime.combine(day, time.min, UTC) for day in _span(found, said.date()))
    return Days(found[0], start, end)


def _span(found: re.Match[str], today: date) -> tuple[date, date]:
    recent, ago, ago_unit, past, past_unit, which, which_unit, weekday = found.groups()
    if past_unit:
        return today - _count(past or "one") * _LENGTHS[past_unit], today + _DAY
    if ago:  # "Two weeks ago" is no exact day, so half of the unit on either side counts too.
        day, slack = today - _count(ago) * _LENGTHS[ago_unit], _LENGTHS[ago_unit].days // 2 * _DAY
        return day - slack, day + slack + _DAY
    if which:
        start = _start_of(which_unit, today)
        return (start, today + _DAY) if which == "this" else (_start_of(which_unit, start - _DAY), start)
    if recent:
        back = 2 if "before" in recent else 1
    else:
        back = (today.weekday() - WEEKDAYS.index(weekday.title())) % 7 or 7
    return today - back * _DAY, today - (back - 1) * _DAY


def _start_of(unit: str, day: date) -> date:
    return day - day.weekday() * _DAY if unit == "week" else day.replace(day=1)


def _count(word: str) -> int:
    return _NUMBERS.get(word) or int(word)
