"""FastAPI's router, for routes that are plain functions of the store and return its records."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, get_type_hints

import trio
from fastapi import APIRouter, Response, Security
from fastapi.security import HTTPBearer

from ltm import Memory
from runtime.server.inputs import PREFIX
from runtime.server.problems import Problem
from runtime.server.responses import json_response, shape_of
from runtime.server.strict import StrictRoute

T = TypeVar("T")

THREADS = 8
"""For requests alone, so that they never take the threads of a swarm in the same process."""

_threads = trio.lowlevel.RunVar[trio.CapacityLimiter]("threads for requests")
_TOKEN = HTTPBearer(scheme_name="token", auto_error=False)  # This describes the token. The guard checks it.
_FAILURE = {"model": shape_of(Problem), "description": "A refusal or a failure."}
_ETAG = {"ETag": {"description": "The version, in quotes.", "schema": {"type": "string"}}}


class Router(APIRouter):
    """Used as any FastAPI router is. A route that is not `async` runs on a thread.

    A route returns a record, None or a `Response`. A `Memory` gets its version as the `ETag`. The first
    paragraph of the docstring is the route's summary. A route for GET also answers HEAD.
    """

    def __init__(self, prefix: str = PREFIX, include_in_schema: bool = True) -> None:
        super().__init__(prefix=prefix, include_in_schema=include_in_schema, route_class=StrictRoute)

    def add_api_route(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        status, output = options.get("status_code") or 200, get_type_hints(endpoint)["return"]
        answer = _answering(endpoint, status)
        summary, _, answer.__doc__ = (inspect.getdoc(endpoint) or "").partition("\n\n")
        is_response = inspect.isclass(output) and issubclass(output, Response)
        is_described = self.include_in_schema and not is_response and status != 204
        responses = {status: {"headers": _ETAG} if output is Memory else {}, "default": _FAILURE}
        options |= {
            "operation_id": endpoint.__name__,
            "summary": summary,
            "dependencies": [Security(_TOKEN), *(options.get("dependencies") or ())],
            "response_model": shape_of(output) if is_described else None,
            "response_description": "Success.",
            "responses": responses | (options.get("responses") or {}),
        }
        super().add_api_route(path, answer, **options)
        if "GET" in options["methods"]:
            options.update(methods=["HEAD"], include_in_schema=False, response_model=None, responses=None)
            super().add_api_route(path, answer, **options)


async def on_thread(work: Callable[[], T]) -> T:
    """Run a request's blocking work."""
    try:
        threads = _threads.get()
    except LookupError:
        _threads.set(threads := trio.CapacityLimiter(THREADS))
    return await trio.to_thread.run_sync(work, limiter=threads)


def _answering(route: Callable[..., Any], status: int) -> Callable[..., Any]:
    @wraps(route)
    async def answer(**values: Any) -> Response:
        if inspect.iscoroutinefunction(route):
            return _response(await route(**values), status)
        return await on_thread(lambda: _response(route(**values), status))

    return answer


def _response(result: object, status: int) -> Response:
    if isinstance(result, Response):
        return result
    if result is None:
        return Response(status_code=status)
    return json_response(
        result, status, {"ETag": f'"{result.version}"'} if isinstance(result, Memory) else {}
    )
