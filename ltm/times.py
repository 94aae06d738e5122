"""Instants. The database holds them as whole microseconds since 1970, in UTC."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from ltm.errors import InvalidInput

Clock = Callable[[], datetime]
AsOf = datetime | str | int | None
Moment = datetime | str | None

SECOND = 1_000_000
CLOCK_TOLERANCE = 60 * SECOND
"""A stored time that is further ahead of the clock than this shows that the clock is wrong, or was."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def to_micros(moment: datetime | str) -> int:
    """A time without a zone is local time, as everywhere in Python."""
    try:
        if isinstance(moment, str):
            moment = datetime.fromisoformat(moment)
        return (moment.astimezone(UTC) - _EPOCH) // _MICROSECOND
    except (ValueError, OverflowError, AttributeError):
        raise InvalidInput(
            f"{moment!r:.60} is not a time. Give a datetime, or ISO text such as 2026-03-01T09:30:00Z."
        ) from None


def optional_micros(moment: Moment) -> int | None:
    return None if moment is None else to_micros(moment)


def from_micros(micros: int) -> datetime:
    return _EPOCH + timedelta(0, 0, micros)


def from_optional(micros: int | None) -> datetime | None:
    return None if micros is None else from_micros(micros)


def store_time(clock: int, last_commit: int, clock_then: int | None) -> int:
    """A store's present: the clock's time, unless that is before the last commit.

    Time then goes on from that commit, so that facts still fade, but a tenth slower than the clock, so that
    the clock catches up. `clock_then` is what it said at that commit, if it was already behind. A clock that
    leaps forward may only have been put right, so no more time is added than the store is ahead.
    """
    if clock >= last_commit:
        return clock
    passed = 0 if clock_then is None else max(0, clock - clock_then)
    return last_commit + min(passed * 9 // 10, last_commit - clock)
