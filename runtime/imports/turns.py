"""What the readers of chat logs make."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from ltm.records import BlockKind


class ImportedTurn(NamedTuple):
    """One thing that somebody said, and the place that it was read from."""

    place: str
    speaker: str
    text: str
    kind: BlockKind
    at: datetime | None
    key: tuple[object, ...]
    """What tells it from the other turns of its thread, and is the same in any later export."""
    key_without_time: tuple[object, ...] | None = None
    """Its key in an earlier import that did not read this column of times."""


@dataclass(eq=False)
class Destination:
    """Where some turns of one file belong."""

    file: str
    thread: str
    """The name that it asks for."""
    id: str | None = None
    """An app's own id for it. It then keeps the thread that it got first, whatever its title becomes."""
    numbered: bool = False
    """Whether it is one of a file's conversations without ids, which are known by what was said in them."""
    joins: bool = True
    """Whether it goes on in a thread of that name, if there is one."""


Log = list[tuple[Destination, ImportedTurn]]
"""Turns in the order of their files."""
