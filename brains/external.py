"""One tool call as a cycle, for a caller outside the swarm."""

from typing import Any

from brains.desk.shown import Shown
from brains.durable.attempt import Attempt
from brains.durable.journal import StepResult
from brains.durable.supervisor import Supervisor, Take
from brains.factory import Factory
from brains.role import Role
from brains.tools.base import Tool
from ltm.limits import MAX_TEXT, checked_text


async def call_as_cycle(
    factory: Factory, role: Role, take: Take, tool: Tool, arguments: dict[str, Any], shown: Shown
) -> str:
    """The result as a model would get it. `shown` is what the caller has been shown so far."""
    result = ""

    async def record(_: object) -> StepResult:
        text = checked_text(result[:MAX_TEXT])
        return StepResult([len(text), False], text)

    async def think(attempt: Attempt) -> None:
        nonlocal result
        result = str(await factory.cycle(role, attempt)._calls.run(tool, arguments, shown))
        await attempt.journal.capture("result", (), record, "tool_result")

    supervisor = Supervisor(factory.worker, role, role.address, factory.rom, think)
    supervisor.saves_ram = False  # The address is borrowed, and a brain of the swarm may have it too.
    outcome = await supervisor.run_cycle(take)
    assert outcome is not None
    return result or f"Error: {outcome.reason}"
