"""The FastAPI application: the API's routes and the inspector's files, behind the same guard."""

from collections.abc import Sequence
from pathlib import Path

from fastapi import FastAPI, Request, Response
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp

from ltm import LTM
from runtime.runner import Runner
from runtime.server.access import ServerAccess
from runtime.server.api import (
    erasing,
    inspector,
    inspector_changes,
    inspector_conversations,
    inspector_cycles,
    inspector_memories,
    lineage,
    memories,
    pending,
    replaying,
    stream,
    swarm,
    timeline,
    tokens,
)
from runtime.server.chats import completions
from runtime.server.guard import MCP_PATH, Guard
from runtime.server.inputs import OPENAI_PREFIX, PREFIX
from runtime.server.mcp_http import McpEndpoint
from runtime.server.openapi import describe
from runtime.server.problems import HANDLERS
from runtime.server.responses import json_response
from runtime.server.router import on_thread

_PUBLIC = (memories, lineage, timeline, erasing, swarm, pending, replaying, stream, tokens)
_FOR_THE_INSPECTOR = (
    inspector,
    inspector_changes,
    inspector_conversations,
    inspector_cycles,
    inspector_memories,
)

ROUTES = [route for module in (*_PUBLIC, *_FOR_THE_INSPECTOR) for route in module.router.routes]

_INSPECTOR = Path(__file__).with_name("inspector")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def application(store: LTM, access: ServerAccess, runner: Runner | None = None) -> ASGIApp:
    """`runner` is the swarm that runs in this process, if any. A replay needs its config."""
    app = FastAPI(
        routes=[*ROUTES, *completions.ROUTES],
        exception_handlers=HANDLERS,
        redirect_slashes=False,
        openapi_url=None,  # Nor, then, FastAPI's docs pages, which load their scripts from another host.
        # Its spans and logs would hold what people search for.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.store, app.state.runner = store, runner
    _add_openapi(app, PREFIX, ROUTES)
    _add_openapi(app, OPENAI_PREFIX, completions.ROUTES)
    app.router.routes.append(Route(MCP_PATH, McpEndpoint(store), methods=["POST"]))
    for path in _INSPECTOR.rglob("*"):
        if path.suffix in _TYPES:
            _add_file(app, path)
    return Guard(app, access, store)


def _add_openapi(app: FastAPI, prefix: str, routes: Sequence[BaseRoute]) -> None:
    async def serve(request: Request) -> Response:
        return await on_thread(lambda: json_response(describe(routes)))

    app.add_route(f"{prefix}/openapi.json", serve)


def _add_file(app: FastAPI, path: Path) -> None:
    content = path.read_bytes()

    async def serve(request: Request) -> Response:
        return Response(content, media_type=_TYPES[path.suffix])

    app.add_route("/" + path.relative_to(_INSPECTOR).as_posix().removesuffix("index.html"), serve)
