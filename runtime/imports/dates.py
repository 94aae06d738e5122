"""The times in a chat log, as programs and spreadsheets write them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from runtime.imports.files import bad

_DATES = ["%Y %m %d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%d %b %y"]
_DAY_FIRST = ["%d %m %Y", "%d %m %y"]
_MONTH_FIRST = ["%m %d %Y", "%m %d %y"]
_TIMES = ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M%p", "%I:%M:%S%p"]

_EPOCH = re.compile(r"[0-9]{9,13}(\.[0-9]+)?")
_CLOCK = re.compile(
    r"(?P<time>[0-9]{1,2}:[0-9:.]+ ?(?:[AP]M)?) ?(?P<utc>Z|UTC|GMT)?(?P<offset>[+-][0-9]{2}:?[0-9]{2})?"
)
_FILLER = re.compile(
    r"\b(?:AT|ON|(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*)\b|(?<=[0-9])(?:ST|ND|RD|TH|T)\b|[-/.,]"
)


def read_times(values: Sequence[tuple[str, str]]) -> list[datetime]:
    """The instant of each (place, text). Whether days or months come first is settled by the whole column."""
    readings = [(_time(text, day_first=True), _time(text, day_first=False)) for _, text in values]
    for (place, text), reading in zip(values, readings, strict=True):
        if not any(reading):
            raise bad(place, f"{text[:60]!r} is not a time. Write it like 2026-03-01T09:30:00Z.")
    whole = [[time for time in column if time] for column in zip(*readings, strict=True) if all(column)]
    if len(whole) == 1 or (whole and whole[0] == whole[1]):
        return whole[0]
    for (place, text), (one, other) in zip(values, readings, strict=True):
        if one != other:
            raise bad(place, f"{text!r} may have its day or its month first. Write dates like 2026-03-01.")
    return []


def _time(text: str, day_first: bool) -> datetime | None:
    text = " ".join(text.upper().split())
    with suppress(ValueError, OverflowError, OSError):
        if _EPOCH.fullmatch(text):
            seconds = float(text)
            return datetime.fromtimestamp(seconds / 1000 if seconds > 1e11 else seconds, UTC)
        return datetime.fromisoformat(text).astimezone(UTC)
    clock = _CLOCK.search(text)
    date = f"{text[: clock.start()]} {text[clock.end() :]}" if clock else text
    time = clock["time"].replace(" ", "") if clock else "0:00"
    zone = (clock["offset"] or ("Z" if clock["utc"] else "")) if clock else ""
    ordered = _DAY_FIRST if day_first or date.count(".") == 2 else _MONTH_FIRST
    day = _parse(" ".join(_FILLER.sub(" ", date).split()), ordered + _DATES)
    hour = _parse(time, _TIMES)
    with suppress(ValueError, OverflowError):
        if day and hour:
            return datetime.fromisoformat(f"{day.date()}T{hour.time()}{zone}").astimezone(UTC)
    return None


def _parse(text: str, formats: list[str]) -> datetime | None:
    for format in formats:
        with suppress(ValueError):
            return datetime.strptime(text, format)  # noqa: DTZ007
    return None
