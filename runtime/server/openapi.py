"""The OpenAPI document, derived from the routes."""

import inspect
from collections.abc import Sequence
from importlib.metadata import version
from types import NoneType
from typing import Any, get_type_hints

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import DataclassSchema

from ltm import MemId, Memory
from runtime.documents import json_name, properties_of
from runtime.server.problems import Problem
from runtime.server.routing import HEADERS, Route

Json = dict[str, Any]


class _AsDocuments(GenerateJsonSchema):
    """Records as `runtime.documents.document` writes them."""

    def dataclass_schema(self, schema: DataclassSchema) -> JsonSchemaValue:
        if schema["cls"] is MemId:
            return {"type": "string", "description": "Agent:Brain:Name, with or without a version."}
        described = super().dataclass_schema(schema)
        fields = {json_name(name): field for name, field in described["properties"].items()}
        for name, getter in properties_of(schema["cls"]).items():
            fields[name] = self.generate_inner(TypeAdapter(get_type_hints(getter)["return"]).core_schema)
        return described | {"properties": fields, "required": list(fields)}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def describe(routes: Sequence[Route]) -> Json:
    outputs = dict.fromkeys([Problem, *(route.output for route in routes if not _streams(route))])
    schemas, shared = TypeAdapter.json_schemas(
        [(output, "serialization", TypeAdapter(output)) for output in outputs],
        ref_template="#/components/schemas/{model}",
        schema_generator=_AsDocuments,
    )
    contents = {output: {"application/json": {"schema": schema}} for (output, _), schema in schemas.items()}
    paths: Json = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _request(route) | _responses(route, contents)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Brains", "version": version("brains-runtime")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": shared["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _request(route: Route) -> Json:
    schema = route.input.model_json_schema()
    required, parameters, body = schema.get("required", []), [], {}
    for name, field in schema["properties"].items():
        if (place := route.place_of(name)) == "body":
            body[name] = field
        else:
            parameter = {"name": HEADERS.get(name, name), "in": place, "required": name in required}
            parameters.append(parameter | {"schema": _never_null(field)})
    summary, _, description = (inspect.getdoc(route.handler) or "").partition("\n\n")
    operation: Json = {"operationId": route.handler.__name__, "summary": summary, "parameters": parameters}
    if description:
        operation["description"] = description
    if body:
        needed = [name for name in body if name in required]
        shape = {"type": "object", "properties": body, "required": needed, "additionalProperties": False}
        operation["requestBody"] = {
            "required": bool(needed),
            "content": {"application/json": {"schema": shape}},
        }
    return operation


def _responses(route: Route, contents: dict[Any, Json]) -> Json:
    success: Json = {"description": "Success."}
    if _streams(route):
        success["content"] = {"text/event-stream": {"schema": {"type": "string"}}}
    elif route.output is not NoneType:
        success["content"] = contents[route.output]
    if route.output is Memory:
        success["headers"] = {
            "ETag": {"description": "The version, in quotes.", "schema": {"type": "string"}}
        }
    failure = {"description": "A refusal or a failure.", "content": contents[Problem]}
    return {"responses": {str(route.status): success, "default": failure}}


def _never_null(field: Json) -> Json:
    """A parameter that has no value is left out: a URL has no null."""
    kept = {key: value for key, value in field.items() if value is not None and key != "anyOf"}
    return next((choice for choice in field.get("anyOf", ()) if choice != {"type": "null"}), {}) | kept


def _streams(route: Route) -> bool:
    return inspect.iscoroutinefunction(route.handler)
