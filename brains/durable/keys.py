"""Telling whether two calls are the same call, from one run to the next."""

import dataclasses
import json
from collections.abc import Mapping, Set
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

from ltm import MemId
from ltm.execution.journal import digest

VERSION = "2:"
"""Begins each key. If the form below changes, so must this, and the old form must stay for old journals."""


def key_of(op: str, arguments: Any) -> str:
    """Equal arguments give one key, whatever the order of a dict or a set."""
    try:
        return VERSION + digest(op + _encode(arguments))
    except (TypeError, ValueError, RecursionError):  # No step takes such arguments, so it will be refused.
        return VERSION + digest(op)


def format_1_key_of(op: str, arguments: Any) -> str:
    """The key that format 1 gave a call. Fields that our records gained since have `repr=False`."""
    return f"{op}:{digest(repr(arguments))}"


def _plain(value: Any) -> Any:
    match value:
        case MemId():
            return str(value)
        case datetime():
            return (value.astimezone(UTC) if value.tzinfo else value).isoformat()
        case Set():
            return sorted(map(_encode, value))
        case Mapping():
            return dict(value)
        case BaseModel():
            return value.model_dump(exclude_defaults=True)
    if dataclasses.is_dataclass(value):  # A field that is left at its default may be new, so it is no part.
        fields = ((field, getattr(value, field.name)) for field in dataclasses.fields(value))
        return {field.name: stated for field, stated in fields if stated != _default(field)}
    return type(value).__name__ if repr(value) == object.__repr__(value) else repr(value)


def _default(field: "dataclasses.Field[Any]") -> Any:
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()


_encode = json.JSONEncoder(sort_keys=True, default=_plain).encode
