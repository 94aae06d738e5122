"""The ASGI application: the API's routes and the inspector's files, behind the same checks."""

import inspect
import json
from collections.abc import Mapping
from contextlib import aclosing
from pathlib import Path
from typing import Any

import pydantic_core
import trio
from starlette import routing
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ltm import LTM, Memory
from runtime.documents import document
from runtime.server.access import Access, Refusal
from runtime.server.api import ALL_ROUTES, ROUTES
from runtime.server.openapi import describe
from runtime.server.problems import EXPECTED, Problem, problem_of
from runtime.server.routing import HEADERS, PREFIX, Input, Route

MAX_BODY = 8 * 2**20
THREADS = 8
"""For requests alone, so that they never take the threads of a swarm in the same process."""

_INSPECTOR = Path(__file__).with_name("inspector")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_ALWAYS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def application(store: LTM, access: Access) -> ASGIApp:
    threads = trio.CapacityLimiter(THREADS)
    by_path: dict[str, dict[str, Route]] = {}
    for route in ALL_ROUTES:
        by_path.setdefault(route.path, {})[route.method] = route

    def endpoint(path: str, methods: dict[str, Route]) -> routing.Route:
        async def answer(request: Request) -> Response:
            route = methods.get(request.method) or methods["GET"]
            asked = await _input(route, request)
            if inspect.iscoroutinefunction(route.handler):
                stream: Response = await route.handler(store, asked)
                return Response(media_type=stream.media_type) if request.method == "HEAD" else stream
            return await trio.to_thread.run_sync(_run, route, store, asked, limiter=threads)

        return routing.Route(path.replace("{name}", "{name:path}"), answer, methods=list(methods))

    async def openapi(request: Request) -> Response:
        return _json(await trio.to_thread.run_sync(describe, ROUTES, limiter=threads))

    routes = [
        *(endpoint(path, methods) for path, methods in by_path.items()),
        routing.Route(f"{PREFIX}/openapi.json", openapi),
        *(_file(path) for path in _INSPECTOR.rglob("*") if path.suffix in _TYPES),
    ]
    app = Starlette(
        routes=routes, exception_handlers=dict.fromkeys((HTTPException, *EXPECTED, 500), _explain)
    )
    app.router.redirect_slashes = False
    return _Guard(app, access)


class _Guard:
    """Nothing under /api is reached without a token, whether or not there is such a route."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)  # There is no WebSocket route, so this is a refusal.
            return
        app = self._app
        try:
            self._admit(scope)
        except Refusal as refusal:
            challenge = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else {}
            app = _json(Problem(str(refusal)), refusal.status, challenge)
        exchange = _Exchange(receive, send)
        await app(scope, exchange.receive, exchange.send)

    def _admit(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        self._access.check_site(headers)
        if scope["path"].startswith("/api/"):
            scope["may_write"] = self._access.may_write(headers)
            if scope["method"] not in ("GET", "HEAD") and not scope["may_write"]:
                raise Refusal(403, "This token may only read. To write, use the other one.")


class _Exchange:
    """One request and its response, which gets the headers that all have."""

    def __init__(self, receive: Receive, send: Send) -> None:
        self._receive = receive
        self._send = send
        self._more_to_read = True

    async def receive(self) -> Message:
        message = await self._receive()
        self._more_to_read = message.get("more_body", False)
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).update(_ALWAYS)
        elif self._more_to_read and not message.get("more_body"):
            # hypercorn jams on a body that nobody reads. So answer at once, and then discard the rest of it.
            await self._send({**message, "more_body": True})
            while self._more_to_read:
                await self.receive()
            message = {"type": "http.response.body"}
        await self._send(message)


def _run(route: Route, store: LTM, asked: Input) -> Response:
    result = route.handler(store, asked)
    if result is None:
        return Response(status_code=route.status)
    return _json(result, route.status, {"ETag": f'"{result.version}"'} if isinstance(result, Memory) else {})


async def _input(route: Route, request: Request) -> Input:
    given: dict[str, dict[str, Any]] = {
        "query": _query(request),
        "body": await _body(request) if request.method in ("POST", "PUT") else {},
    }
    for place, values in given.items():
        for name in values.keys() & route.input.model_fields.keys():
            if route.place_of(name) != place:
                raise Refusal(400, f"{HEADERS.get(name, name)} belongs in the {route.place_of(name)}.")
    headers = {
        name: request.headers[header]
        for name, header in HEADERS.items()
        if name in route.input.model_fields and header in request.headers
    }
    values = given["query"] | given["body"] | headers | request.path_params
    return route.input.of(values, request.scope["may_write"])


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
        body = pydantic_core.from_json(data or b"{}", allow_inf_nan=False)
    except (ValueError, ClientDisconnect) as error:
        raise Refusal(400, f"The body is not JSON: {error}.") from None
    if not isinstance(body, dict):
        raise Refusal(400, 'The body must be a JSON object, such as {"text": "Hello"}.')
    return body


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        problem = Problem(f"{error.detail}. The routes are listed in {PREFIX}/openapi.json.")
        return _json(problem, error.status_code, error.headers)
    status, problem = problem_of(error)
    return _json(problem, status)


def _file(path: Path) -> routing.Route:
    content = path.read_bytes()

    async def serve(request: Request) -> Response:
        return Response(content, media_type=_TYPES[path.suffix])

    return routing.Route("/" + path.relative_to(_INSPECTOR).as_posix().removesuffix("index.html"), serve)


def _json(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json.dumps(document(value), separators=(",", ":")), status, headers, "application/json")
