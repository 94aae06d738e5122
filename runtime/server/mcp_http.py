"""The MCP server over streamable HTTP. It keeps no sessions: each request's token says what it may do."""

import trio
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import QueryParams
from starlette.types import Receive, Scope, Send

from ltm import LTM
from ltm.ids import is_name
from runtime.server.access import Grant, Refusal
from runtime.server.mcp import ServedSession, server_of
from runtime.server.mcp_tools import READING, STATELESS
from runtime.server.router import THREADS
from runtime.server.strict import MAX_BODY

ADDRESS = "MCP:Client"
"""Who a client is, unless its URL says otherwise."""


class McpEndpoint:
    """An ASGI application, behind the guard."""

    def __init__(self, store: LTM) -> None:
        self._store = store
        self._turns = trio.CapacityLimiter(THREADS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        server = server_of(self._session(scope["state"]["grant"], QueryParams(scope["query_string"])))
        manager = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=MAX_BODY
        )
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    def _session(self, grant: Grant, query: QueryParams) -> ServedSession:
        if query.keys() - {"as", "namespace"} or len(query.multi_items()) > len(query):
            raise Refusal(400, "This URL takes only `as` and `namespace`, each once.")
        address, namespace = query.get("as", ADDRESS), query.get("namespace", grant.namespace)
        agent, _, brain = address.partition(":")
        if not (is_name(agent) and is_name(brain)):
            raise Refusal(400, f"`as` takes Agent:Brain, such as Me:Editor, not {address[:80]!r}.")
        if address != ADDRESS and (grant.namespace is not None or not grant.may_write):
            raise Refusal(403, "`as` needs the server's own read-and-write token. Leave it out.")
        if grant.namespace not in (None, namespace):
            raise Refusal(403, "This token is bound to another namespace. Leave out `namespace`.")
        return ServedSession(
            self._store, address, namespace, STATELESS if grant.may_write else READING, self._turns
        )
