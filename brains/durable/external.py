"""One tool call as a cycle, for a caller outside the swarm."""

from typing import Any

from brains.brain import Brain
from brains.cycle.cycle import Cycle
from brains.cycle.shown import Shown
from brains.durable.journal import Journal, StepResult
from brains.durable.supervisor import Supervisor
from brains.host import Host
from brains.loop.tool_loop import attempt
from brains.role import Role
from brains.tools.base import Tool
from ltm.limits import MAX_TEXT, checked_text


class Call(Brain):
    """`shown` is what the caller has been shown so far, and `result` is what it is to get."""

    journal: Journal

    def __init__(self, tool: Tool, arguments: dict[str, Any], shown: Shown) -> None:
        self.result = ""
        self._tool = tool
        self._arguments = arguments
        self._shown = shown

    async def think(self, cycle: Cycle) -> None:
        self.result = await attempt(cycle, self._tool, self._arguments, self._shown)
        await self.journal.capture("result", (), self._made, "tool_result")

    async def _made(self, step: int) -> StepResult:
        text = checked_text(self.result[:MAX_TEXT])
        return StepResult([len(text), False], text)


class Guest(Supervisor):
    """It borrows an address. A brain of the swarm may have that too, and the RAM is that brain's."""

    saves_ram = False

    def __init__(self, host: Host, role: Role, call: Call) -> None:
        super().__init__(host, role, role.address, call)
        self._call = call

    async def _think(self, cycle: Cycle, journal: Journal) -> BaseException | None:
        self._call.journal = journal
        return await super()._think(cycle, journal)
