"""What a model is given to read, and the facts that it finds there."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any, NamedTuple

from brains.desk.dates import day_of
from brains.facts import words
from ltm import Block
from ltm.db.database import Transaction
from ltm.execution.inbox import PERSON
from ltm.timeline import traffic

EARLIER_TURNS = 3
EARLIER_CHARACTERS = 300

Note = Callable[[str], None]
"""Takes a line for the trace."""


class Heard(NamedTuple):
    """A turn to read. The `earlier` ones of its thread only help to understand it."""

    turn: Block
    earlier: Sequence[Block] = ()

    @classmethod
    def of(cls, tx: Transaction, turn: Block) -> "Heard":
        """A turn of an old log may follow newer ones in its thread. Those are no context for it."""
        before = traffic.spoken_before(tx, turn, EARLIER_TURNS)
        return cls(turn, [block for block in before if block.at.date() <= turn.at.date()])

    @property
    def day(self) -> str:
        return day_of(self.turn.at)


@dataclass(frozen=True)
class Fact:
    """A sentence that makes sense alone, and a keyword for what it is about.

    With `mistake`, the speaker takes back an earlier value as never true. With `pin`, they asked for this to
    be remembered. `since` is when it became true, if they said so.
    """

    text: str
    keyword: str
    mistake: bool = False
    pin: bool = False
    since: datetime | None = None

    @classmethod
    def of(cls, item: Any) -> "Fact | None":
        """From an entry of a model's answer, if that has a sentence."""
        match item:
            case {"fact": str(text)} if words.keyword(text):
                return cls(one_line(text), words.keyword(str(item.get("keyword", ""))) or words.keyword(text))
        return None


def name_of(turn: Block) -> str:
    """The speaker, as a fact can name them. A person who gave no name has only the name `user`."""
    return "The user" if turn.speaker == PERSON else one_line(turn.speaker)


def one_line(text: str) -> str:
    return " ".join(text.split())


def ends_of(text: str) -> str:
    """An earlier turn on one line. A long one keeps its start, and its end, where a question would be."""
    half = EARLIER_CHARACTERS // 2
    return one_line(text if len(text) <= EARLIER_CHARACTERS else f"{text[:half]} … {text[-half:]}")


def start_of(written: object, said: datetime) -> datetime | None:
    """The start of a day, month or year in ISO form. One from today on is left out: it ends nothing."""
    found = re.fullmatch(r"((?:19|20)\d\d)(?:-(\d\d))?(?:-(\d\d))?", str(written))
    try:
        day = date(*(int(part or 1) for part in found.groups())) if found else None
    except ValueError:
        return None
    return datetime.combine(day, time.min, UTC) if day and day < said.date() else None
