"""`cycle.ask`: the desk, then the model and its tools in turn, until there is an answer."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import groupby
from typing import Any

import trio
from pydantic import ValidationError

from brains.desk.builder import DeskBuilder
from brains.desk.fitting import room_in
from brains.desk.shown import ShownOnDelivery
from brains.desk.text import quote
from brains.durable.halt import Halt, first_of, over_limit
from brains.durable.journal import Journal, StepResult
from brains.loop import rereading
from brains.loop.calls import Calls, check_is_tool, spelt
from brains.loop.compaction import CompactionPlan, Transcript
from brains.loop.requests import RecordedPrefix, Requests
from brains.loop.rounds import Result, Round
from brains.loop.shape import Shape
from brains.models.base import ModelError, Reply, Request, ToolCall, ToolSpec
from brains.tokens import Count, fitting
from brains.tools.base import InOrder, Tool
from ltm import Memory

RESULT_TOKENS = 4_000
"""The most of one tool's result that a model is shown."""

CORRECTIONS = 2


class ToolLoop:
    """One `ask`. Each of its steps is known by the number of the step that came before it."""

    def __init__(
        self, calls: Calls, journal: Journal, requests: Requests, tools: Sequence[Tool], result: type | None
    ) -> None:
        for tool in tools:
            check_is_tool(tool)
        self._calls = calls
        self._journal = journal
        self._requests = requests
        self._tools = {tool.spec.name: tool for tool in tools}
        self._shape = None if result is None else Shape(result)
        self._schema = self._shape.schema if self._shape else None
        self._transcript = Transcript()
        self._blocks: set[int] = set()
        self._repeats: Counter[tuple[str, int]] = Counter()
        self._shown = ShownOnDelivery()

    async def run(self, builder: DeskBuilder, task: str) -> Any:
        desk, step = await builder.build(task, self._specs, self._schema)
        self._desk, self._desk_tokens = desk.turns(), desk.tokens
        self._lineage = self._at_the_desk = RecordedPrefix(step, len(self._desk))
        for memory in (*desk.ram, *desk.recalled):
            self._shown.add(memory, whole=desk.is_whole(memory))
        self._whole_on_desk = {memory.id for memory in self._shown if self._shown.is_whole(memory)}
        mistakes = 0
        while True:
            reply = await self._reply()
            if reply.calls:
                results = await self._use_all(reply.calls)
                self._transcript.rounds.append(Round(reply, results, "read_block" in self._tools))
            elif self._shape is None:
                return self._text_of(reply)
            else:
                try:
                    return self._shape.parse(reply.text)
                except ValidationError as error:
                    mistakes += 1
                    self._transcript.rounds.append(Round(reply, note=_correction(error, mistakes)))

    @property
    def _specs(self) -> tuple[ToolSpec, ...]:
        return tuple(map(_spec_of, self._tools.values()))

    async def _reply(self) -> Reply:
        key, known = self._lineage.step, self._lineage
        if await self._compact(key):
            known = self._at_the_desk
        for latest in self._transcript.rounds[-1:]:
            self._shown.deliver("\n".join(turn.text for turn in latest.turns()[1:]))
        turns = (*self._desk, *self._transcript.turns())
        reply, step = await self._requests.step(key, Request(turns, self._specs, self._schema), known)
        self._lineage = RecordedPrefix(step, len(turns))
        return reply

    async def _compact(self, key: int) -> bool:
        """Make room for the next request, if need be. Returns whether its earlier turns have changed."""
        replay, transcript = self._journal.replay, self._transcript
        was_compacted, was_asked = replay.has("compact", key), replay.has("model", key)
        if not transcript.rounds or (was_asked and not was_compacted):
            return False
        room, count = await self._room()
        needed = CompactionPlan() if was_compacted else transcript.plan(room, count)
        if needed is None:
            return False

        async def decide(_: object) -> StepResult:
            return StepResult(asdict(needed), str(needed))

        plan, summary = CompactionPlan(**(await self._journal.capture("compact", key, decide)).value), ""
        if plan.sum_up:
            request = transcript.summary_request(self._desk, room, count)
            written, _ = await self._requests.step((key, "summary"), request, None)
            summary = transcript.fit_summary(written.text, room, count)
        transcript.apply(plan, summary)
        if plan.put_away:
            self._tools.setdefault("read_block", rereading.rereading(self._journal, self._blocks))
            self._narrow_shown()
        if not was_asked and transcript.size(count) > room:
            reason = "one reply and its calls fill the model's context. Raise `context`, or split the work"
            self._journal.halt(Halt("dead", reason))
        return plan.put_away

    def _narrow_shown(self) -> None:
        turns = self._transcript.turns()
        results = "\n".join(turn.text for turn in turns if turn.role == "tool")
        arguments = json.dumps([call.arguments for turn in turns for call in turn.calls])

        def in_view(memory: Memory) -> bool:
            on_desk = memory.id in self._whole_on_desk
            return on_desk or quote(memory.text) in results or json.dumps(memory.text) in arguments

        self._shown.narrow(in_view)

    async def _use_all(self, calls: Sequence[ToolCall]) -> list[Result]:
        """Neighbouring calls that can do each other no harm run side by side."""
        results: dict[int, Result] = {}
        await self._room()  # If the model cannot be opened, that must not come between a tool and its record.

        async def use(index: int) -> None:
            results[index] = await self._use(calls[index], len(calls) - index)

        for overlap, group in groupby(range(len(calls)), lambda index: self._may_overlap(calls[index])):
            indexes = list(group)
            if not overlap or len(indexes) == 1:
                for index in indexes:
                    await use(index)
                continue
            try:
                async with trio.open_nursery() as nursery:
                    for index in indexes:
                        nursery.start_soon(use, index)
            except ExceptionGroup as errors:
                raise first_of(errors) from errors
        return [results[index] for index in range(len(calls))]

    def _may_overlap(self, call: ToolCall) -> bool:
        tool = self._tools.get(call.name)
        return tool is None or (tool.idempotent and not isinstance(tool, InOrder))

    async def _use(self, call: ToolCall, calls_left: int) -> Result:
        unknown = f"there is no tool {call.name!r}. You have: {', '.join(self._tools) or 'none'}."
        tool = (call.error or self._tools[call.name]) if call.name in self._tools else unknown
        key = (self._lineage.step, calls_left, spelt(call))
        made = await self._calls.make(tool, call, key, self._shown, self._measure)
        self._blocks |= {made.call.id, made.result.id}
        self._count_repeat(spelt(call), made.result.text)
        return Result.of(made)

    async def _measure(self, text: str, quoted: bool) -> int:
        _, count = await self._room()
        return fitting(text, RESULT_TOKENS, lambda part: count(quote(part) if quoted else part))

    async def _room(self) -> tuple[int, Count]:
        """The tokens that are left beside the desk, and how the model counts them."""
        try:
            model = await self._requests.opened()
        except Halt as halt:
            self._journal.halt(halt)
        specs = self._specs + (rereading.SPEC,) * ("read_block" not in self._tools)
        return room_in(model, specs, self._schema) - self._desk_tokens, model.count_tokens

    def _count_repeat(self, call: str, result: str) -> None:
        self._repeats[seen := (call, hash(result))] += 1
        limit = self._journal.budget.repeats
        if limit and self._repeats[seen] > limit:
            reason = over_limit("dead", "cycle.repeats", limit).reason
            self._journal.halt(Halt("dead", f"its model kept repeating {call.split()[0]}: {reason}"))

    def _text_of(self, reply: Reply) -> str:
        if reply.truncated:
            outcome = self._journal.outcome
            self._requests.observer.noticed(
                f"The reply of {outcome.brain} in cycle {outcome.cycle} was cut short. "
                "Raise its model's `max_tokens`."
            )
        return reply.text


def _spec_of(tool: Tool) -> ToolSpec:
    note = " A person approves or denies each call before it runs, and you get the result afterwards."
    return replace(tool.spec, description=tool.spec.description + note) if tool.approve else tool.spec


def _correction(error: ValidationError, mistakes: int) -> str:
    faults = "; ".join(f"{'.'.join(map(str, e['loc'])) or 'reply'}: {e['msg']}" for e in error.errors()[:10])
    if mistakes > CORRECTIONS:
        raise ModelError(f"The model's reply did not fit the result type, {mistakes} times: {faults}")
    return f"That does not fit the schema. Reply with corrected JSON.\n{quote(faults)}"
