"""JSON Schemas in the forms that hosted APIs take. One schema that they refuse fails every request."""

from collections.abc import Callable, Container
from typing import Any

from brains.models.base import Request
from brains.models.exchange import Target

OPENAI_HOSTS = (".openai.com", ".openai.azure.com")

FORMAT_REFUSALS = dict.fromkeys(
    ("json_schema", "json_object"),
    r"response.?format|text\.format|json.(schema|object|mode)|structured.output",
)
"""The forms in which a server can be asked for JSON, best first, and how it says that it has no such form."""

INLINING = "inlining"
"""The form in which references are written out. Requests that were recorded in format 1 did without it."""

_MOST_INLINED = 200
"""References in one schema that are written out. Definitions that use each other could multiply for ever."""

_BRANCHES = ("allOf", "anyOf", "oneOf")
_NOT_AT_THE_TOP = (*_BRANCHES, "not", "enum", "const")
_DEFINITIONS = ("$defs", "definitions")
_BY_NAME = ("properties", "patternProperties", *_DEFINITIONS)
_NESTED = (*_BRANCHES, "items", "prefixItems", "additionalProperties")


def format_for(request: Request, target: Target) -> str | None:
    """The best form in which this server can be held to the request's schema. The prompt states it anyway."""
    if not request.schema or request.schema.get("type") != "object":
        return None
    # Other servers enforce a format from the first token on, which would rule out a tool call.
    if request.tools and not target.host.endswith(OPENAI_HOSTS):
        return None
    return next((form for form in FORMAT_REFUSALS if form not in target.avoided), None)


def portable(schema: dict[str, Any], avoided: Container[str] = ()) -> dict[str, Any]:
    """A tool's schema with one plain object at the top, `items` in every array, and references written out.

    It may allow more than the schema did. The tool still checks what it is given.
    """
    schema = schema if INLINING in avoided else _inlined(schema)
    flat = {key: value for key, value in schema.items() if key not in _NOT_AT_THE_TOP}
    properties = dict(schema.get("properties") or {})
    for keyword in _BRANCHES:
        for branch in (_resolved(branch, schema) for branch in schema.get(keyword) or ()):
            for name, inner in (branch.get("properties") or {}).items():
                properties[name] = _either(properties.get(name, inner), inner)
            if keyword == "allOf" and branch.get("required"):
                flat["required"] = list(dict.fromkeys([*flat.get("required", ()), *branch["required"]]))
    filled: dict[str, Any] = _with_items(flat | {"type": "object", "properties": properties})
    return filled


def _either(one: Any, other: Any) -> Any:
    return one if one == other else {"anyOf": [one, other]}


def _resolved(branch: Any, root: dict[str, Any]) -> dict[str, Any]:
    if isinstance(branch, dict) and str(branch.get("$ref")).startswith("#/"):
        path, branch = branch["$ref"].split("/")[1:], root
        for key in path:
            branch = (
                branch.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(branch, dict) else None
            )
    return branch if isinstance(branch, dict) else {}


def _inlined(root: dict[str, Any]) -> dict[str, Any]:
    """Ollama drops a `$ref`, and with it the parameter's type. One that must stay gets its type beside it."""
    count, stayed = 0, False

    def inline(schema: dict[str, Any], within: tuple[str, ...]) -> dict[str, Any]:
        nonlocal count, stayed
        if isinstance(reference := schema.get("$ref"), str):
            count, target = count + 1, _resolved(schema, root)
            if reference.startswith("#/") and target and reference not in within and count <= _MOST_INLINED:
                beside = {key: value for key, value in schema.items() if key != "$ref"}
                return inline(target | beside, (*within, reference))
            schema, stayed = ({"type": target["type"]} if "type" in target else {}) | schema, True
        return _each_inner(schema, lambda inner: inline(inner, within))

    definitions = {key: root[key] for key in _DEFINITIONS if key in root}
    inlined = inline({key: value for key, value in root.items() if key not in definitions}, ())
    return inlined | definitions if stayed else inlined


def _with_items(schema: dict[str, Any]) -> dict[str, Any]:
    filled, kind = _each_inner(schema, _with_items), schema.get("type")
    if "array" in (kind if isinstance(kind, list) else [kind]):
        filled.setdefault("items", {})
    return filled


def _each_inner(schema: dict[str, Any], change: Callable[[dict[str, Any]], dict[str, Any]]) -> dict[str, Any]:
    """A copy in which each schema directly inside this one is changed."""

    def changed(value: Any) -> Any:
        if isinstance(value, list):
            return [changed(item) for item in value]
        return change(value) if isinstance(value, dict) else value

    copy = dict(schema)
    for key, value in schema.items():
        if key in _NESTED:
            copy[key] = changed(value)
        elif key in _BY_NAME and isinstance(value, dict):
            copy[key] = {name: changed(inner) for name, inner in value.items()}
    return copy
