"""What routes take: the base of their queries and bodies, and the parameters that several share."""

from datetime import datetime
from typing import Annotated

from fastapi import Depends, Path, Request
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from ltm import LTM
from runtime.moments import parse_moment
from runtime.server.access import Grant

PREFIX = "/api/v1"

Number = Annotated[int, Field(ge=0, lt=2**53)]
NumberInPath = Annotated[Number, Path()]
AsOf = Annotated[
    datetime | int | None,
    BeforeValidator(parse_moment),
    WithJsonSchema({"type": "string", "examples": ["2026-03-01T09:30:00Z", "2 hours ago", "42"]}),
    Field(description="Read the store as it stood at a time or a commit number."),
]


class Input(BaseModel):
    """A query or a body. A name that it does not know is refused, and a field's docstring describes it."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


# Dependencies are async, as FastAPI would run plain functions on the threads that a swarm uses.


async def _grant(request: Request) -> Grant:
    grant: Grant = request.state.grant
    return grant


Granted = Annotated[Grant, Depends(_grant)]
"""What the request's token allows."""


async def _store(request: Request, grant: Granted) -> LTM:
    store: LTM = request.app.state.store
    return store


Store = Annotated[LTM, Depends(_store)]
"""The store. It takes a grant, so a route that the guard does not cover cannot reach it."""
