"""A route is one function of the store and a pydantic input. The server and its OpenAPI document follow."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Generic, Literal, Self, TypeVar, get_type_hints

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr, WithJsonSchema

from runtime.documents import Item
from runtime.moments import parse_moment

PREFIX = "/api/v1"
HEADERS = {"if_match": "If-Match", "last_event_id": "Last-Event-ID"}
"""The input fields that arrive as headers."""

Method = Literal["GET", "POST", "PUT", "DELETE"]
Place = Literal["path", "query", "header", "body"]
Handler = TypeVar("Handler", bound=Callable[..., Any])

Number = Annotated[int, Field(ge=0, lt=2**53)]
Limit = Annotated[int, Field(ge=1, le=1000, description="The most items to return.")]
AsOf = Annotated[
    datetime | int | None,
    BeforeValidator(parse_moment),
    WithJsonSchema({"type": "string", "examples": ["2026-03-01T09:30:00Z", "2 hours ago", "42"]}),
    Field(description="Read the store as it stood at a time or a commit number."),
]


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    _may_write: bool = PrivateAttr(False)

    @classmethod
    def of(cls, values: dict[str, Any], may_write: bool) -> Self:
        asked = cls.model_validate(values)
        asked._may_write = may_write
        return asked

    @property
    def may_write(self) -> bool:
        """Whether the request's token may."""
        return self._may_write


@dataclass(frozen=True)
class Page(Generic[Item]):
    """`next` is null on the last page. Otherwise, pass it as the cursor that the route names."""

    items: list[Item]
    next: str | None


def page(found: list[Item], limit: int, cursor: Callable[[Item], object]) -> Page[Item]:
    """From up to `limit + 1` items, in the order of the pages."""
    return Page(found[:limit], str(cursor(found[limit - 1])) if len(found) > limit else None)


def without_limit(asked: Input) -> dict[str, Any]:
    return {name: value for name, value in asked if name != "limit"}


@dataclass(frozen=True)
class Route:
    method: Method
    path: str
    handler: Callable[..., Any]
    input: type[Input]
    output: Any
    status: int

    def place_of(self, field: str) -> Place:
        if field in re.findall(r"{(\w+)}", self.path):
            return "path"
        if field in HEADERS:
            return "header"
        return "body" if self.method in ("POST", "PUT") else "query"


class Routes(list[Route]):
    def __init__(self, prefix: str = PREFIX) -> None:
        super().__init__()
        self._prefix = prefix

    def add(self, method: Method, path: str, status: int = 200) -> Callable[[Handler], Handler]:
        """Decorates `handler(store, asked)`. Any method but GET needs the token that may write."""

        def register(handler: Handler) -> Handler:
            types = get_type_hints(handler)
            self.append(Route(method, self._prefix + path, handler, types["asked"], types["return"], status))
            return handler

        return register
