"""Running a cycle's steps exactly once.

A step commits together with its effect. When a cycle runs again, a call that has a record returns that.
"""

import math
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, NoReturn, TypeVar, cast

import trio

from brains.durable.halt import Halt, over_limit
from brains.durable.replay import CANCELLED, Call, Diverged, Recorded, Replay
from brains.durable.worker import Worker
from brains.models.base import ModelError
from brains.observer import Outcome
from brains.settings import CycleBudget
from ltm import Block, Conflict, InvalidInput, Memory, NotFound, StoreError
from ltm.db.database import Transaction
from ltm.execution import cycles, journal
from ltm.limits import MAX_TEXT
from ltm.memory.versions import Author
from ltm.records import BlockKind
from ltm.timeline import blocks

T = TypeVar("T")
Extra = Callable[[Transaction], dict[str, Any]]
"""Commits with a step, and returns more for its record."""

TAKEN = "it was taken from this worker"


class NoReply(Exception):
    """A request to another brain will not be answered."""


_REFUSALS = (Conflict, NotFound, InvalidInput)
_BUILT_IN = (
    TimeoutError,
    PermissionError,
    OSError,
    TypeError,
    ValueError,
    KeyError,
    LookupError,
    RuntimeError,
)
_ERRORS = {kind.__name__: kind for kind in (*_REFUSALS, ModelError, NoReply, *_BUILT_IN, Exception)}
"""An error is replayed as the first of these that it is an instance of."""


class StepResult(NamedTuple):
    """A result from outside the store."""

    value: Any
    text: str = ""
    also: Extra | None = None


class _Step(NamedTuple):
    """`heard` is the block of the last failure that the cycle knew of when this step began."""

    call: Call
    number: int
    heard: int

    @property
    def data(self) -> dict[str, Any]:
        data: dict[str, Any] = {"op": self.call.op, "key": self.call.key}
        return data | {"heard": self.heard} if self.heard else data


class _Erased(Exception):
    """Something that a step has read was erased before the step could commit."""


