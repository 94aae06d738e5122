"""One call of a tool, by a model or by code, as steps of the journal."""

import json
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from brains.desk.shown import CALLER, Shown, additions, repeat
from brains.durable.attempt import Attempt
from brains.durable.halt import first_of, is_fault
from brains.durable.journal import StepResult
from brains.durable.timer import Timer
from brains.errors import ToolError
from brains.models.base import ToolCall
from brains.tokens import shorten
from brains.tools.base import BuiltIn, Tool
from ltm import Block, Conflict, InvalidInput, NotFound
from ltm.limits import MAX_TEXT, checked_text

Measure = Callable[[str, bool], Awaitable[int]]
"""How many characters of a result a model is to see, given the text and whether it will be quoted."""

_MISTAKES = (ToolError, NotFound, Conflict, InvalidInput, PermissionError)


class Output(NamedTuple):
    """What came of running a tool. If it `failed`, the text says why."""

    text: str
    failed: bool = False

    def __str__(self) -> str:
        return f"Error: {self.text}" if self.failed else self.text


class Made(NamedTuple):
    """The two blocks of a call. A model sees `keep` characters of the result, and those `quoted` or not."""

    call: Block
    result: Block
    keep: int
    quoted: bool


def spelt(call: ToolCall) -> str:
    return f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}"


class Calls:
    """The call is recorded before the tool starts, and its result after.

    A tool that acts only through the cycle runs again on a replay, as its own steps are replayed too. Any
    other is never run again once it has a result, nor after it was cut off, unless it is idempotent.
    """

    def __init__(self, attempt: Attempt, run: Callable[[Tool, dict[str, Any]], Awaitable[str]]) -> None:
        self._journal = attempt.journal
        self._ram = attempt.ram
        self._cut_off_by = attempt.cut_off_by
        self._run = run

    async def make(self, tool: Tool | str, call: ToolCall, key: Any, shown: Shown, measure: Measure) -> Made:
        """In place of the tool, give the reason for which there can be no call."""
        outside = isinstance(tool, Tool) and tool.outside
        output: Output | None = None

        async def announce(_: object) -> StepResult:
            return StepResult(None, checked_text(spelt(call)[:MAX_TEXT]))

        async def finish(_: object) -> StepResult:
            nonlocal output
            ram = self._ram.stored()
            with additions() as added:
                if output is None and isinstance(tool, Tool):
                    output = await self.run(tool, call.arguments, shown)
            text = checked_text(self._journal.redact(shorten(str(output), MAX_TEXT - 100)))
            value: list[Any] = [await measure(text, outside), outside]
            if added or ram != self._ram.stored():
                value += [self._ram.stored(), added]  # A replay will not run it again.
            return StepResult(value, text)

        begun = await self._journal.capture("call", key, announce, "tool_call")
        if isinstance(tool, str):
            output = Output(tool, failed=True)
        elif not outside:
            output = await self.run(tool, call.arguments, shown)
        elif not (begun.new or tool.idempotent):
            cause = f"this call was interrupted by {self._cut_off_by}."
            output = Output(f"{cause} It may or may not have taken effect.", failed=True)
        block, (keep, quoted, *changes), new = await self._journal.capture(
            "result", key, finish, "tool_result"
        )
        if changes and not new:
            self._ram.restore(changes[0])
            repeat(shown, changes[1])
        return Made(begun.block, block, keep, quoted)

    async def run(self, tool: Tool, arguments: dict[str, Any], shown: Shown) -> Output:
        """Run a tool, with no record. What goes wrong is its result, unless it is a bug of ours."""
        evicted, reset = len(self._ram.evicted), CALLER.set(shown)
        late = f"{tool.spec.name} gave no result within {tool.timeout:g} s. It may still take effect."
        output = Output(late, failed=True)
        try:
            with Timer(tool.timeout).scope:
                output = Output(await self._run(tool, arguments))
        except _MISTAKES as mistake:
            output = Output(str(mistake), failed=True)
        except BaseException as error:
            if isinstance(tool, BuiltIn) or not is_fault(error):
                raise
            output = Output(f"{type(first_of(error)).__name__}: {first_of(error)}", failed=True)
        finally:
            CALLER.reset(reset)
        if left := ", ".join(id.delimited for id in self._ram.evicted[evicted:]):
            return output._replace(text=f"{output.text}\nLeft RAM for lack of room: {left}")
        return output
