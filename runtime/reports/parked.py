"""What parked cycles wait for, and the words in which a person is asked to decide."""

import json
import re
from dataclasses import dataclass
from datetime import datetime

from ltm.db.database import Transaction
from ltm.execution import parking, pending, requests
from ltm.execution.pending import Pending
from ltm.times import from_optional

# Python calls these printable, but they take no room or look like a space.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_.-]+")


@dataclass(frozen=True)
class Awaited:
    """A brain whose reply is due. `cycle` is the one that has taken the request, if any has."""

    brain: str
    cycle: int | None


@dataclass(frozen=True)
class Waits:
    """What an unfinished cycle waits for: people, other brains, and `wake_at`, when it wakes at the latest.

    `behind` counts the messages of its thread that wait until it has ended, if it is parked.
    """

    pending: list[Pending]
    replies: list[Awaited]
    wake_at: datetime | None
    behind: int


@dataclass(frozen=True)
class Asked:
    """A pending item in words. As JSON, a large number would lose its last digits in a browser."""

    id: int
    brain: str
    tool: str | None
    cycle: int
    thread: str
    namespace: str | None
    place: str
    asked_at: datetime
    expires_at: datetime | None
    lines: list[str]


def asked_of(item: Pending) -> Asked:
    place = f"namespace {item.namespace}, " * bool(item.namespace) + f"thread {item.thread}"
    tool = item.tool and visible(item.tool)
    where = item.thread, item.namespace, visible(place)
    return Asked(
        item.id, item.brain, tool, item.cycle, *where, item.asked_at, item.expires_at, spelt_out(item)
    )


def waits_of(tx: Transaction, cycle: int) -> Waits:
    return Waits(
        pending.listing(tx, cycle=cycle),
        [Awaited(brain, taker) for brain, _, taker in requests.awaited_by(tx, cycle)],
        from_optional(parking.wake_time(tx, cycle)),
        parking.count_behind(tx, cycle),
    )


def spelt_out(item: Pending) -> list[str]:
    """The lines of a question, or one line for each argument of a call, with its value as JSON.

    A model wrote them, and a person decides by them. So nothing is cut, and no character is invisible.
    """
    if item.arguments is None:
        return [visible(line) for line in item.text.replace("\x04", "").splitlines()]
    return [
        visible(f"{name if _PLAIN_NAME.fullmatch(name) else _json(name)}: {_json(value)}")
        for name, value in item.arguments.items()
    ]


def visible(text: str) -> str:
    """The text on one line, with JSON's escape for each character that cannot be seen."""
    return "".join(c if c.isprintable() and not _BLANK.match(c) else json.dumps(c)[1:-1] for c in text)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
