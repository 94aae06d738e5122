"""All that the store has of one cycle, read for a replay."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from brains import trace
from brains.durable import records
from brains.durable.records import CANCELLED, Record
from brains.durable.snapshot import Start
from brains.trace import ModelCall
from brains.whatif.actions import Deed, call_of, gist_of_call
from ltm import Block, Memory
from ltm.db.database import Transaction
from ltm.execution import journal
from ltm.execution.cycles import CycleRecord
from ltm.timeline.summaries import Summary

ASKING = {"result": ("call",), "decision": ("call", "ask_person"), "await": ("request",)}
"""Each step that is an answer from outside, and the steps that it may be the answer to."""


class Answer(NamedTuple):
    """What came from a model, a tool, a person or a brain. `inner` is what a tool did through the cycle."""

    record: Record
    inner: list[Deed]
    call: ModelCall | None = None


@dataclass
class Recording:
    """`records` are the steps that a call can be matched with, and `last` is the highest number of any step.

    `answers` are by the step that gave each, and the `gist_of` what was asked. `deeds` are in their order.
    """

    cycle: CycleRecord
    message: Block
    start: Start
    last: int = 0
    records: list[Record] = field(default_factory=list)
    given: dict[Record, str] = field(default_factory=dict)
    answers: dict[tuple[str, str], list[Answer]] = field(default_factory=lambda: defaultdict(list))
    replies: list[Answer] = field(default_factory=list)
    deeds: list[tuple[Record, list[Deed]]] = field(default_factory=list)
    seen: list[Memory | Block | Summary] = field(default_factory=list)


def read(tx: Transaction, cycle: CycleRecord) -> Recording:
    """The cycle must have its journal."""
    traced, steps = trace.trace(tx, cycle.id), journal.steps(tx, cycle.id)
    assert traced.start is not None
    numbered = {step.block.step or 0: step for step in steps}
    calls = {step.block.id: step.call for step in traced.steps}
    taken_over = {step.data.get("same_as") for step in steps}
    found = Recording(cycle, traced.message, traced.start, max(numbered, default=0))
    found.seen += [traced.message, *items_in(traced.start.ram)]
    found.seen += [summary for step in traced.steps if step.desk for summary in step.desk.summaries]
    asked: dict[str, list[Deed]] = defaultdict(list)
    inner: list[Deed] = []
    for step in steps:
        data = step.data
        if "op" not in data or (data.get("error") == CANCELLED and "key" not in data):
            continue
        record = records.of_step(tx, step, numbered[data.get("same_as") or step.block.step or 0])
        deed, own = Deed(record.op, record.block, record.value), list[Deed]()
        found.seen += items_in(record.value)
        if "key" in data:
            found.records.append(record)
            found.given |= {record: data["given"]} if "given" in data else {}
        if (call := calls[record.block.id]) and not record.cut_off:
            found.replies.append(Answer(record, [], call))
        if "key" not in data and not record.error:
            inner += [deed] * (step.block.step not in taken_over)
            continue
        if record.op == "result" and not record.error and record.value[1]:
            own, inner = inner, []
        _pair(found, asked[data.get("task", "")], Answer(record, own), is_final="key" in data)
        if not record.error:
            found.deeds.append((record, [deed, *own]))
    return found


def gist_of(question: Block) -> str:
    """What tells apart the calls of tools, the questions to a person and the requests to brains."""
    if question.kind == "tool_call":
        return gist_of_call(call_of(question.text))
    return f"{question.recipient or ''}\n{question.text}"


def items_in(value: Any) -> list[Memory | Block]:
    """The versions and blocks in a step's result."""
    items: list[Memory | Block] = []
    journal.encode(value, items)
    return items


def _pair(found: Recording, asked: list[Deed], answer: Answer, is_final: bool) -> None:
    """`asked` is what the step's task waits on, innermost last. A failure that was retried is not final."""
    record = answer.record
    if record.op in ("call", "ask_person", "request") and not record.error:
        asked.append(Deed(record.op, record.block, None))
    fitting = [place for place, deed in enumerate(asked) if deed.op in ASKING.get(record.op, ())]
    if not fitting:
        return
    question = asked[fitting[-1]]
    if not record.cut_off:
        answers = found.answers[record.op, gist_of(question.block)]
        answers[:] = [*(earlier for earlier in answers if earlier.record.key), answer]
    if is_final and (record.op, question.op) != ("decision", "call"):
        del asked[fitting[-1] :]
