"""One call of a tool, by a model or by code, as steps of the journal."""

import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple, cast

import pydantic_core

from brains.desk.shown import CALLER, Shown, additions, repeat
from brains.durable.attempt import Attempt
from brains.durable.halt import first_of, is_fault
from brains.durable.journal import NewStep, Recorded, StepResult
from brains.durable.people import decision_on
from brains.durable.timer import tool_timer
from brains.durable.waiting import Waiting
from brains.errors import ToolError
from brains.models.base import ToolCall
from brains.telemetry import spans
from brains.tokens import shorten
from brains.tools.base import BuiltIn, Tool
from ltm import Block, Conflict, InvalidInput, NotFound
from ltm.db.database import Transaction
from ltm.execution import pending
from ltm.limits import MAX_TEXT, checked_text
from rom.bridge import speaking

Measure = Callable[[str, bool], Awaitable[int]]
"""How many characters of a result a model is to see, given the text and whether it will be quoted."""

_MISTAKES = (ToolError, NotFound, Conflict, InvalidInput, PermissionError)


class Output(NamedTuple):
    """What came of running a tool. If it `failed`, the text says why."""

    text: str
    failed: bool = False

    def __str__(self) -> str:
        return f"Error: {self.text}" if self.failed else self.text


class CallResult(NamedTuple):
    """The two blocks of a call. A model sees `keep` characters of the result, and those `quoted` or not."""

    call: Block
    result: Block
    keep: int
    quoted: bool
    failed: bool


def check_is_tool(tool: object) -> None:
    if not isinstance(tool, Tool):
        raise TypeError(f"{tool!r} is not a tool. Decorate the function with @brains.tool.")


def spelt(call: ToolCall) -> str:
    return f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}"


class Calls:
    """The call is recorded before the tool starts, and its result after.

    A tool that acts only through the cycle runs again on a replay, as its own steps are replayed too. Any
    other is never run again once it has a result, nor after it was cut off, unless it is idempotent.
    A call that needed approval never runs twice, whatever its tool.
    """

    def __init__(
        self, attempt: Attempt, waiting: Waiting, run: Callable[[Tool, dict[str, Any]], Awaitable[str]]
    ) -> None:
        self._journal = attempt.journal
        self._ram = attempt.ram
        self._cut_off_by = attempt.cut_off_by
        self._waiting = waiting
        self._run = run

    async def from_code(self, tool: Tool, arguments: dict[str, Any], shown: Shown) -> str:
        """The whole result. Raises `ToolError` where a model would be told of an error."""
        check_is_tool(tool)
        try:
            call = ToolCall(tool.spec.name, json.loads(pydantic_core.to_json(arguments)))
        except pydantic_core.PydanticSerializationError as error:
            raise TypeError(f"The arguments of {tool.spec.name} must fit in JSON. {error}") from None
        made = await self.make(tool, call, (call.name, arguments), shown, None)
        if made.failed:
            raise ToolError(made.result.text.removeprefix("Error: "))
        return made.result.text

    async def make(
        self, tool: Tool | str, call: ToolCall, key: Any, shown: Shown, measure: Measure | None
    ) -> CallResult:
        """In place of the tool, give the reason for which there can be no call. Code has no `measure`."""
        if isinstance(tool, Tool) and tool.approve:
            try:
                tool._check(call.arguments)
            except ToolError as mistake:  # No person need be asked about that.
                tool = str(mistake)
        begun = await self._journal.capture("call", key, partial(self._announce, tool, call), "tool_call")
        guarded, output = bool(begun.value), None
        outside = isinstance(tool, Tool) and (tool.outside or guarded)
        repeatable = isinstance(tool, Tool) and not guarded and (tool.idempotent or not outside)
        if guarded:
            output = await self._seek_approval(begun.block, call)
        if isinstance(tool, str):
            output = Output(tool, failed=True)
        elif not (outside or begun.new) and self._journal.replay.has("result", key):
            output = await self._output(tool, call.arguments, shown)  # It only replays its steps.
        elif not outside:
            output = await self.run(tool, call.arguments, shown, call.id)
        elif not (guarded or begun.new or repeatable):
            output = self._interrupted()

        async def finish(_: object) -> StepResult:
            nonlocal output
            ram = self._ram.stored()
            with additions() as added:
                if output is None:
                    output = await self.run(cast(Tool, tool), call.arguments, shown, call.id)
            if output.failed and repeatable and measure is None:
                raise ToolError(output.text)  # As a failed step, it is tried again when its cycle is.
            text = checked_text(self._journal.redact(shorten(str(output), MAX_TEXT - 100)))
            more: dict[str, Any] = {"failed": True} if output.failed else {}
            if added or ram != self._ram.stored():  # A replay will not run it again to bring these about.
                more |= {"ram": self._ram.stored(), "shown": added}
            return StepResult([await measure(text, outside) if measure else len(text), outside, more], text)

        block, (keep, quoted, *rest), new = await self._journal.capture("result", key, finish, "tool_result")
        more = rest[0] if rest else {}
        if "ram" in more and not new:
            self._ram.restore(more["ram"])
            repeat(shown, more["shown"])
        return CallResult(begun.block, block, keep, quoted, "failed" in more)

    async def run(self, tool: Tool, arguments: dict[str, Any], shown: Shown, call_id: str = "") -> Output:
        """Run a tool, with no record. What goes wrong is its result, unless it is a bug of ours."""
        with spans.tool_call(tool.spec, call_id, arguments) as returned:
            output = await self._output(tool, arguments, shown)
            returned(*output)
            return output

    async def _output(self, tool: Tool, arguments: dict[str, Any], shown: Shown) -> Output:
        evicted, reset = len(self._ram.evicted), CALLER.set(shown)
        late = f"{tool.spec.name} gave no result within {tool.timeout:g} s. It may still take effect."
        output = Output(late, failed=True)
        try:
            with tool_timer(tool.timeout), speaking("trio"):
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

    async def _announce(self, tool: Tool | str, call: ToolCall, step: NewStep) -> StepResult:
        """Its value is whether a person was asked, so a replay does not depend on today's config."""
        text, cycle = checked_text(spelt(call)[:MAX_TEXT]), self._journal.outcome.cycle

        def ask(tx: Transaction) -> dict[str, Any]:
            return {"pending": pending.ask(tx, cycle, step.number, text, (call.name, call.arguments))}

        return (
            StepResult(True, text, ask) if isinstance(tool, Tool) and tool.approve else StepResult(None, text)
        )

    async def _seek_approval(self, asked: Block, call: ToolCall) -> Output | None:
        """None if the tool is to run now. The start is recorded first, so that happens only once."""
        verdict, reason = await decision_on(self._waiting, asked, f"approval of {call.name}")
        if verdict != "approved":
            why = f" Their reason: {reason}" if reason else ""
            return Output(f"a person denied this call, so it did not run.{why}", failed=True)
        step = await self._journal.begin("start", asked.step)
        if isinstance(step, Recorded):
            return self._interrupted()
        await self._journal.complete(step, lambda tx: None, call.name)
        return None

    def _interrupted(self) -> Output:
        text = f"this call was interrupted by {self._cut_off_by}. It may or may not have taken effect."
        return Output(text, failed=True)
