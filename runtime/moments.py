"""Moments as people type them: ISO times, dates, "2 hours ago" and commit numbers."""

import re
from datetime import UTC, datetime, time, timedelta

from runtime.errors import UsageError

_UNITS = {
    timedelta(seconds=1): "s sec secs second seconds",
    timedelta(minutes=1): "m min mins minute minutes",
    timedelta(hours=1): "h hr hrs hour hours",
    timedelta(days=1): "d day days",
    timedelta(weeks=1): "w week weeks",
    timedelta(days=30): "month months",
    timedelta(days=365): "y year years",
}
_LENGTHS = {name: length for length, names in _UNITS.items() for name in names.split()}
_AGO = re.compile(rf"(?:([0-9]{{1,12}}(?:\.[0-9]+)?) ?|an? )({'|'.join(_LENGTHS)}) ago")
_COMMIT = re.compile(r"(?:commit |#)?([0-9]{1,18})")
_DAYS_BACK = {"today": 0, "yesterday": 1}


def parse_time(text: str, now: datetime | None = None) -> datetime:
    """An instant in the world, for which a commit number cannot stand."""
    if isinstance(moment := parse_moment(text, now), int):
        raise UsageError(f'{text[:60]!r} is not a time. Write a whole date (2021-03-01), or "2 years ago".')
    return moment


def parse_moment(text: str, now: datetime | None = None) -> datetime | int:
    """An instant, or a commit number. A time without a zone is local, and a day means its start."""
    now = now or datetime.now(UTC)
    words = " ".join(text.lower().split())
    try:
        if commit := _COMMIT.fullmatch(words):
            return int(commit[1])
        if ago := _AGO.fullmatch(words):
            return now - float(ago[1] or 1) * _LENGTHS[ago[2]]
        if words in _DAYS_BACK:
            day = now.astimezone().date() - timedelta(days=_DAYS_BACK[words])
            return datetime.combine(day, time()).astimezone(UTC)
        return now if words == "now" else datetime.fromisoformat(words.upper()).astimezone(UTC)
    except (ValueError, OverflowError):
        raise UsageError(
            f"{text[:60]!r} is not a moment. Write a time (2026-03-01T09:30), a date (2026-03-01), "
            '"2 hours ago", or a commit number.'
        ) from None
