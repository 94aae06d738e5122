"""The times in a chat log, as programs and spreadsheets write them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from dateutil import parser

from runtime.errors import UsageError
from runtime.imports.files import bad

_MAX_LENGTH = 100
_EPOCH = re.compile(r"([0-9]{9,11}|[0-9]{13}|[0-9]{16}|[0-9]{19}|(?!20)[0-9]{12})(\.[0-9]+)?")
"""Seconds, or thousandths, millionths or billionths of them. 202603141530 is a date and a time."""
_DAY_AND_MONTH = re.compile(
    r"(?<![0-9:./+-])([0-9]{1,2})([-/. ]) ?([0-9]{1,2})\2 ?([0-9]{4}|[0-9]{2})(?![0-9:])\.?"
)
_DOTTED_CLOCK = re.compile(r"(?<=[0-9,] )[0-9]{1,2}(\.[0-9]{2}){1,2}(?![0-9.])")
"""15.30 after a date is half past three. `fromisoformat` would take it for 15:00:00.3."""
# dateutil takes GMT+2 for two hours behind, as POSIX does, where people mean ahead. JavaScript adds the
# zone's name in parentheses.
_NOISE = re.compile(
    r"(?:GMT|UTC) ?(?=[+-])| \([A-Z ]+\)$|\b(?:AT|ON|(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*)\b"
)
_UNLIKE_DATES = datetime(2000, 1, 1), datetime(2004, 3, 3)  # noqa: DTZ001


class NotATime(UsageError):
    """A value that is no time, whether days or months come first."""

    def __init__(self, place: str, text: str, order: str) -> None:
        super().__init__(
            bad(place, f"{text[:60]!r} is not a time{order}. Write it like 2026-03-01T09:30:00Z.")
        )
        self.place, self.text = place, text


def read_times(values: Sequence[tuple[str, str]], day_first: bool | None = None) -> list[datetime]:
    """The instant of each (place, text). Unless `day_first` says, the whole column settles the order."""
    readings = [_readings(text, day_first) for _, text in values]
    for (place, text), reading in zip(values, readings, strict=True):
        if not any(reading):
            order = "" if day_first is None else f" with its {'day' if day_first else 'month'} first"
            raise NotATime(place, text, order)
    whole = [[time for time in column if time] for column in zip(*readings, strict=True) if all(column)]
    if len(whole) == 1 or (whole and whole[0] == whole[1]):
        return whole[0]
    for (place, text), (one, other) in zip(values, readings, strict=True):
        if one != other:
            cure = (
                "Add --day-first or --month-first"
                if whole
                else "Other lines differ: write all like 2026-03-01"
            )
            raise bad(place, f"{text!r} may have its day or its month first. {cure}.")
    return []


def _readings(text: str, day_first: bool | None) -> tuple[datetime | None, datetime | None]:
    """With the day first, and with the month first. dateutil would try the other order in silence."""
    text = " ".join(text.upper().replace(".M.", "M").split())
    date = _DAY_AND_MONTH.search(text[:_MAX_LENGTH])
    if not date:
        return (time := _time(text)), time
    one, separator, other, year = date.groups()
    year = year if len(year) == 4 else ("20" if year < "69" else "19") + year
    rest = f"{text[: date.start()]} {text[date.end() :]}".strip()
    if day_first is None and separator == ".":
        day_first = True
    by_day = _time(f"{year}-{other:0>2}-{one:0>2} {rest}".strip()) if day_first is not False else None
    by_month = _time(f"{year}-{one:0>2}-{other:0>2} {rest}".strip()) if day_first is not True else None
    return by_day, by_month


def _time(text: str) -> datetime | None:
    if len(text) > _MAX_LENGTH:
        return None
    text = _DOTTED_CLOCK.sub(lambda clock: clock[0].replace(".", ":"), text)
    with suppress(ValueError, OverflowError, OSError):
        if _EPOCH.fullmatch(text):
            seconds = float(text)
            while seconds > 1e11:
                seconds /= 1000
            return datetime.fromtimestamp(seconds, UTC)
        return datetime.fromisoformat(text).astimezone(UTC)
    text = _NOISE.sub(" ", text)
    with suppress(ValueError, ArithmeticError, OSError):
        # dateutil fills in what a text lacks. A whole date comes out the same from any default.
        one, other = (parser.parse(text, default=date, tzinfos=_offset) for date in _UNLIKE_DATES)
        return one.astimezone(UTC) if one == other else None
    return None


def _offset(name: str | None, offset: int | None) -> int | None:
    """A name such as CST or IST stands for several zones, so it is not taken."""
    if name and offset is None:
        raise ValueError(name)
    return offset
