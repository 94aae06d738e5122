"""The OpenAPI document. FastAPI writes it, and we correct what it says about null."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from fastapi.openapi.utils import get_openapi
from starlette.routing import BaseRoute


def describe(routes: Sequence[BaseRoute]) -> dict[str, Any]:
    described = get_openapi(title="Brains", version=version("brains-runtime"), routes=routes)
    for operations in described["paths"].values():
        for operation in operations.values():
            for parameter in operation.get("parameters", ()):
                _forbid_null(parameter)
    for model in described["components"]["schemas"].values():
        _restore_null_defaults(model)
    return described


def _forbid_null(parameter: dict[str, Any]) -> None:
    """A URL or a header cannot say null: a parameter that has no value is left out."""
    match parameter["schema"]:
        case {"anyOf": [kind, {"type": "null"}], **rest}:
            parameter["schema"] = kind | rest


def _restore_null_defaults(model: dict[str, Any]) -> None:
    """FastAPI drops a default that is null."""
    for name, field in model.get("properties", {}).items():
        if name not in model.get("required", ()) and {"type": "null"} in field.get("anyOf", ()):
            field.setdefault("default", None)
