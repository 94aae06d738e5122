"""`cycle.ask`: the desk, then the model and its tools in turn, until there is an answer."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from pydantic import BaseModel, RootModel, ValidationError, create_model

from brains.desk.builder import DeskBuilder
from brains.desk.fitting import room_in, size_of
from brains.desk.shown import ShownOnDelivery
from brains.desk.text import quote
from brains.durable.halt import Halt, over_limit
from brains.durable.journal import Journal
from brains.loop.calls import Calls, spelt
from brains.loop.requests import Lineage, Requests
from brains.models.base import ModelError, Reply, Request, ToolCall, Turn
from brains.tokens import fitting, shorten
from brains.tools.base import Tool

RESULT_TOKENS = 4_000
"""The most of one tool's result that a model is shown."""

NOTE_TOKENS = 60
CORRECTIONS = 2


class ToolLoop:
    """One `ask`. Its turns are only ever added to."""

    def __init__(
        self,
        calls: Calls,
        journal: Journal,
        requests: Requests,
        tools: Sequence[Tool],
        result: type | None,
    ) -> None:
        self._calls = calls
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
            self._shown.add(memory, whole=desk.is_whole(memory))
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
        if not self._journal.replay.has("model", key) and await self._room() < 0:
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
        unknown = f"there is no tool {call.name!r}. You have: {', '.join(self._tools) or 'none'}."
        tool = (call.error or self._tools[call.name]) if call.name in self._tools else unknown
        key, measure = (
            (self._lineage.step, calls_left, spelt(call)),
            partial(self._share, calls_left=calls_left),
        )
        _, block, keep, quoted = await self._calls.make(tool, call, key, self._shown, measure)
        self._count_repeat(spelt(call), block.text)
        shown = quote(shorten(block.text, keep)) if quoted else shorten(block.text, keep)
        if keep < len(block.text) and "read_block" in self._tools:
            shown += f"\nFor more: read_block(block={block.id}, offset={keep})"
        return shown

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
