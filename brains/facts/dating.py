"""Putting a date in place of words like "tomorrow". A small model says what they mean, and code counts."""

import re
from dataclasses import replace
from datetime import date, datetime, timedelta

from brains.desk.dates import WEEKDAYS
from brains.facts import words
from brains.facts.fact import Fact, one_line, start_of
from brains.facts.question import Ask, put

_SLOT = "DATE"
_COUNTS = {"last": -1, "this": 0, "next": 1}
_NOT_COUNTED = re.compile(
    r"""\b(january|february|march|april|may|june|july|august|september|october|november|december)\b
      | \b( (19|20)\d\d | (mon|tues|wednes|thurs|fri|satur|sun)days )\b
      | \b( per[ ](day|week|month|year) | each | every )\b
      | ^( an? | (once|twice|.*[ ]times)[ ]a )[ ]\w+$
      | ^just[ ](?!.*\b(ago|last|yesterday)\b)""",
    re.VERBOSE,
)
"""A date on the calendar, what recurs, a rate such as "a month", and the vague "just"."""


async def dated(ask: Ask, fact: Fact, phrase: str, said: datetime) -> Fact:
    """`phrase` is the fact's words for a time. They stay if they mean the same on any day."""
    answer = await put(ask, "dating", f"Fact: {fact.text}\nTime: {one_line(phrase)}")
    found = counted(str(answer.get("unit")), _count_in(phrase, answer.get("count")), said.date())
    if found and not _fits(found, phrase):
        found = None
    since, wording = str(answer.get("since") or ""), str(answer.get("wording"))
    is_named = since[:4] in phrase  # The model is not told the date, so any other year is made up.
    fact = replace(fact, since=start_of(since if is_named else found, said))
    if found is None:
        return fact
    if phrase in fact.text and wording.count(_SLOT) == 1:
        before, _, after = fact.text.partition(phrase)
        if before and words.words(after) and " " in phrase:  # The model may have taken in the fact's verb.
            return replace(fact, text=f"{before}{phrase} ({found}){after}")
        return replace(fact, text=_joined(before, one_line(wording).replace(_SLOT, found)) + after)
    return replace(fact, text=f"{fact.text.rstrip('.')} ({found}).")


def _count_in(phrase: str, guess: object) -> object:
    """Words like "this week" leave no doubt, and a small model often miscounts them."""
    match words.words(phrase):
        case [word, _] | ["on" | "for" | "by" | "until" | "since" | "from", word, _]:
            return _COUNTS.get(word, guess)
    return guess


def _fits(found: str, phrase: str) -> bool:
    """Not all words for a time are counted from today, and "next Monday" is a Monday."""
    said = words.words(phrase)
    if _NOT_COUNTED.search(" ".join(said)):
        return False
    named = [number for number, day in enumerate(WEEKDAYS) if day.lower() in said]
    return not named or (found.count("-") == 2 and date.fromisoformat(found).weekday() in named)


def _joined(before: str, wording: str) -> str:
    """The wording may open with a word, such as "on", that the fact already has in front of the phrase."""
    first, _, rest = wording.partition(" ")
    return before + (rest if before.casefold().split()[-1:] == [first.casefold()] else wording)


def counted(unit: str, count: object, today: date) -> str | None:
    """The day, month or year that is so many from today, in ISO form. A week is given by its Monday."""
    if not isinstance(count, int) or abs(count) > 999:
        return None
    match unit:
        case "day":
            return str(today + timedelta(days=count))
        case "week":
            return str(today + timedelta(weeks=count, days=-today.weekday()))
        case "month":
            year, month = divmod(today.year * 12 + today.month - 1 + count, 12)
            return f"{year}-{month + 1:02}"
        case "year":
            return str(today.year + count)
        case _ if unit in WEEKDAYS:
            ahead = (WEEKDAYS.index(unit) - today.weekday()) % 7
            return str(today + timedelta(days=ahead - 7 if count < 0 else ahead or 7 * bool(count)))
    return None
