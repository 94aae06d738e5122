"""The brains' own tools, served to an MCP client. Each call is one cycle, so it has an author and a trace."""

import json
import re
import uuid
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import trio
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from brains.desk.shown import Shown
from brains.durable.worker import Worker
from brains.durable.writer import Writer
from brains.external import call_as_cycle
from brains.factory import Factory
from brains.llm import LLMBrain
from brains.role import Role
from brains.settings import BrainLimits
from brains.telemetry import spans
from brains.tools.base import Tool
from ltm import LTM, InvalidInput, MemId, StoreError
from ltm.db.database import Transaction
from ltm.execution import cycles, inbox
from ltm.execution.cycles import Taken
from ltm.ids import EOT
from ltm.limits import MAX_TEXT, checked_text
from ltm.namespaces import confined_to, optional_namespace
from ltm.store import database_of
from ltm.timeline import blocks
from rom import ROM
from runtime.roster import directory_of
from runtime.server.mcp_tools import READING, TOOLS

CALLER = "mcp"
"""The speaker of the block that starts each call's cycle."""

DELIMITER = "␄"
"""What a client sees in place of EOT, a control character that many clients drop or refuse."""

_DELIMITED = re.compile(rf"{DELIMITER}([^{DELIMITER}\s]+){DELIMITER}")
_REPLACING = ("revise", "forget")
_VERSION = version("brains-runtime")


class ServedSession:
    """One client, acting as one address. It is not a worker of the swarm, and takes no share of its work.

    Its calls run one at a time, unless it shares `turns` with other sessions.
    """

    def __init__(
        self,
        store: LTM,
        address: str,
        namespace: str | None = None,
        tools: Mapping[str, Tool] = TOOLS,
        turns: trio.CapacityLimiter | None = None,
    ) -> None:
        self.address = address
        self.tools = tools
        agent, name = address.split(":")
        self._role = Role(agent, name, LLMBrain, limits=BrainLimits(retries=0))
        self._store = store
        self._reach = confined_to(optional_namespace(namespace))
        self._writer = Writer(database_of(store))
        self._worker = Worker(uuid.uuid4().hex[:12], "", self._writer)
        self._seen = Shown()
        self._turns = turns or trio.CapacityLimiter(1)

    async def call(self, name: str, arguments: dict[str, Any]) -> str:
        """The result as a brain would get it. That of a failure starts with "Error: "."""
        if name not in self.tools:
            why = "This token may only read, so there" if name in TOOLS else "There"
            known = ", ".join(self.tools)
            raise MCPError(types.INVALID_PARAMS, f"{why} is no tool {name[:80]!r}. You have: {known}.")
        if isinstance(text := arguments.get("text"), str):
            arguments = arguments | {"text": _with_links(text)}
        try:
            async with self._turns:
                result = await self._run(self.tools[name], arguments)
        except (StoreError, InvalidInput) as error:
            result = f"Error: {error}"
        return result.replace(EOT, DELIMITER)

    async def _run(self, tool: Tool, arguments: dict[str, Any]) -> str:
        spelt, link = tool.spec.name, spans.onward()
        if self.tools is not READING:  # One who may only read puts no text of theirs into the timeline.
            spelt += f" {json.dumps(arguments, ensure_ascii=False)}"

        def take(tx: Transaction, worker: str, brain: str, inboxes: Sequence[str]) -> Taken:
            taken = tx.within(self._reach, lambda tx: _begin(tx, worker, brain, spelt))
            link(tx, taken.message)
            return taken

        directory = await self._writer.read(directory_of)
        factory = Factory(self._worker, self._store, directory, ROM(), {}, {})
        return await call_as_cycle(factory, self._role, take, tool, arguments, self._seen)


def _with_links(text: str) -> str:
    """The text with its delimited ids as the store has them, so that a revision keeps a memory's links."""
    links = {str(id) for id in MemId.find_all(text.replace(DELIMITER, EOT))}
    return _DELIMITED.sub(lambda found: f"{EOT}{found[1]}{EOT}" if found[1] in links else found[0], text)


def _begin(tx: Transaction, worker: str, brain: str, spelt: str) -> Taken:
    """The cycle is never `open`: so it neither waits for a brain of this address, nor can one resume it."""
    message = blocks.append(tx, inbox.thread_between(CALLER, brain), CALLER, spelt, "system", recipient=brain)
    return cycles.begin(tx, worker, brain, message.id, inbox.OUTSIDE, state="done")


def server_of(session: ServedSession) -> Server[Any]:
    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(tool) for tool in session.tools.values()])

    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        text = checked_text((await session.call(params.name, params.arguments or {}))[:MAX_TEXT])
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=text)], is_error=text.startswith("Error: ")
        )

    return Server(
        "brains",
        version=_VERSION,
        instructions=(
            f"A long-term memory that you share with other agents. You are {session.address}. "
            "A memory's id is Agent:Brain:Name, and may end with a version number. "
            f"In a text, an id between two {DELIMITER} is a link. "
            "Search before you remember, and read before you revise."
        ),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def serve_stdio(store: LTM, address: str, namespace: str | None = None) -> None:
    """Until stdin ends. Meanwhile, whatever else is printed goes to stderr."""
    server = server_of(ServedSession(store, address, namespace))
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


def _described(tool: Tool) -> types.Tool:
    return types.Tool(
        name=tool.spec.name,
        description=tool.spec.description,
        input_schema=tool.spec.parameters,
        annotations=types.ToolAnnotations(
            read_only_hint=tool.spec.name in READING,
            destructive_hint=tool.spec.name in _REPLACING,
            open_world_hint=tool.spec.name == "send",  # The brain that it wakes may have any tools.
        ),
    )
