"""Dates as a desk words them. They are in UTC, and the same in every locale."""

from datetime import datetime, timedelta

from ltm import Block, Memory
from ltm.records import period_of

PAUSE = timedelta(hours=3)
"""The least time between two messages that is marked as a pause."""

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def day_of(moment: datetime) -> str:
    return f"{WEEKDAYS[moment.weekday()]} {moment.date()}"


def dates_of(memory: Memory) -> str:
    """When a version was stored, and when it was true, if that is known.

    A fact that came with no date counts as true from when it was said. That is left out, as a model would
    take it for the day on which the thing happened.
    """
    noted, period = f"noted {day_of(memory.committed_at)}", when_true(memory)
    return noted if period in ("", f"true from {memory.committed_at.date()}") else f"{noted}, {period}"


def when_true(memory: Memory) -> str:
    return period_of(memory, lambda moment: str(moment.date()))


def time_note(message: Block, previous: Block | None) -> str:
    """When a message came, unless it followed soon after the one before it, and on the same day."""
    pause = message.at - previous.at if previous else timedelta()
    if previous and pause < PAUSE and message.at.date() == previous.at.date():
        return ""
    length = f"{pause.days} days" if pause.days > 1 else f"{pause // timedelta(hours=1)} hours"
    return f"{day_of(message.at)} {message.at:%H:%M} UTC" + f", {length} later" * (pause >= PAUSE)
