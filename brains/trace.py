"""Rebuilding what a past cycle showed its model, from its journal."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from brains.desk.layout import DeskContents
from brains.desk.record import from_record
from brains.durable.snapshot import Start, kept_start
from brains.loop.requests import reply_of, turn_of
from brains.models.base import Reply, Request, ToolSpec, Turn
from brains.models.schemas import INLINING
from ltm import Block, MemId, Memory
from ltm.db.database import Transaction
from ltm.execution import cycles, jobs, journal
from ltm.execution.cycles import CycleRecord
from ltm.execution.jobs import JobRecord
from ltm.timeline import blocks
from ltm.timeline.summaries import Summary

Seen = str | Memory | Block | Summary
"""Something that a cycle had in front of it. A text is a ROM value."""


@dataclass(frozen=True)
class ModelCall:
    """`reply` is None if the request failed, or was cut off."""

    model: dict[str, Any]
    request: Request
    reply: Reply | None = None
    cost: float = 0.0
    seconds: float = 0.0

    def body(self) -> dict[str, Any] | None:
        """The JSON that the server received. A store is never a reason to import code other than ours."""
        module, _, name = self.model["class"].partition(":")
        if module not in ("brains.models.openai", "brains.models.anthropic"):
            return None
        kind = getattr(import_module(module), name)
        model = kind(kind.Options(**self.model["options"]))
        body: dict[str, Any] = model.body(self.request, self.model.get("avoided", [INLINING]))
        return body


@dataclass(frozen=True)
class TraceStep:
    """`op` is None for a note, and for a step that was erased."""

    block: Block
    op: str | None
    error: str | None = None
    memories: list[Memory] = field(default_factory=list)
    desk: DeskContents | None = None
    call: ModelCall | None = None


@dataclass(frozen=True)
class RecordedTrace:
    """`start` is None once the journal is pruned or erased. `partial` is a reply that is still arriving."""

    cycle: CycleRecord
    message: Block
    start: Start | None
    steps: list[TraceStep]
    partial: str


@dataclass(frozen=True)
class JobTrace:
    """`calls` and `notes` are empty once they are pruned or erased."""

    job: JobRecord
    turns: list[int]
    calls: list[ModelCall]
    notes: list[str]
    wrote: list[MemId]


def trace(tx: Transaction, id: int) -> RecordedTrace:
    cycle = cycles.get(tx, id)
    message = blocks.get(tx, cycle.message)
    start = kept_start(tx, cycle.snapshot) if cycle.snapshot else None
    prompts: dict[int | None, tuple[Turn, ...]] = {None: ()}
    steps = []
    for block, data in journal.steps(tx, id):
        value, desk, call = journal.decode(tx, data.get("result")), None, None
        if start and "instructions" in data:
            desk = from_record(tx, value, start.rom, message)
            prompts[block.step] = desk.turns()
        elif "request" in data:
            call = _call(tx, data["request"], prompts, block, value)
            prompts[block.step] = call.request.turns
        touched: list[Memory | Block] = []
        journal.encode(value, touched)
        found = [item for item in touched if isinstance(item, Memory)]
        steps.append(TraceStep(block, data.get("op"), data.get("error"), found, desk, call))
    return RecordedTrace(cycle, message, start, steps, "".join(journal.chunks(tx, id)))


def trace_jobs(tx: Transaction, turns: list[int]) -> list[JobTrace]:
    """The jobs that worked on any of these turns."""
    found = []
    for job in jobs.on_turns(tx, turns):
        steps = jobs.steps(tx, job.id)
        calls = [_job_call(step) for step in steps if "request" in step]
        notes = [step["note"] for step in steps if "note" in step]
        notes += [f"A request failed: {step['error']}" for step in steps if "error" in step]
        found.append(JobTrace(job, jobs.turns_of(tx, job.id), calls, notes, jobs.written_by(tx, job.id)))
    return found


def shown_to(tx: Transaction, cycle: int) -> list[Seen]:
    """The ROM, memories, turns and summaries that a cycle had in front of it."""
    found = trace(tx, cycle)
    shown: list[Seen] = [
        found.message,
        *(m for step in found.steps for m in step.memories),
    ]
    if found.start:
        shown += [*found.start.rom.values(), *(entry["memory"] for entry in found.start.ram)]
    for step in found.steps:
        if step.desk:
            shown += [*step.desk.window, *step.desk.recalled_turns, *step.desk.summaries]
    return list(dict.fromkeys(shown))


def _call(
    tx: Transaction,
    record: dict[str, Any],
    prompts: dict[int | None, tuple[Turn, ...]],
    block: Block,
    value: Any,
) -> ModelCall:
    model, tools, schema = (journal.get_part(tx, record[name]) for name in ("model", "tools", "schema"))
    turns = (*prompts[record["after"]], *map(turn_of, record["turns"]))
    request = Request(turns, tuple(ToolSpec(**tool) for tool in tools), schema)
    if value is None:
        return ModelCall(model, request)
    return ModelCall(model, request, reply_of(block.text, value), value["cost"], value["seconds"])


def _job_call(step: dict[str, Any]) -> ModelCall:
    asked, reply = step["request"], step.get("reply")
    tools = tuple(ToolSpec(**tool) for tool in asked["tools"])
    request = Request(tuple(map(turn_of, asked["turns"])), tools, asked["schema"])
    if reply is None:
        return ModelCall(step["model"], request)
    return ModelCall(step["model"], request, reply_of(reply["text"], reply), step["cost"], step["seconds"])
