"""What one cycle was shown, and what it did."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from brains import trace as journalled
from brains.desk import layout
from brains.models import base
from brains.models.base import ToolCall, ToolSpec, Usage
from brains.tokens import estimate_tokens
from ltm import Block, MemId
from ltm.db.database import Transaction
from runtime.reports.cycles import Cycle, cycle_of
from runtime.reports.parked import Waits, waits_of


@dataclass(frozen=True)
class DeskPart:
    """Its `tokens` are an estimate, as a store has no tokenizer."""

    name: str
    tokens: int
    text: str


@dataclass(frozen=True)
class Desk:
    """`parts` are in the order of the prompt. `erased` lists the blocks that have lost their text since."""

    tokens: int
    parts: list[DeskPart]
    erased: list[int]


@dataclass(frozen=True)
class RequestTurn:
    """One message of a request. `call_id` names the call that a tool's turn answers."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str
    calls: tuple[ToolCall, ...]
    call_id: str


@dataclass(frozen=True)
class Request:
    """`schema` is the form that the reply had to take, if any."""

    turns: list[RequestTurn]
    tools: tuple[ToolSpec, ...]
    schema: dict[str, Any] | None


@dataclass(frozen=True)
class Reply:
    """A model's answer. It is `truncated` if the model was stopped at its limit of tokens."""

    text: str
    calls: tuple[ToolCall, ...]
    usage: Usage
    thinking: str
    truncated: bool


@dataclass(frozen=True)
class ModelCall:
    """`request` belongs to no provider, and `body` is what a server got. A failed call has no `reply`."""

    model: str
    request: Request
    body: dict[str, Any] | None
    reply: Reply | None
    cost: float
    seconds: float


@dataclass(frozen=True)
class TracedStep:
    """`op` names what was done, and is null for a note. `memories` are those that it read or wrote."""

    block: Block
    op: str | None
    error: str | None
    memories: list[MemId]
    desk: Desk | None
    call: ModelCall | None


@dataclass(frozen=True)
class TracedJob:
    """Work on some `turns` outside any cycle, such as the compactor's. It `wrote` or mentioned versions.

    `notes` say what it left out, and why. They and the `calls` are gone once they are pruned or erased.
    """

    id: int
    brain: str
    kind: str
    started_at: datetime
    finished_at: datetime | None
    turns: list[int]
    calls: list[ModelCall]
    notes: list[str]
    wrote: list[MemId]


@dataclass(frozen=True)
class Trace:
    """`rom` and `ram` are what the cycle began with, and `partial` is a reply that has not ended.

    `whole` is false once the journal is pruned or erased. `waits` is null once the cycle has ended.
    `jobs` are those that worked on its message, or on what it said.
    """

    cycle: Cycle
    whole: bool
    rom: dict[str, str]
    ram: list[MemId]
    steps: list[TracedStep]
    partial: str
    waits: Waits | None
    jobs: list[TracedJob]


def trace(tx: Transaction, cycle: int) -> Trace:
    found = journalled.trace(tx, cycle)
    start = found.start
    rom, ram = (dict(start.rom), [entry["memory"].id for entry in start.ram]) if start else ({}, [])
    steps = [_step(step) for step in found.steps]
    waits = None if found.cycle.finished_at else waits_of(tx, cycle)
    jobs = jobs_on(tx, [found.message.id, *(step.block.id for step in steps if step.block.thread)])
    return Trace(cycle_of(tx, found.cycle), start is not None, rom, ram, steps, found.partial, waits, jobs)


def jobs_on(tx: Transaction, turns: list[int]) -> list[TracedJob]:
    return [
        TracedJob(*each.job, each.turns, [_call(call) for call in each.calls], each.notes, each.wrote)
        for each in journalled.trace_jobs(tx, turns)
    ]


def _step(step: journalled.TraceStep) -> TracedStep:
    desk, call = _desk(step.desk) if step.desk else None, _call(step.call) if step.call else None
    return TracedStep(step.block, step.op, step.error, [memory.id for memory in step.memories], desk, call)


def _desk(desk: layout.DeskContents) -> Desk:
    sections = desk.sections()
    first = [(name, sections.pop(name)) for name in ("instructions", "rom") if name in sections]
    window = "\n".join(f"[{turn.role}] {turn.text}" for turn in desk.window_turns())
    parts = [*first, ("summary", desk.summary()), ("window", window), *sections.items()]
    turns = (*desk.window, *desk.recalled_turns, desk.message)
    return Desk(
        desk.tokens,
        [DeskPart(name, estimate_tokens(text), text) for name, text in parts if text],
        erased=[turn.id for turn in turns if not turn.text],
    )


def _call(call: journalled.ModelCall) -> ModelCall:
    """A provider's `native` data is left out. The `body` shows what was sent back of it."""
    request, reply = _request(call.request), _reply(call.reply) if call.reply else None
    return ModelCall(call.model["name"], request, call.body(), reply, call.cost, call.seconds)


def _request(request: base.Request) -> Request:
    turns = [RequestTurn(turn.role, turn.text, turn.calls, turn.call_id) for turn in request.turns]
    return Request(turns, request.tools, request.schema)


def _reply(reply: base.Reply) -> Reply:
    return Reply(reply.text, reply.calls, reply.usage, reply.thinking, reply.truncated)
