"""How a LangGraph item is kept as a memory.

Its meta is the truth: `item` has its namespace and key, and `value` its JSON, as a string so that the keys
keep their order. Its text is what search finds and brains read. All of this is a stored format.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote, unquote

from langgraph.store.base import InvalidNamespaceError, PutOp, get_text_at_path

from ltm import InvalidInput, MemId, Memory
from ltm.ids import clean_name
from ltm.memory.memories import Filter
from ltm.namespaces import checked_namespace

AGENT, BRAIN = "LangGraph", "Store"
SHORT = 200
"""A top-level string up to this long is also an entry of the meta, where an index can filter by it."""

Namespace = tuple[str, ...]

_RESERVED = re.compile(r"[%/\x00-\x1f\x7f-\x9f]|^\s+\Z")


def path_of(namespace: Namespace) -> str:
    """("users", "alice") is users/alice. No two namespaces have the same path."""
    path = "/".join(_RESERVED.sub(lambda found: quote(found[0], safe=""), label) for label in namespace)
    try:
        return checked_namespace(path) if namespace else ""
    except InvalidInput as error:
        raise InvalidNamespaceError(str(error)) from None


def namespace_of(path: str) -> Namespace:
    return tuple(unquote(part) for part in path.split("/"))


def id_for(key: str) -> MemId:
    """Only a suggestion for a new memory. An item is found by its meta, as any text may be a key."""
    return MemId(AGENT, BRAIN, clean_name(key))


def one(namespace: Namespace, key: str) -> dict[str, Any]:
    """The meta that picks out an item."""
    return {"item": [*namespace, key]}


def having(meta: dict[str, Any] | None = None) -> Filter:
    return Filter(AGENT, BRAIN, meta=meta or None)


def short_strings(value: Mapping[str, Any]) -> dict[str, Any]:
    """Of a value, the entries for its meta. Of a filter, those that a match is sure to have."""
    return {f"value.{name}": v for name, v in value.items() if isinstance(v, str) and len(v) <= SHORT}


def written(put: PutOp, fields: Sequence[str] | None) -> tuple[str, dict[str, Any]]:
    """The text and the meta of a put that is not a delete."""
    try:
        spelt = json.dumps(dict(put.value or {}), ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"The value of {put.key!r:.60} must be a dict of plain JSON: {error}.") from None
    value, paths = json.loads(spelt), fields if put.index is None else put.index or ()
    lines = _lines(value) if paths is None else (text for p in paths for text in get_text_at_path(value, p))
    return "\n".join(lines), one(put.namespace, put.key) | {"value": spelt} | short_strings(value)


def is_item(memory: Memory) -> bool:
    """False if somebody else made it under this agent, or replaced its meta, or if it was erased."""
    return isinstance(memory.meta.get("item"), list) and isinstance(memory.meta.get("value"), str)


def value_of(memory: Memory) -> dict[str, Any]:
    return dict(json.loads(memory.meta["value"]))


def _lines(value: Any, name: str = "") -> Iterator[str]:
    """`name: text` for each thing in a value. JSON's quotes and escapes would run into its words."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _lines(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for inner in value:
            yield from _lines(inner, name)
    else:
        yield f"{name}: {value if isinstance(value, str) else json.dumps(value)}"
