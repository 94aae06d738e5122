"""How a request is read, where that differs from FastAPI's own way.

Nothing that it holds is ignored: a parameter that is unknown, repeated or in the wrong place is refused. A
body is JSON whatever its `Content-Type` says, so that `curl -d` works.
"""

from collections.abc import Callable, Coroutine
from contextlib import aclosing
from typing import Any

import pydantic_core
from fastapi import Request, Response
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.responses import StreamingResponse

from runtime.server.access import Refusal
from runtime.server.inputs import Input

MAX_BODY = 8 * 2**20


class StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, places = super().get_route_handler(), self._places()

        async def handle_strictly(request: Request) -> Response:
            query = _query(request)
            body = await _body(request) if request.method in ("POST", "PUT") else {}
            _check_places({"query": query, "body": body}, places)
            response = await handle(_Parsed(request, body))
            if request.method == "HEAD" and isinstance(response, StreamingResponse):
                return Response(media_type=response.media_type)  # A stream may never end.
            return response

        return handle_strictly

    def _places(self) -> dict[str, tuple[str, str]]:
        """For each input, the name that a client uses, and the part of the request that it belongs in."""
        parameters: list[Any] = get_flat_params(self.dependant)
        places = {
            each.name: (each.alias, each.field_info.in_.value if hasattr(each.field_info, "in_") else "query")
            for each in parameters  # The fields of a query's model name no place of their own.
        }
        model = self.body_field and self.body_field.field_info.annotation
        return places | {name: (name, "body") for name in getattr(model, "model_fields", ())}


class _Parsed(Request):
    """A request whose body has been read, for FastAPI to validate."""

    def __init__(self, request: Request, body: dict[str, Any]) -> None:
        super().__init__(request.scope, request.receive)
        MutableHeaders(scope=self.scope)["Content-Type"] = "application/json"
        self._parsed = body

    async def body(self) -> bytes:
        return b"{}"  # FastAPI only asks whether there is one, and then calls `json`.

    async def json(self) -> dict[str, Any]:
        return self._parsed


def _check_places(given: dict[str, dict[str, Any]], places: dict[str, tuple[str, str]]) -> None:
    unexpected: dict[str, Any] = {}
    for place, values in given.items():
        for name in values:
            label, proper = places.get(name, (name, place))
            if proper != place:
                raise Refusal(400, f"{label} belongs in the {proper}.")
        if all(proper != place for _, proper in places.values()):
            unexpected |= values
    Input.model_validate(unexpected)  # Where a route takes nothing, it has no model to refuse these.


def _query(request: Request) -> dict[str, str]:
    query: dict[str, str] = {}
    for name, value in request.query_params.multi_items():
        if query.setdefault(name, value) != value:
            raise Refusal(400, f"{name[:80]} is given twice, and takes one value.")
    return query


async def _body(request: Request) -> dict[str, Any]:
    data = bytearray()
    try:
        async with aclosing(request.stream()) as chunks:
            async for chunk in chunks:
                data += chunk
                if len(data) > MAX_BODY:
                    raise Refusal(413, f"A request may have {MAX_BODY // 2**20} MiB at most. Split the text.")
        body = pydantic_core.from_json(data or b"{}", allow_inf_nan=False, cache_strings="keys")
    except (ValueError, ClientDisconnect) as error:
        raise Refusal(400, f"The body is not JSON: {error}.") from None
    if not isinstance(body, dict):
        raise Refusal(400, 'The body must be a JSON object, such as {"text": "Hello"}.')
    return body
