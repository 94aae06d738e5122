"""The JSON form of the store's records, the same on the command line and over HTTP."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import UTC, datetime
from typing import Any

from ltm import MemId, Memory


def document(value: object) -> Any:
    """Plain JSON for a `Memory`, `Event`, `Block`, `Hit`, any other dataclass, or a collection of them.

    A record has its fields under their Python names, and a memory also `version` and `links`.
    Ids are in their display form, and times are ISO 8601 in UTC, to the microsecond.
    """
    match value:
        case MemId():
            return str(value)
        case datetime():
            return value.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
        case Memory():
            return _fields(value) | {"version": value.version, "links": document(value.links)}
        case Mapping():
            return {key: document(item) for key, item in value.items()}
        case list() | tuple():
            return [document(item) for item in value]
    return _fields(value) if is_dataclass(value) else value


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: document(getattr(record, field.name)) for field in fields(record)}
