"""What routes take: the base of their queries and bodies, and the parameters that several share."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Depends, Path, Request
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from ltm import LTM
from ltm.store import entered
from runtime.moments import parse_moment, parse_time
from runtime.server.access import Grant, Refusal

PREFIX = "/api/v1"
OPENAI_PREFIX = "/v1"

Number = Annotated[int, Field(ge=0, lt=2**53)]
NumberInPath = Annotated[Number, Path()]
AsOf = Annotated[
    datetime | int | None,
    BeforeValidator(lambda given: None if given is None else parse_moment(str(given))),
    WithJsonSchema({"type": "string", "examples": ["2026-03-01T09:30:00Z", "2 hours ago", "42"]}),
    Field(description="Read the store as it stood at a time or a commit number."),
]
Time = Annotated[
    datetime | None,
    BeforeValidator(lambda given: None if given is None else parse_time(str(given))),
    WithJsonSchema({"type": "string", "examples": ["2021-03-01T09:30:00Z", "2 years ago"]}),
]
Namespace = Annotated[
    str | None, Field(description="Work in this namespace and those below it. A bound token implies its own.")
]


class Input(BaseModel):
    """A query or a body. A name that it does not know is refused, and a field's docstring describes it."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class InNamespace(Input):
    namespace: Namespace = None

    def enter(self, store: LTM) -> LTM:
        return entered(store, self.namespace)

    def arguments(self, **changes: Any) -> dict[str, Any]:
        """The other fields."""
        return {name: value for name, value in self if name != "namespace"} | changes


# Dependencies are async, as FastAPI would run plain functions on the threads that a swarm uses.


async def _grant(request: Request) -> Grant:
    grant: Grant = request.state.grant
    return grant


Granted = Annotated[Grant, Depends(_grant)]
"""What the request's token allows."""


async def _store(request: Request, grant: Granted) -> LTM:
    store: LTM = request.app.state.store
    return store if grant.namespace is None else store.within(grant.namespace)


Store = Annotated[LTM, Depends(_store)]
"""The store as the token has it. A route that the guard does not cover has no grant, and so no store."""


async def _whole_store(store: Store, grant: Granted) -> LTM:
    if grant.namespace is not None:
        raise Refusal(403, "This token is bound to a namespace, and this route needs the server's own token.")
    return store


WholeStore = Annotated[LTM, Depends(_whole_store)]
"""The store, for a route that is the operator's alone."""
