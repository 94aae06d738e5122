"""What one cycle was shown, and what it did."""

from typing import Any

from brains import trace as tracing
from brains.desk.layout import Desk
from brains.tokens import estimate_tokens
from brains.trace import ModelCall, Step
from ltm.backend import Transaction, cycles
from runtime.documents import document
from runtime.reports.status import cycle_document


def trace(tx: Transaction, cycle: int) -> dict[str, Any]:
    """The `cycle`, the `rom` and `ram` that it began with, its `steps`, and any `partial` reply.

    `whole` is false once the journal is pruned or erased. A step is a block with `op`, `error`, the ids of
    its `memories`, the `seconds` from the cycle's start, and either a `desk`, a model `call` or neither.
    """
    found = tracing.trace(tx, cycle)
    return {
        "cycle": cycle_document(tx, found.cycle),
        "whole": found.start is not None,
        "rom": dict(found.start.rom) if found.start else {},
        "ram": [str(entry["memory"].id) for entry in found.start.ram] if found.start else [],
        "steps": [_step(step, found.cycle) for step in found.steps],
        "partial": found.partial,
    }


def _step(step: Step, cycle: cycles.CycleRecord) -> dict[str, Any]:
    block: dict[str, Any] = document(step.block)
    return block | {
        "op": step.op,
        "error": step.error,
        "memories": [str(memory.id) for memory in step.memories],
        "seconds": max(0.0, (step.block.committed_at - cycle.started_at).total_seconds()),
        "desk": step.desk and _desk(step.desk),
        "call": step.call and _call(step.call),
    }


def _desk(desk: Desk) -> dict[str, Any]:
    """Its `parts`, in the order of the prompt. Their `tokens` are estimates, as a store has no tokenizer.

    `erased` lists the turns that have lost their text since, and so differ from what the model saw.
    """
    sections = desk.sections()
    first = [(name, sections.pop(name)) for name in ("instructions", "rom") if name in sections]
    window = "\n".join(f"[{turn.role}] {turn.text}" for turn in map(desk.turn_of, desk.window))
    parts = [*first, ("window", window), *sections.items()]
    return {
        "tokens": desk.tokens,
        "parts": [
            {"name": name, "tokens": estimate_tokens(text), "text": text} for name, text in parts if text
        ],
        "erased": [turn.id for turn in (*desk.window, *desk.recalled_turns, desk.message) if not turn.text],
    }


def _call(call: ModelCall) -> dict[str, Any]:
    """`request` belongs to no provider. `body` is what a hosted model's server received."""
    return {
        "model": call.model["name"],
        "request": document(call.request),
        "body": call.body(),
        "reply": document(call.reply),
        "cost": call.cost,
        "seconds": call.seconds,
    }
