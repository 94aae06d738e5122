"""`cycle.ask`: the desk, then the model and its tools in turn, until there is an answer."""

import json
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import trio
from pydantic import BaseModel, RootModel, ValidationError, create_model

from brains.cycle.shown import CALLER, Shown, ShownOnDelivery
from brains.desk.builder import DeskBuilder
from brains.desk.fitting import room_in, size_of
from brains.desk.ram import Entries
from brains.desk.text import quote
from brains.durable.halt import Halt, over_limit
from brains.durable.journal import Journal, StepResult
from brains.loop.requests import Lineage, Requests
from brains.models.base import ModelError, Reply, Request, ToolCall, Turn
from brains.tokens import fitting, shorten
from brains.tools.base import Tool, ToolError
from ltm import Conflict, InvalidInput, NotFound
from ltm.limits import MAX_TEXT, checked_text

RESULT_TOKENS = 4_000
"""The most of one tool's result that a model is shown."""

NOTE_TOKENS = 60
CORRECTIONS = 2
INTERRUPTED = "Error: this call was interrupted by a restart. It may or may not have taken effect."


class ToolLoop:
    """One `ask`. Its turns are only ever added to."""

    def __init__(
        self,
        run: Callable[[Tool, dict[str, Any], Shown], Awaitable[str]],
        journal: Journal,
        requests: Requests,
        tools: Sequence[Tool],
        result: type | None,
    ) -> None:
        self._run = run
        self._journal = journal
        self._requests = requests
        if strays := [tool for tool in tools if not isinstance(tool, Tool)]:
            raise TypeError(f"{strays[0]!r} is not a tool. Decorate the function with @brains.tool.")
        self._tools = {tool.spec.name: tool for tool in tools}
        self._specs = tuple(tool.spec for tool in self._tools.values())
        self._shape = None if result is None else _Shape(result)
        self._schema = self._shape.schema if self._shape else None
        self._turns: list[Turn] = []
        self._repeats: Counter[tuple[str, str]] = Counter()
        self._shown = ShownOnDelivery()

    async def run(self, builder: DeskBuilder, task: str) -> Any:
        desk, step = await builder.build(task, self._specs, self._schema)
        self._turns += desk.turns()
        self._desk_turns, self._desk_tokens = len(self._turns), desk.tokens
        self._lineage = Lineage(step, len(self._turns))
        for memory in (*desk.ram, *desk.recalled):
            kept = desk.cuts.get(str(memory.id), len(memory.text))
            self._shown.add(memory, whole=kept >= len(memory.text))
        mistakes = 0
        while True:
            reply = await self._reply()
            for index, call in enumerate(reply.calls):
                result = await self._use(call, len(reply.calls) - index)
                self._turns.append(Turn("tool", result, call_id=call.id))
            if reply.calls:
                continue
            if self._shape is None:
                return self._text_of(reply)
            try:
                return self._shape.parse(reply.text)
            except ValidationError as error:
                mistakes += 1
                self._correct(error, mistakes)

    async def _reply(self) -> Reply:
        self._shown.deliver("\n".join(turn.text for turn in self._turns[self._lineage.known :]))
        request = Request(tuple(self._turns), self._specs, self._schema)
        key = self._lineage.step
        if not self._journal.has("model", key) and await self._room() < 0:
            reason = "its tool calls filled the model's context. Raise `context`, or split the work"
            self._journal.halt(Halt("dead", reason))
        reply, step = await self._requests.step(key, request, self._lineage)
        self._lineage = Lineage(step, len(self._turns))
        self._turns.append(Turn("assistant", reply.text, reply.calls, native=reply.native))
        return reply

    def _text_of(self, reply: Reply) -> str:
        if reply.truncated:
            self._requests.observer.noticed(
                f"The reply of {self._journal.outcome.brain} in cycle {self._journal.outcome.cycle} "
                "was cut short. Raise its model's `max_tokens`."
            )
        return reply.text

    def _correct(self, error: ValidationError, mistakes: int) -> None:
        faults = "; ".join(
            f"{'.'.join(map(str, e['loc'])) or 'reply'}: {e['msg']}" for e in error.errors()[:10]
        )
        if mistakes > CORRECTIONS:
            raise ModelError(f"The model's reply did not fit the result type, {mistakes} times: {faults}")
        self._turns.append(
            Turn("user", f"That does not fit the schema. Reply with corrected JSON.\n{quote(faults)}")
        )

    async def _use(self, call: ToolCall, calls_left: int) -> str:
        """Make a call, and return what the model is to see of its result."""
        tool = self._tools.get(call.name)
        spelt = f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}"
        key, outside = (self._lineage.step, calls_left, spelt), bool(tool and tool.outside)
        began_before = self._journal.has("call", key)

        async def begin(_: int) -> StepResult:
            return StepResult(None, checked_text(spelt[:MAX_TEXT]))

        async def finish(_: int) -> StepResult:
            if inside is not None:
                text = inside
            elif tool and began_before and not tool.idempotent:
                text = INTERRUPTED
            else:
                text = await self._attempt(tool, call)
            text = checked_text(self._journal.redact(shorten(text, MAX_TEXT - 100)))
            return StepResult([await self._share(text, outside, calls_left), outside], text)

        await self._journal.capture("call", key, begin, "tool_call")
        # A tool that acts through the cycle runs even on a replay, as its steps are there to be replayed.
        inside = None if outside else await self._attempt(tool, call)
        block, (keep, quoted), _ = await self._journal.capture("result", key, finish, "tool_result")
        self._count_repeat(spelt, block.text)
        shown = quote(shorten(block.text, keep)) if quoted else shorten(block.text, keep)
        if keep < len(block.text) and "read_block" in self._tools:
            shown += f"\nFor more: read_block(block={block.id}, offset={keep})"
        return shown

    async def _attempt(self, tool: Tool | None, call: ToolCall) -> str:
        if tool is None:
            return f"Error: there is no tool {call.name!r}. You have: {', '.join(self._tools) or 'none'}."
        if call.error:
            return f"Error: {call.error}"
        return await self._run(tool, call.arguments, self._shown)

    async def _share(self, text: str, quoted: bool, calls_left: int) -> int:
        """How many characters of a result to show. Half of the room is kept for later calls."""
        count = (await self._requests.opened()).count_tokens
        tokens = min(RESULT_TOKENS, await self._room() // (calls_left + 1) - NOTE_TOKENS)
        return fitting(text, max(tokens, NOTE_TOKENS), lambda part: count(quote(part) if quoted else part))

    async def _room(self) -> int:
        try:
            model = await self._requests.opened()
        except Halt as halt:
            self._journal.halt(halt)
        added = size_of(self._turns[self._desk_turns :], model.count_tokens)
        return room_in(model, self._specs, self._schema) - self._desk_tokens - added

    def _count_repeat(self, call: str, result: str) -> None:
        self._repeats[call, result] += 1
        limit = self._journal.budget.repeats
        if limit and self._repeats[call, result] > limit:
            reason = over_limit("dead", "cycle.repeats", limit).reason
            self._journal.halt(Halt("dead", f"its model kept repeating {call.split()[0]}: {reason}"))


async def attempt(tool: Tool, run: Callable[[], Awaitable[str]], ram: Entries, shown: Shown) -> str:
    """Run a tool. Whatever goes wrong in it becomes its result, for the model to read."""
    evicted, reset = len(ram.evicted), CALLER.set(shown)
    result = f"Error: {tool.spec.name} gave no result within {tool.timeout:g} s. It may still take effect."
    try:
        with trio.move_on_after(tool.timeout):
            result = await run()
    except (ToolError, NotFound, Conflict, InvalidInput, PermissionError) as error:
        result = f"Error: {error}"
    except Exception as error:
        result = f"Error: {type(error).__name__}: {error}"
    finally:
        CALLER.reset(reset)
    if left := ram.evicted[evicted:]:
        result += f"\nLeft RAM for lack of room: {', '.join(id.delimited for id in left)}"
    return result


class _Shape:
    """A result type as a JSON Schema. Providers want an object, so any other type is wrapped in one."""

    def __init__(self, result: type) -> None:
        is_model = isinstance(result, type) and issubclass(result, BaseModel)
        self._wrapped = not is_model or issubclass(result, RootModel)
        model: Any = create_model("Answer", answer=(result, ...)) if self._wrapped else result
        self._model = model
        self.schema: dict[str, Any] = self._model.model_json_schema()

    def parse(self, text: str) -> Any:
        value = self._model.model_validate_json(text[max(text.find("{"), 0) : text.rfind("}") + 1 or None])
        return value.answer if self._wrapped else value
