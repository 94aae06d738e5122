"""The config's JSON Schema, with which editors complete and check a file."""

import pkgutil
from typing import Any

from pydantic import BaseModel

from runtime.config.checking import DURATION, DURATION_KEYS
from runtime.config.parts import PROVIDERS
from runtime.config.schema import SwarmFile
from runtime.config.sources import SOURCES

Schema = dict[str, Any]

_VARIABLE = {"type": "string", "pattern": r"\$\{"}
_SCALAR = ["string", "number", "boolean"]


def json_schema() -> Schema:
    schema = SwarmFile.model_json_schema()
    definitions = schema["$defs"]

    def options(model: type[BaseModel]) -> Schema:
        own = model.model_json_schema()
        definitions.update(own.pop("$defs", {}))
        return own

    common = dict.fromkeys(definitions["ModelEntry"]["properties"], True)
    definitions["ModelEntry"]["allOf"] = [
        _for_provider(name, options(pkgutil.resolve_name(reference).Options), common)
        for name, reference in PROVIDERS.items()
    ]
    plug_in = {"type": "object", "properties": {"source": {"type": "string"}}, "required": ["source"]}
    sources = [options(source.Options) for source in SOURCES.values()]
    definitions["RomEntry"] = {"anyOf": [{"type": "string"}, *sources, plug_in]}
    for holder in (schema, definitions["AgentEntry"], definitions["BrainEntry"]):
        holder["properties"]["rom"]["additionalProperties"] = {"$ref": "#/$defs/RomEntry"}
    definitions["BrainEntry"]["properties"]["compactor"]["anyOf"].append({"type": "boolean"})
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **_loosened(schema), "title": "Swarm"}


def _for_provider(name: str, options: Schema, common: Schema) -> Schema:
    chosen = {
        "properties": {"provider": {"const": name}},
        "required": [] if name == "local" else ["provider"],
    }
    return {"if": chosen, "then": options | {"properties": common | options["properties"]}}


def _loosened(schema: Schema, key: str = "") -> Schema:
    """Also allow what loading does: variables, durations, numbers as text, a lone item as a list."""
    schema = {word: _inside(word, value, key) for word, value in schema.items() if word != "title"}
    notes = {word: schema.pop(word) for word in ("description", "default") if word in schema}
    match schema.get("type"):
        case "string" if "enum" not in schema and "pattern" not in schema:
            schema["type"] = _SCALAR
        case "number" if key in DURATION_KEYS:
            schema = {"anyOf": [schema, {"type": "string", "pattern": f"^{DURATION.pattern}$"}, _VARIABLE]}
        case "string" | "number" | "integer" | "boolean":
            schema = {"anyOf": [schema, _VARIABLE]}
        case "array":
            schema = {"anyOf": [schema, schema["items"]]}
    return notes | schema


def _inside(word: str, value: Any, key: str) -> Any:
    if word in ("properties", "$defs"):
        return {name: inner is True or _loosened(inner, name) for name, inner in value.items()}
    if word in ("anyOf", "allOf"):
        return [_loosened(inner, key) for inner in value]
    if word in ("items", "additionalProperties", "then") and isinstance(value, dict):
        return _loosened(value)
    return value
