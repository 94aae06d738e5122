"""One connection to an MCP server, from its start to its loss."""

import logging
import math
import os
import re
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO
from urllib.parse import urlsplit

import trio
from pydantic import SecretStr

from brains.durable.halt import first_of
from brains.errors import ToolError
from brains.redaction import redact
from brains.tools.mcp.options import McpServer
from ltm.proxies import proxy_for, transport_through

if TYPE_CHECKING:
    import httpx2
    from mcp import Client, types

_CLOSE_WAIT = 3.0
_PING_WAIT = 0.5
_LARGEST_EVENT = 64_000_000  # Bytes. The SDK's own limit of 1 MB would refuse a long document or a picture.
_UNKNOWN_SESSION = re.compile(rb"session|not initialized", re.I)

# With no handler, the SDK's tracebacks would reach the terminal beside our own message.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class NotDelivered(Exception):
    """The server is gone, or has forgotten this session. The call did not run."""


class Session:
    """It lives in a task of its own, `serve`, so that its failure cancels nobody else.

    `who` begins each error. A command runs in `folder`, and prints its errors to `stderr`.
    """

    listed: "list[types.Tool]"

    def __init__(self, who: str, options: McpServer, folder: Path, stderr: TextIO) -> None:
        self.is_over = False
        """Whether new calls need another session."""
        self._who = who
        self._options = options
        self._folder = folder
        self._stderr = stderr
        self._proxy = proxy_for(options.url) if options.url else None
        self._scope = trio.move_on_after(options.timeout)
        self._closing = trio.Event()
        self._calls = 0
        self._is_one_stream = bool(options.command)
        self._status: int | None = None

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        """Connect and list the tools, or raise `ToolError`. Then stay connected until `close`."""
        started, cause = False, f"no answer in {self._options.timeout:g} s; raise `timeout` if it is slow"
        try:
            with self._scope:
                async with AsyncExitStack() as stack:
                    self._client = await self._enter_client(stack)
                    self.listed = await _list_tools(self._client)
                    self._scope.deadline, started = math.inf, True
                    task_status.started()
                    await self._closing.wait()
        except Exception as error:
            cause = self._cause(error)
        finally:
            self.is_over = True
        if started:
            return
        if not self._options.url:
            raise ToolError(f"{self._who} did not start ({cause}). Check `command`, `args` and `env`.")
        host = urlsplit(self._options.url).netloc.rpartition("@")[2]
        way = f" through {self._proxy}" if self._proxy else ""
        raise ToolError(f"{self._who} at {host} did not connect{way} ({cause}). Check `url` and `headers`.")

    def close(self) -> None:
        self.is_over = True
        if not self._closing.is_set():
            self._closing.set()
            self._scope.relative_deadline = _CLOSE_WAIT

    async def call(self, tool: str, arguments: dict[str, Any]) -> "types.CallToolResult":
        """Raises `NotDelivered`, or a `ToolError` for the model to read."""
        self._calls += 1
        try:
            return await self._call(tool, arguments)
        finally:
            self._calls -= 1
            if self.is_over and not self._calls:  # Until now, others were still learning their own fate.
                self.close()

    def hide(self, text: str) -> str:
        """The text without the secrets that the server was given."""
        text = redact(text, _revealed(self._options.env | self._options.headers).values())
        return text.replace(self._options.url, "its URL") if self._options.url else text

    async def _call(self, tool: str, arguments: dict[str, Any]) -> "types.CallToolResult":
        import httpx2
        from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

        sent = False
        try:
            await self._ping()
            self._stderr.truncate(0)
            sent = True
            return await self._client.call_tool(tool, arguments)
        except (ConnectionClosedError, SessionNotFoundError) as error:
            self.is_over = True
            # A failure to resume a broken answer has the same causes, and another message.
            unsent = httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError
            never_posted = isinstance(error.__cause__, unsent) and error.message.startswith("HTTP request")
            if not sent or never_posted or isinstance(error, SessionNotFoundError):
                raise NotDelivered(self._cause(error)) from None
            cure = "The call may or may not have taken effect. The next call connects again."
            raise ToolError(f"{self._who} was lost ({self._cause(error)}). {cure}") from None
        except MCPError as error:
            raise ToolError(self.hide(f"{self._who} refused the call: {error}{self._http_status}")) from None

    async def _ping(self) -> None:
        """On a stream, the SDK has the same error whether the server died before a call or during it.

        So ask first. Any answer shows that the server lives, and silence that it is busy.
        """
        from mcp.shared.exceptions import ConnectionClosedError, MCPError

        if self._is_one_stream:
            with trio.move_on_after(_PING_WAIT):
                try:
                    await self._client.session.send_ping()
                except MCPError as error:
                    if isinstance(error, ConnectionClosedError):
                        raise

    async def _enter_client(self, stack: AsyncExitStack) -> "Client":
        from mcp import Client, StdioServerParameters, stdio_client
        from mcp.client.sse import sse_client
        from mcp.client.streamable_http import streamable_http_client

        async def enter(transport: Any) -> Client:
            # A result that misses its schema is still the result of a call that has taken effect.
            return await stack.enter_async_context(Client(transport, validate_tool_results=False))

        options = self._options
        if options.command:
            program = StdioServerParameters(
                command=options.command, args=options.args, env=_revealed(options.env), cwd=self._folder
            )
            return await enter(stdio_client(program, self._stderr))
        assert options.url
        http = await stack.enter_async_context(self._http_client())
        try:
            return await enter(
                streamable_http_client(
                    options.url,
                    http_client=http,
                    max_sse_event_size=_LARGEST_EVENT,
                    keep_open_on_network_error=True,
                )
            )
        except Exception:
            if self._status in (400, 404, 405):  # So answers a server of the older transport, HTTP with SSE.
                with suppress(Exception):
                    client = await enter(
                        sse_client(
                            options.url,
                            httpx_client_factory=lambda **_: self._http_client(),  # type: ignore[arg-type]
                            max_sse_event_size=_LARGEST_EVENT,
                        )
                    )
                    self._is_one_stream = True
                    return client
            raise

    def _http_client(self) -> "httpx2.AsyncClient":
        import httpx2

        return httpx2.AsyncClient(
            transport=transport_through(self._proxy),
            headers=_revealed(self._options.headers),
            timeout=httpx2.Timeout(None, connect=10),
            event_hooks={"response": [self._note_status]},
        )

    async def _note_status(self, response: "httpx2.Response") -> None:
        """The SDK's errors leave the status out. It knows a lost session by 404, but many servers say 400."""
        if response.request.method != "POST":
            return
        self._status = response.status_code if response.is_error else None
        in_session = "mcp-session-id" in response.request.headers
        if response.status_code == 400 and in_session and _UNKNOWN_SESSION.search(await response.aread()):
            response.status_code = 404

    @property
    def _http_status(self) -> str:
        return f", HTTP {self._status}" if self._status else ""

    def _cause(self, error: BaseException) -> str:
        error = first_of(error)
        self._stderr.seek(max(0, os.fstat(self._stderr.fileno()).st_size - 4000))
        last = self.hide(self._stderr.read()).strip().splitlines()[-1:]
        cause = (self.hide(str(error)) or type(error).__name__) + self._http_status
        return f"{cause}; it last printed {last[0][:300]!r}" if last else cause


async def _list_tools(client: "Client") -> "list[types.Tool]":
    pages, followed = [await client.list_tools()], set()
    while (cursor := pages[-1].next_cursor) is not None and cursor not in followed:
        followed.add(cursor)
        pages.append(await client.list_tools(cursor=cursor))
    return [tool for page in pages for tool in page.tools]


def _revealed(secrets: dict[str, SecretStr]) -> dict[str, str]:
    return {name: secret.get_secret_value() for name, secret in secrets.items()}
