"""The tools of an MCP server, over stdio or HTTP."""

import importlib
import json
import logging
import math
import os
import re
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TextIO
from urllib.parse import urlsplit

import trio
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, SecretStr, model_validator

from brains.durable.halt import first_of
from brains.models.base import ToolSpec
from brains.redaction import redact
from brains.tools.base import Tool, ToolError

if TYPE_CHECKING:
    import httpx2
    from mcp import Client, types

    from brains.cycle import Cycle

_CLOSE_WAIT = 3.0
_LARGEST_EVENT = 64_000_000  # Bytes. The SDK's own limit of 1 MB would refuse a long document or a picture.

# With no handler, the SDK's tracebacks would reach the terminal beside our own message.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class McpServer(BaseModel):
    """How to reach a server: a `command` to start, or a `url`."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, hide_input_in_errors=True
    )

    command: str | None = None
    args: list[str] = Field(default_factory=list, repr=False)
    env: dict[str, SecretStr] = Field(default_factory=dict)
    url: str | None = Field(default=None, pattern=r"^https?://[^/]", repr=False)
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    timeout: PositiveFloat = Tool.timeout
    only: list[str] | None = None
    idempotent: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either `command` or `url`")
        if self.headers if self.command else self.args or self.env:
            raise ValueError("`args` and `env` go with `command`, and `headers` goes with `url`")
        return self


@asynccontextmanager
async def connect(name: str, options: McpServer, folder: Path) -> AsyncIterator[list[Tool]]:
    """The server's tools, for as long as the block lasts. A command runs in `folder`."""
    await trio.to_thread.run_sync(importlib.import_module, "mcp")
    try:
        with tempfile.TemporaryFile("a+", errors="replace") as stderr:
            async with trio.open_nursery() as nursery:
                server = _Server(name, options, folder, nursery, stderr)
                yield await server.tools()
                server.hang_up()
    except BaseExceptionGroup as group:
        if len(group.exceptions) > 1:
            raise
        raise group.exceptions[0] from group.exceptions[0].__cause__


class _Session:
    """One connection. It lives in a task of its own, so that its failure cancels nobody else."""

    client: "Client"
    listed: "list[types.Tool]"

    def __init__(self, timeout: float) -> None:
        self.scope = trio.move_on_after(timeout)
        self.over = trio.Event()

    def end(self) -> None:
        self.over.set()
        self.scope.relative_deadline = _CLOSE_WAIT