class Journal:
    """The steps of one attempt at a cycle, and the limits on their number and time."""

    def __init__(self, worker: Worker, outcome: Outcome, budget: CycleBudget, past: Replay) -> None:
        self.redact = worker.redact
        self._worker = worker.id
        self._writer = worker.writer
        self.outcome = outcome
        self.budget = budget
        self.author = Author(outcome.brain, outcome.cycle, outcome.message.id)
        self.halted: Halt | None = None
        self.closed = False
        self.timer = trio.CancelScope(relative_deadline=budget.timeout or math.inf)
        self.new_steps = 0
        self._steps = 0
        self._past = past
        self._number = past.last
        self._heard = 0
        self._last_write: trio.Event | None = None
        self._task = trio.lowlevel.current_task()
        self._pauses = 0
        self._time_left = 0.0

    async def commit(
        self, op: str, arguments: Any, work: Callable[[Transaction], T], about: object = ""
    ) -> T:
        """A step that happens inside the store."""
        step = await self._begin(op, arguments)
        if isinstance(step, Recorded):
            return cast(T, step.value)

        def run(tx: Transaction) -> T:
            value = work(tx)
            text = f"{op} {value.id if isinstance(value, Memory) else about}".rstrip()
            self._record(tx, step, "system", StepResult(value, text))
            return value

        try:
            return await self.write(run)
        except _REFUSALS as error:
            await self._record_failure(step, error)
            raise

    async def capture(
        self,
        op: str,
        arguments: Any,
        produce: Callable[[int], Awaitable[StepResult]],
        kind: BlockKind = "system",
        if_failed: Extra | None = None,
    ) -> Recorded:
        """A step that happens elsewhere, and is recorded once it has. `produce` gets its number."""
        step = await self._begin(op, arguments)
        if isinstance(step, Recorded):
            return step
        while True:
            try:
                made = await produce(step.number)
            except Halt as halt:
                self.halt(halt)
            except StoreError as error:
                self.halt(Halt("stopped", str(error)))
            except (Exception, trio.Cancelled) as error:
                await self._record_failure(step, error, if_failed)
                raise
            with suppress(_Erased):
                return Recorded(await self._record_made(step, kind, made), made.value)

    async def speak(
        self,
        op: str,
        thread: str,
        recipient: str,
        text: str,
        deliver: Callable[[Transaction, Block], None] | None,
    ) -> tuple[Block, bool]:
        """A step that is itself a turn. Returns it, and whether it is new."""
        step = await self._begin(op, (thread, recipient, text))
        if isinstance(step, Recorded):
            return step.block, False
        (brain, cycle, _), number, data = self.author, step.number, journal.dump(step.data)

        def run(tx: Transaction) -> Block:
            block = blocks.append(
                tx, thread, brain, text, "assistant", recipient=recipient, cycle=cycle, step=number, data=data
            )
            if deliver:
                deliver(tx, block)
            return block

        return await self.write(run), True

    async def fail(self, op: str, arguments: Any, error: Exception) -> NoReturn:
        """A step that comes to nothing but this error."""
        step = await self._begin(op, arguments)
        if isinstance(step, _Step):
            await self._record_failure(step, error)
        raise error

    async def replay(
        self, op: str, arguments: Any, fits: Callable[[Any], bool] | None = None
    ) -> Recorded | None:
        """The call's record, or None once it is sure to be new work.

        Where tasks make one call to different ends, `fits` says whether a recorded value is this task's.
        """
        call = Call.of(op, arguments)
        if self._past.was_cut_off(call):
            await self._be_cut_off(call)
        await self._check_going_on()
        recorded = self._past.claim(call, fits if self._task.child_nurseries else None)
        try:
            await self._past.await_turn(self._task, op, recorded)
        except Diverged as where:
            self._diverge(where)
        if recorded is None:
            await self._check_going_on()
            return None
        self._steps += 1
        if recorded.error:
            self._heard = max(self._heard, recorded.block.id)
            error = _ERRORS[recorded.error](recorded.block.text)
            if isinstance(error, Conflict):
                error.current = recorded.value
            raise error
        return recorded

    async def write(self, work: Callable[[Transaction], T]) -> T:
        """Commit, if this worker still holds the cycle. Its tasks go on in the order of their commits."""

        def fenced(tx: Transaction) -> T:
            if not cycles.is_held(tx, self.outcome.cycle, self._worker):
                raise cycles.Fenced
            return work(tx)

        before, self._last_write = self._last_write, (done := trio.Event())
        try:
            return await self._writer.write(fenced)
        except cycles.Fenced:
            self.halt(Halt("lost", TAKEN))
        except StoreError as error:
            self.halt(Halt("stopped", str(error)))
        finally:
            if before is not None and not before.is_set():
                with trio.CancelScope(shield=True):
                    await before.wait()
            done.set()

    async def read(self, work: Callable[[Transaction], T]) -> T:
        """Look into the store, with no record. What follows from it must be recorded by a step."""
        return await self._writer.read(work)

    def note(self, tx: Transaction, text: str) -> None:
        """A block for people to read, which is never replayed."""
        brain, cycle, message = self.author
        blocks.append(tx, None, brain, text, "system", cycle=cycle, parent=message)

    def has(self, op: str, arguments: Any) -> bool:
        """Whether this call would be replayed."""
        return self._past.last > 0 and self._past.has(Call.of(op, arguments))

    def finish(self) -> None:
        try:
            self._past.check_used()
        except Diverged as where:
            self._diverge(where)

    def halt(self, halt: Halt) -> NoReturn:
        self.halted = self.halted or halt
        raise self.halted

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Time that does not count against the cycle."""
        if not self._pauses:
            self._time_left, self.timer.deadline = self.timer.deadline - trio.current_time(), math.inf
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self.timer.deadline = trio.current_time() + self._time_left

    async def _begin(self, op: str, arguments: Any) -> Recorded | _Step:
        if self._past.last and (recorded := await self.replay(op, arguments)):
            return recorded
        await self._check_going_on()
        if self.budget.steps and self._steps >= self.budget.steps:
            self.halt(over_limit("dead", "cycle.steps", self.budget.steps))
        self._steps, self.new_steps, self._number = self._steps + 1, self.new_steps + 1, self._number + 1
        return _Step(Call.of(op, arguments), self._number, self._heard)

    async def _check_going_on(self) -> None:
        await trio.lowlevel.checkpoint_if_cancelled()
        if self.closed:
            raise RuntimeError(f"Cycle {self.outcome.cycle} is over. Use the cycle that think was given.")
        if self.halted:
            raise self.halted

    async def _be_cut_off(self, call: Call) -> None:
        """The brain's own time-out, or another of its tasks, ended this call before, and will again."""
        if recorded := self._past.claim(call):
            self._steps, self._heard = self._steps + 1, max(self._heard, recorded.block.id)
        with self.paused():
            if trio.current_effective_deadline() < math.inf:
                await trio.sleep_forever()
        await trio.sleep_forever()

    def _diverge(self, where: Diverged) -> NoReturn:
        self.halt(Halt("dead", f"it took another path when it ran again: {where}"))

    async def _record_made(self, step: _Step, kind: BlockKind, made: StepResult) -> Block:
        def run(tx: Transaction) -> Block:
            if journal.holds_erased(tx, made.value):
                raise _Erased
            return self._record(tx, step, kind, made)

        return await self.write(run)

    async def _record_failure(self, step: _Step, error: BaseException, also: Extra | None = None) -> None:
        name = next((name for name, kind in _ERRORS.items() if isinstance(error, kind)), CANCELLED)
        text = f"{step.call.op} was cut off" if name == CANCELLED else self.redact(str(error))
        current = error.current if isinstance(error, Conflict) else None
        made = StepResult(
            current, text[: MAX_TEXT // 4], lambda tx: {"error": name} | (also(tx) if also else {})
        )
        block = await self.write(lambda tx: self._record(tx, step, "system", made))
        self._heard = max(self._heard, block.id)

    def _record(self, tx: Transaction, step: _Step, kind: BlockKind, made: StepResult) -> Block:
        brain, cycle, message = self.outcome.brain, self.outcome.cycle, self.outcome.message.id
        seen: list[Memory | Block] = []
        result = {"result": journal.encode(made.value, seen)}
        data = journal.dump(step.data | result | (made.also(tx) if made.also else {}))
        journal.witness(tx, cycle, seen)
        return blocks.append(
            tx, None, brain, made.text, kind, cycle=cycle, step=step.number, parent=message, data=data
        )
