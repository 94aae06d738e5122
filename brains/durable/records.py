"""A cycle's committed steps, and which of them count when it runs again.

Beside its `op`, `key` and outcome, a step's data may have:

- `task`: the task that made it, unless that was `think` itself.
- `heard`: the block of the last failed step that the cycle knew of when this one began.
- `timed`: it was made under a time-out of the brain's own. `late`: one ran out since the task's last step.
- `unwinding`: it was made in an `except` or a `finally`. `floating`: that was for a failure which ended the
  attempt, so the next attempt may make the call at another point, or never.
- `given`: a digest of what else decided its result. It tells `brains.whatif` whether that still holds.
- `same_as`: it took over the result of this earlier step.

A step without a key is only for the trace.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from brains.durable import keys
from ltm import Block
from ltm.db.database import Transaction
from ltm.execution import journal, pending

CANCELLED = "Cancelled"


@dataclass(slots=True, eq=False)
class Record:
    """`number` is the step's own, and `block` that of the step which had the effect.

    `task` is None in a journal of format 1, where any task that makes the call may have the record.
    """

    number: int
    block: Block
    op: str
    key: str
    task: str | None
    value: Any
    error: str | None
    timed: bool
    late: bool
    unwinding: bool
    floating: bool

    @property
    def cut_off(self) -> bool:
        return self.error == CANCELLED

    @property
    def optional(self) -> bool:
        """Whether unchanged code may pass it by, as it rests on a time-out, a failure or another task."""
        return self.timed or self.cut_off or self.unwinding or (self.task or "").isalpha()


def load(tx: Transaction, cycle: int) -> tuple[list[Record], int]:
    """The records in the order of their commits, and the highest number of any step.

    A failed step is tried again, unless a later step may have depended on that failure.
    """
    steps = journal.steps(tx, cycle)
    numbered = {step.block.step or 0: step for step in steps}
    keyed = [step for step in steps if "key" in step.data]
    heard = max((step.data.get("heard", 0) for step in keyed if "error" not in step.data), default=0)
    records = []
    for step in keyed:
        if "error" in step.data and step.block.id > heard:
            journal.amend(tx, step, key=None)
        else:
            records.append(of_step(tx, step, numbered[step.data.get("same_as") or step.block.step or 0]))
    for block, data in steps:
        if "pending" in data and "key" not in data:  # It was asked inside a tool that will not run again.
            pending.withdraw(tx, cycle, block.step or 0)
    journal.drop_chunks(tx, cycle)
    return records, max(numbered, default=0)


def retract(tx: Transaction, cycle: int, numbers: Collection[int]) -> None:
    """Take the steps of a failure out of the path: those that failed, and those that cleaned up after it."""
    went_on: set[str] = set()
    for step in reversed(journal.steps(tx, cycle)):
        if "key" not in step.data or step.data.get("floating"):
            continue
        task, failed = step.data.get("task", ""), "error" in step.data
        if step.block.step not in numbers or task in went_on or not (failed or "unwinding" in step.data):
            if "unwinding" not in step.data and not failed:
                went_on.add(task)
        elif failed:
            journal.amend(tx, step, key=None)
        else:
            journal.amend(tx, step, floating=True)


def supersede(tx: Transaction, cycle: int, record: Record) -> None:
    """A new step stands in this record's place."""
    journal.amend(tx, journal.step(tx, cycle, record.number), key=None)


def of_step(tx: Transaction, step: journal.Step, source: journal.Step) -> Record:
    """`source` is the step that had the effect. The key is empty if the step has none."""
    data, key = step.data, step.data.get("key", "")
    is_old = bool(key) and not key.startswith(keys.VERSION)
    return Record(
        number=step.block.step or 0,
        block=source.block,
        op=data["op"],
        key=f"{data['op']}:{key}" if is_old else key,
        task=None if is_old else data.get("task", ""),
        value=source.block if source.block.thread else journal.decode(tx, source.data.get("result")),
        error=data.get("error"),
        timed=data.get("timed", is_old and data.get("error") == CANCELLED),
        late="late" in data,
        unwinding="unwinding" in data,
        floating="floating" in data,
    )
