"""Dates as a model gives them. They are in UTC, like those that it is shown."""

from contextlib import suppress
from datetime import UTC, date, datetime, time

from brains.errors import ToolError


def instant_of(text: str, hour: time = time.max) -> datetime:
    """A date without a time stands for this `hour` of it, by default its end."""
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(text), hour, UTC)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ToolError(f"{text[:60]!r} is not a date. Write it as YYYY-MM-DD.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
