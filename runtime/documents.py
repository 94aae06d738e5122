"""The JSON form of records, the same on the command line and over HTTP."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Any, Generic, Literal, TypeVar

from ltm import Block, Difference, Erasure, Event, Hit, MemId, Memory, Reversal

Item = TypeVar("Item")


@dataclass(frozen=True)
class Version(Memory):
    """A memory in a list that also has events. `kind` tells them apart."""

    kind: Literal["version"] = "version"


@dataclass(frozen=True)
class Found(Generic[Item]):
    """Hits, best first. `pending` counts the texts that were not yet embedded."""

    hits: list[Hit[Item]]
    pending: int


@dataclass(frozen=True)
class ErasureReport:
    """What an erasure removed or, unless it was `applied`, would remove. `id` is the memory that was named.

    `turns` and `dead_letters` are ids of blocks. The `others` stay, and of those, some are `repeating` it.
    """

    id: str | None
    applied: bool
    memories: list[MemId]
    turns: list[int]
    cycles: list[int]
    scratch: int
    dead_letters: list[int]
    others: list[MemId]
    repeating: list[MemId]


@dataclass(frozen=True)
class Reverted:
    """What a revert has `undone` or, unless it was `applied`, would undo. Others' `contested` writes stay.

    So do the memories that depend on those writes, and what was `said` to people because of them.
    """

    applied: bool
    undone: list[Difference]
    contested: list[Version | Event]
    dependents: list[Memory]
    said: list[Block]


def reverted(found: Reversal, applied: bool) -> Reverted:
    return Reverted(applied, found.undone, changes(found.contested), found.dependents, found.said)


def erased(found: Erasure, applied: bool, id: str | None = None) -> ErasureReport:
    removed = (found.memories, found.turns, found.cycles, found.scratch, found.dead_letters)
    return ErasureReport(id, applied, *removed, list(found), found.repeating)


def changes(entries: Iterable[Memory | Event]) -> list[Version | Event]:
    names = [field.name for field in fields(Memory)]
    return [
        entry if isinstance(entry, Event) else Version(**{name: getattr(entry, name) for name in names})
        for entry in entries
    ]


def document(value: object) -> Any:
    """Plain JSON for a dataclass, or a collection of them.

    A record has its fields and properties under their Python names. Ids are in their display form, and
    times are ISO 8601 in UTC, to the microsecond.
    """
    match value:
        case str() | int() | float() | None:
            return value
        case MemId():
            return str(value)
        case datetime():
            return value.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
        case Mapping():
            return {key: document(item) for key, item in value.items()}
        case list() | tuple():
            return [document(item) for item in value]
    kind: type = type(value)
    return {json_name(name): document(getattr(value, name)) for name in _attributes_of(kind)}


def json_name(attribute: str) -> str:
    """Only Python needs the underscore of `class_`."""
    return attribute.removesuffix("_")


def properties_of(kind: type) -> dict[str, Callable[[Any], Any]]:
    """The getters of a record's public properties."""
    found = inspect.getmembers(kind, lambda member: isinstance(member, property))
    return {name: member.fget for name, member in found if not name.startswith("_")}


@cache
def _attributes_of(kind: type) -> list[str]:
    if not is_dataclass(kind):
        raise TypeError(f"{kind.__name__} has no JSON form.")
    return [*(field.name for field in fields(kind)), *properties_of(kind)]
