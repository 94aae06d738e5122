"""The steps that a cycle has committed, handed back to it when it runs again.

A call finds its record by its name and arguments, and gets it in the order of the commits. So tasks that
run side by side see all that they saw before in the same order, however they are scheduled this time.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import trio
from trio.lowlevel import Task

from ltm import Block
from ltm.db.database import Transaction
from ltm.execution import journal

CANCELLED = "Cancelled"

POLL = 0.05
PATIENCE = 5.0
"""Seconds for which every task of a cycle may wait on the others, before it counts as off its path."""


class Call(NamedTuple):
    op: str
    key: str

    @classmethod
    def of(cls, op: str, arguments: Any) -> "Call":
        return cls(op, journal.digest(repr(arguments)))


class Recorded(NamedTuple):
    block: Block
    value: Any
    error: str | None = None


class Diverged(Exception):
    """The cycle does not do what its journal says that it did."""


class Replay:
    """`last` is the highest number that any step has."""

    def __init__(self, steps: Sequence[tuple[Call, Recorded]] = (), last: int = 0) -> None:
        self.last = last
        self._records: dict[Call, deque[Recorded]] = {}
        for call, recorded in steps:
            self._records.setdefault(call, deque()).append(recorded)
        # A call that was cut off gave nothing, so it may be left out: its task may be cut off sooner now.
        self._due = deque((call, recorded) for call, recorded in steps if recorded.error != CANCELLED)
        self._handed: set[int] = set()
        self._turns: dict[int | None, trio.Event] = {}
        self._waiting: set[Task] = set()
        self._quiet_since = math.inf

    def has(self, call: Call) -> bool:
        return call in self._records

    def was_cut_off(self, call: Call) -> bool:
        return call in self._records and self._records[call][0].error == CANCELLED

    def claim(self, call: Call, fits: Callable[[Any], bool] | None = None) -> Recorded | None:
        """Take the call's first record, or the first whose value `fits`."""
        records = self._records.get(call, ())
        found = next((r for r in records if fits is None or r.error or fits(r.value)), None)
        if found:
            self._records[call].remove(found)
            if not records:
                del self._records[call]
        return found

    async def await_turn(self, root: Task, op: str, recorded: Recorded | None) -> None:
        """Wait until all earlier records are handed back: for a new call, all that there are."""
        id = recorded.block.id if recorded else None
        if self._due and root.child_nurseries:
            await self._await_siblings(root, op, id)
        elif not self._is_turn_of(id):
            raise self._divergence(f"called {op}")
        if id is not None:
            self._hand_back(id)

    def check_used(self) -> None:
        if self._due:
            raise self._divergence("ended")

    async def _await_siblings(self, root: Task, op: str, id: int | None) -> None:
        """Like the write that it stands for, this wait raises no `Cancelled`. It only ends early."""
        task, self._quiet_since = trio.lowlevel.current_task(), trio.current_time()
        self._waiting.add(task)
        try:
            await trio.lowlevel.cancel_shielded_checkpoint()
            while not self._is_turn_of(id) and trio.current_effective_deadline() > -math.inf:
                if trio.current_time() > self._quiet_since + PATIENCE:
                    if self._waiting.issuperset(_leaves(root)):
                        raise self._divergence(f"called {op}")
                    self._quiet_since = trio.current_time()
                with trio.move_on_after(POLL, shield=True):
                    await self._turns.setdefault(id, trio.Event()).wait()
        finally:
            self._waiting.remove(task)

    def _hand_back(self, id: int) -> None:
        self._handed.add(id)
        self._quiet_since = trio.current_time()
        while self._due and self._due[0][1].block.id in self._handed:
            self._due.popleft()
        if (turn := self._turns.pop(self._next_id(), None)) is not None:
            turn.set()

    def _is_turn_of(self, id: int | None) -> bool:
        return self._next_id() == id

    def _next_id(self) -> int | None:
        return self._due[0][1].block.id if self._due else None

    def _divergence(self, did: str) -> Diverged:
        call, recorded = self._due[0]
        differently = " with other arguments" * (did == f"called {call.op}")
        return Diverged(f"step {recorded.block.step} was {call.op}, but this time it {did}{differently}")


NO_REPLAY = Replay()
"""With no records to hand back it never changes, so all new cycles share it."""


def load_replay(tx: Transaction, cycle: int) -> Replay:
    """A failure that no later success could have heard of has led to nothing, so it is tried afresh."""
    steps = journal.steps(tx, cycle)
    last = max((step.block.step or 0 for step in steps), default=0)
    steps = [step for step in steps if "key" in step.data]
    heard = max((step.data.get("heard", 0) for step in steps if "error" not in step.data), default=0)
    standing = []
    for step in steps:
        block, data = step
        if "error" in data and block.id > heard:
            journal.void(tx, step)
            continue
        value = block if block.thread else journal.decode(tx, data.get("result"))
        standing.append((Call(data["op"], data["key"]), Recorded(block, value, data.get("error"))))
    journal.drop_chunks(tx, cycle)
    return Replay(standing, last)


def _leaves(task: Task) -> Iterator[Task]:
    children = [child for nursery in task.child_nurseries for child in nursery.child_tasks]
    for child in children:
        yield from _leaves(child)
    if not children:
        yield task