class _Server:
    def __init__(
        self, name: str, options: McpServer, folder: Path, nursery: trio.Nursery, stderr: TextIO
    ) -> None:
        self._who = f"MCP server {name}"
        self._options = options
        self._folder = folder
        self._nursery = nursery
        self._stderr = stderr
        self._starting = trio.Lock()
        self._session: _Session | None = None
        self._last_status = ""

    async def tools(self) -> list[Tool]:
        listed = {tool.name: tool for tool in (await self._connected()).listed}
        only = self._options.only
        for wanted in [*(only or ()), *self._options.idempotent]:
            if wanted not in listed:
                raise ToolError(f"{self._who} has no tool {wanted!r}. It has: {', '.join(listed) or 'none'}.")
        return [self._tool(tool) for name, tool in listed.items() if only is None or name in only]

    def hang_up(self) -> None:
        if self._session:
            self._session.end()

    def _tool(self, listed: "types.Tool") -> Tool:
        async def run(cycle: "Cycle", arguments: dict[str, Any]) -> str:
            return await self._call(listed.name, arguments)

        name = re.sub(r"[^A-Za-z0-9_-]", "_", listed.name)[:64]
        spec = ToolSpec(name, listed.description or "", {"properties": {}, **listed.input_schema})
        return Tool(
            spec, run, idempotent=listed.name in self._options.idempotent, timeout=self._options.timeout
        )

    async def _call(self, tool: str, arguments: dict[str, Any]) -> str:
        from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

        session = await self._connected()
        self._stderr.truncate(0)
        try:
            result = await session.client.call_tool(tool, arguments)
        except (ConnectionClosedError, SessionNotFoundError) as error:
            session.end()
            cure = "The call may or may not have taken effect. The next call connects again."
            raise ToolError(f"{self._who} was lost ({self._cause(error)}). {cure}") from None
        except MCPError as error:
            raise ToolError(self._hide(f"{self._who} refused the call: {error}{self._last_status}")) from None
        if result.is_error:
            raise ToolError(self._hide(_text(result)) or f"{tool} failed, and gave no reason.")
        return _text(result)

    async def _connected(self) -> _Session:
        async with self._starting:
            if self._session is None or self._session.over.is_set():
                self._session = await self._nursery.start(self._serve)
            assert self._session
            return self._session

    async def _serve(self, task_status: trio.TaskStatus[_Session]) -> None:
        session, started = _Session(self._options.timeout), False
        cause = f"no answer in {self._options.timeout:g} s; raise `timeout` if it is slow"
        try:
            with session.scope:
                async with AsyncExitStack() as stack:
                    session.client = await self._enter_client(stack)
                    session.listed = await _list_tools(session.client)
                    session.scope.deadline, started = math.inf, True
                    task_status.started(session)
                    await session.over.wait()
        except Exception as error:
            cause = self._cause(error)
        finally:
            session.over.set()
        if started:
            return
        if url := self._options.url:
            host = urlsplit(url).netloc.rpartition("@")[2]
            raise ToolError(f"{self._who} at {host} did not connect ({cause}). Check `url` and `headers`.")
        raise ToolError(f"{self._who} did not start ({cause}). Check `command`, `args` and `env`.")

    async def _enter_client(self, stack: AsyncExitStack) -> "Client":
        import httpx2
        from mcp import Client, StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        options = self._options
        if options.command:
            program = StdioServerParameters(
                command=options.command, args=options.args, env=_revealed(options.env), cwd=self._folder
            )
            transport = stdio_client(program, self._stderr)
        else:
            assert options.url
            http = httpx2.AsyncClient(
                headers=_revealed(options.headers),
                timeout=httpx2.Timeout(None, connect=10),
                event_hooks={"response": [self._note_status]},
            )
            transport = streamable_http_client(
                options.url,
                http_client=await stack.enter_async_context(http),
                max_sse_event_size=_LARGEST_EVENT,
                keep_open_on_network_error=True,
            )
        # A result that misses its schema is still the result of a call that has taken effect.
        return await stack.enter_async_context(Client(transport, validate_tool_results=False))

    async def _note_status(self, response: "httpx2.Response") -> None:
        """The SDK's errors leave it out."""
        if response.request.method == "POST":
            self._last_status = f", HTTP {response.status_code}" if response.is_error else ""

    def _cause(self, error: BaseException) -> str:
        error = first_of(error)
        self._stderr.seek(max(0, os.fstat(self._stderr.fileno()).st_size - 4000))
        last = self._hide(self._stderr.read()).strip().splitlines()[-1:]
        cause = (self._hide(str(error)) or type(error).__name__) + self._last_status
        return f"{cause}; it last printed {last[0][:300]!r}" if last else cause

    def _hide(self, text: str) -> str:
        text = redact(text, _revealed(self._options.env | self._options.headers).values())
        return text.replace(self._options.url, "its URL") if self._options.url else text


async def _list_tools(client: "Client") -> "list[types.Tool]":
    pages, followed = [await client.list_tools()], set()
    while (cursor := pages[-1].next_cursor) is not None and cursor not in followed:
        followed.add(cursor)
        pages.append(await client.list_tools(cursor=cursor))
    return [tool for page in pages for tool in page.tools]


def _revealed(secrets: dict[str, SecretStr]) -> dict[str, str]:
    return {name: secret.get_secret_value() for name, secret in secrets.items()}


def _text(result: "types.CallToolResult") -> str:
    if not result.content and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(_block_text(block) for block in result.content)


def _block_text(block: "types.ContentBlock") -> str:
    if block.type == "text":
        return block.text
    if block.type == "resource_link":
        return f"[link: {block.uri}]"
    if block.type == "resource":
        return getattr(block.resource, "text", f"[not text, so not shown: {block.resource.uri}]")
    return f"[not text, so not shown: {block.mime_type}]"
