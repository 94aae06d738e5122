"""The FastAPI application: the API's routes and the inspector's files, behind the same guard."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from ltm import LTM
from runtime.server.access import Access
from runtime.server.api import erasing, inspector, memories, pending, stream, swarm, timeline, tokens
from runtime.server.guard import MCP_PATH, Guard
from runtime.server.inputs import PREFIX
from runtime.server.mcp_http import McpEndpoint
from runtime.server.openapi import describe
from runtime.server.problems import HANDLERS
from runtime.server.responses import json_response
from runtime.server.router import on_thread

ROUTES = [
    route
    for module in (memories, timeline, erasing, swarm, pending, stream, tokens, inspector)
    for route in module.router.routes
]

_INSPECTOR = Path(__file__).with_name("inspector")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def application(store: LTM, access: Access) -> ASGIApp:
    app = FastAPI(
        routes=ROUTES,
        exception_handlers=HANDLERS,
        redirect_slashes=False,
        openapi_url=None,  # Nor, then, FastAPI's docs pages, which load their scripts from another host.
        # Its spans and logs would hold what people search for.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.store = store
    app.add_route(f"{PREFIX}/openapi.json", _serve_openapi)
    app.router.routes.append(Route(MCP_PATH, McpEndpoint(store), methods=["POST"]))
    for path in _INSPECTOR.rglob("*"):
        if path.suffix in _TYPES:
            _add_file(app, path)
    return Guard(app, access, store)


async def _serve_openapi(request: Request) -> Response:
    return await on_thread(lambda: json_response(describe(ROUTES)))


def _add_file(app: FastAPI, path: Path) -> None:
    content = path.read_bytes()

    async def serve(request: Request) -> Response:
        return Response(content, media_type=_TYPES[path.suffix])

    app.add_route("/" + path.relative_to(_INSPECTOR).as_posix().removesuffix("index.html"), serve)
