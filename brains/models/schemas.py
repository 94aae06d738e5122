"""A tool's JSON Schema in the form that hosted APIs take. One schema that they refuse fails every request."""

from typing import Any

_BRANCHES = ("allOf", "anyOf", "oneOf")
_NOT_AT_THE_TOP = (*_BRANCHES, "not", "enum", "const")
_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")
_NESTED = (*_BRANCHES, "items", "prefixItems", "additionalProperties")


def portable(schema: dict[str, Any]) -> dict[str, Any]:
    """One plain object at the top, and `items` in every array.

    It may allow more than the schema did. The tool still checks what it is given.
    """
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
            branch = branch.get(key) if isinstance(branch, dict) else None
    return branch if isinstance(branch, dict) else {}


def _with_items(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_with_items(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    filled = dict(schema)
    for key, value in schema.items():
        if key in _NESTED:
            filled[key] = _with_items(value)
        elif key in _BY_NAME and isinstance(value, dict):
            filled[key] = {name: _with_items(inner) for name, inner in value.items()}
    kind = schema.get("type")
    if "array" in (kind if isinstance(kind, list) else [kind]):
        filled.setdefault("items", {})
    return filled
