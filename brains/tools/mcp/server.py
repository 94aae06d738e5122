"""An MCP server's tools, which outlast any one connection to it."""

import importlib
import re
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import trio

from brains.errors import ToolError
from brains.models.base import ToolSpec
from brains.tools.base import Tool
from brains.tools.mcp.options import McpServer
from brains.tools.mcp.results import text_of
from brains.tools.mcp.session import NotDelivered, Session

if TYPE_CHECKING:
    from mcp import types

    from brains.cycle import Cycle

_CONNECTING_SHARE = 0.9
"""The part of a call's time that connecting may take. The rest is for saying that the call did not run."""


class Offered(list[Tool]):
    """A server's tools. `left_out` has the reason for each one that cannot be offered to a model."""

    left_out: dict[str, str]


@asynccontextmanager
async def connect(name: str, options: McpServer, folder: Path) -> AsyncIterator[Offered]:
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
        self._session: Session | None = None

    async def tools(self) -> Offered:
        listed = {tool.name: tool for tool in (await self._connected()).listed}
        only = self._options.only
        for wanted in [*(only or ()), *self._options.idempotent]:
            if wanted not in listed:
                raise ToolError(f"{self._who} has no tool {wanted!r}. It has: {', '.join(listed) or 'none'}.")
        chosen = [tool for name, tool in listed.items() if only is None or name in only]
        offered = Offered(self._tool(tool) for tool in chosen if not _obstacle(tool))
        offered.left_out = {tool.name: reason for tool in chosen if (reason := _obstacle(tool))}
        return offered

    def hang_up(self) -> None:
        if self._session:
            self._session.close()

    def _tool(self, listed: "types.Tool") -> Tool:
        async def run(cycle: "Cycle", arguments: dict[str, Any]) -> str:
            return await self._call(listed.name, arguments)

        name = re.sub(r"[^A-Za-z0-9_-]", "_", listed.name)[:64]
        spec = ToolSpec(name, listed.description or "", {"properties": {}, **listed.input_schema})
        return Tool(
            spec, run, idempotent=listed.name in self._options.idempotent, timeout=self._options.timeout
        )

    async def _call(self, tool: str, arguments: dict[str, Any]) -> str:
        """A call that never reached the server is safe to send again, on a new connection."""
        deadline = trio.current_time() + self._options.timeout * _CONNECTING_SHARE
        for _ in range(2):
            session = await self._connected_by(deadline)
            try:
                result = await session.call(tool, arguments)
            except NotDelivered as error:
                cause = str(error)
                continue
            if result.is_error:
                raise ToolError(session.hide(text_of(result)) or f"{tool} failed, and gave no reason.")
            return text_of(result)
        raise ToolError(f"{self._who} was lost ({cause}). The call did not run.")

    async def _connected_by(self, deadline: float) -> Session:
        try:
            with trio.move_on_at(deadline):
                return await self._connected()
        except ToolError as error:
            raise ToolError(f"{error} The call did not run.") from None
        raise ToolError(f"{self._who} did not connect again in time. The call did not run.")

    async def _connected(self) -> Session:
        async with self._starting:
            if self._session is None or self._session.is_over:
                session = Session(self._who, self._options, self._folder, self._stderr)
                await self._nursery.start(session.serve)
                self._session = session
            return self._session


def _obstacle(tool: "types.Tool") -> str | None:
    """Why a model's call of this tool could not work, if so."""
    if tool.execution and tool.execution.task_support == "required":
        return "it runs only as an MCP task"
    interface = (tool.meta or {}).get("ui")
    if isinstance(interface, dict) and "model" not in (interface.get("visibility") or ["model"]):
        return "it is only for the server's own interface"
    return None
