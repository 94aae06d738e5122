"""Records as responses, in the JSON form that the command line also prints, and the types of that form."""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from fastapi import Response
from pydantic import Field, RootModel, create_model

from ltm import MemId
from runtime.documents import document, json_name, properties_of

_MEM_ID = create_model(
    "MemId", __base__=RootModel[str], __doc__="Agent:Brain:Name, with or without a version."
)


def as_json(value: object) -> str:
    return json.dumps(document(value), separators=(",", ":"))


def server_sent_event(value: object, name: str | None = None) -> str:
    return (f"event: {name}\n" if name else "") + f"data: {as_json(value)}\n\n"


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(as_json(value), status, headers, "application/json")


def shape_of(kind: Any, variables: Mapping[Any, Any] = {}) -> Any:
    """The type of what `document` makes of a `kind`, for FastAPI to describe.

    Left to itself, FastAPI would leave out a record's properties, and call an id an object. `variables` has
    the types that a generic record's type variables stand for.
    """
    origin = get_origin(kind) or kind
    if kind is MemId:
        return _MEM_ID
    if origin is Literal or not (get_args(kind) or is_dataclass(kind)):
        return variables.get(kind, kind)
    inner = tuple(shape_of(argument, variables) for argument in get_args(kind))
    outer: Any = Union if origin is UnionType else origin
    return _model_of(outer, inner) if is_dataclass(origin) else outer[inner]


@cache
def _model_of(record: Any, arguments: tuple[Any, ...]) -> Any:
    variables = dict(zip(getattr(record, "__parameters__", ()), arguments, strict=False))
    hints = get_type_hints(record)
    kinds = {field.name: hints[field.name] for field in fields(record)}
    kinds |= {name: get_type_hints(getter)["return"] for name, getter in properties_of(record).items()}
    members: dict[str, Any] = {  # The underscore keeps a field such as `schema` apart from pydantic's own.
        f"{name}_": (shape_of(kind, variables), Field(alias=json_name(name))) for name, kind in kinds.items()
    }
    title = record.__name__ + "".join(f"[{argument.__name__}]" for argument in arguments)
    has_docstring = not record.__doc__.startswith(f"{record.__name__}(")  # Else, it is the signature.
    return create_model(title, __doc__=record.__doc__ if has_docstring else None, **members)
