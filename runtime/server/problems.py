"""The one place where an error becomes an HTTP status and a body."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.routing import Match
from starlette.types import Scope

from ltm import Conflict, InvalidInput, Memory, NotFound, StoreError
from runtime.errors import UsageError
from runtime.server.access import Refusal
from runtime.server.inputs import OPENAI_PREFIX, PREFIX
from runtime.server.responses import json_response


class PreconditionFailed(Conflict):
    """`If-Match` does not name the latest version."""


@dataclass(frozen=True)
class Problem:
    """`error` names the cause and the cure. After a conflict, `current` is the memory that is in the way."""

    error: str
    current: Memory | None = None


@dataclass(frozen=True)
class OpenAIError:
    message: str
    type: str
    param: str | None = None
    code: str | None = None


@dataclass(frozen=True)
class OpenAIProblem:
    """An error in the shape that OpenAI's clients read."""

    error: OpenAIError


def refusal_of(
    scope: Scope, problem: Problem, status: int, headers: Mapping[str, str] | None = None
) -> Response:
    """The response, in the shape that the request's client expects."""
    return json_response(for_openai(problem.error, status) if _is_openai(scope) else problem, status, headers)


def for_openai(message: str, status: int) -> OpenAIProblem:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return OpenAIProblem(OpenAIError(message, kind, code="invalid_api_key" if status == 401 else None))


def _is_openai(scope: Scope) -> bool:
    return bool(scope["path"].startswith(f"{OPENAI_PREFIX}/"))


_STATUSES = {
    InvalidInput: 400,
    UsageError: 400,
    PermissionError: 403,
    NotFound: 404,
    PreconditionFailed: 412,
    Conflict: 409,
    StoreError: 503,
}


async def _explain(request: Request, error: Exception) -> Response:
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    current = error.current if isinstance(error, Conflict) else None
    return refusal_of(request.scope, Problem(str(error), current), status)


async def _explain_refusal(request: Request, refusal: Refusal) -> Response:
    return refusal_of(request.scope, Problem(str(refusal)), refusal.status)


async def _explain_invalid(request: Request, error: RequestValidationError | ValidationError) -> Response:
    skip = isinstance(error, RequestValidationError)  # Its locations start with the part of the request.
    faults = sorted(error.errors(), key=lambda fault: fault["type"] == "extra_forbidden")
    said = [f"{str(next(iter(fault['loc'][skip:]), 'body'))[:80]}: {fault['msg']}" for fault in faults[:10]]
    return refusal_of(request.scope, Problem("; ".join(said)), 400)


async def _explain_no_route(request: Request, error: HTTPException) -> Response:
    headers = dict(error.headers or {})
    if error.status_code == 405:  # FastAPI names the methods of the first route that has this path.
        here = (route for route in request.app.routes if route.matches(request.scope)[0] is Match.PARTIAL)
        headers["Allow"] = ", ".join(sorted({method for route in here for method in route.methods}))
    prefix = OPENAI_PREFIX if _is_openai(request.scope) else PREFIX
    problem = Problem(f"{error.detail}. The routes are listed in {prefix}/openapi.json.")
    return refusal_of(request.scope, problem, error.status_code, headers)


async def _explain_bug(request: Request, error: Exception) -> Response:
    return refusal_of(
        request.scope, Problem("This is a bug in Brains. The server's log has its traceback."), 500
    )


HANDLERS: dict[Any, Any] = {
    **dict.fromkeys(_STATUSES, _explain),
    Refusal: _explain_refusal,
    RequestValidationError: _explain_invalid,
    ValidationError: _explain_invalid,
    HTTPException: _explain_no_route,
    Exception: _explain_bug,
}
