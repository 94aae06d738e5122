"""In front of every route and file: the checks of `ServerAccess`, and the headers that all responses have."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ltm import LTM, StoreError, tokens
from runtime.server.access import Grant, Refusal, ServerAccess, bound_grant, token_in
from runtime.server.problems import Problem, refusal_of
from runtime.server.router import on_thread

MCP_PATH = "/mcp"
"""There, even a read is a POST, so the endpoint itself keeps a read-only token from writing."""

NEED_A_TOKEN = (MCP_PATH, "/api/", "/v1/")
"""Nothing under these paths is reached without a token, whether or not there is such a route."""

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


class Guard:
    """Turns a request away, or passes it on with its token's `Grant` as `request.state.grant`."""

    def __init__(self, app: ASGIApp, access: ServerAccess, store: LTM) -> None:
        self._store = store
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)  # There is no WebSocket route, so this is a refusal.
            return
        app = self._app
        try:
            await self._admit(scope)
        except Refusal as refusal:
            challenge = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else {}
            app = refusal_of(scope, Problem(str(refusal)), refusal.status, challenge)
        exchange = _Exchange(receive, send)
        await app(scope, exchange.receive, exchange.send)

    async def _admit(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        self._access.check_site(headers)
        if scope["path"].startswith(NEED_A_TOKEN):
            grant = await self._grant(token_in(headers))
            if scope["method"] not in ("GET", "HEAD") and not grant.may_write and scope["path"] != MCP_PATH:
                raise Refusal(403, "This token may only read. To write, use another.")
            scope["state"] = {**scope.get("state", {}), "grant": grant}  # A connection's requests share one.

    async def _grant(self, token: str) -> Grant:
        grant = self._access.own_grant(token)
        if grant is None and token.startswith(tokens.PREFIX):
            try:
                grant = await on_thread(lambda: bound_grant(self._store, token))
            except StoreError:
                raise Refusal(503, "The store cannot be read, so the token cannot be checked.") from None
        if grant is None:
            raise Refusal(401, "The token is missing or wrong. Send `Authorization: Bearer TOKEN`.")
        return grant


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
