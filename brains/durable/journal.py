"""Running a cycle's steps exactly once.

A step commits together with its effect. When a cycle runs again, a call that has a record returns that.
"""

import math
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any, NamedTuple, NoReturn, TypeVar, cast

import trio

from brains.durable import failures, keys, records
from brains.durable.halt import Halt, is_fault, over_limit
from brains.durable.records import Record
from brains.durable.replay import Call, Diverged, Replay
from brains.durable.tasks import Doing, Place, TaskTree
from brains.durable.timer import Timer
from brains.durable.writer import Writer
from brains.observer import Outcome
from brains.settings import CycleBudget
from brains.telemetry import spans
from ltm import Block, Conflict, Memory, StoreError
from ltm.db.database import Transaction
from ltm.execution import cycles, journal
from ltm.limits import MAX_TEXT
from ltm.memory.versions import Author
from ltm.namespaces import Reach
from ltm.records import BlockKind
from ltm.timeline import blocks

T = TypeVar("T")
Extra = Callable[[Transaction], dict[str, Any]]
"""Commits with a step, and returns more for its record."""

TAKEN = "it was taken from this worker"


class StepResult(NamedTuple):
    """A result from outside the store."""

    value: Any
    text: str = ""
    also: Extra | None = None


class NewStep(NamedTuple):
    """A step that has begun. `data` is its record so far, as `records` describes it."""

    number: int
    data: dict[str, Any]


class Recorded(NamedTuple):
    """A step that has committed: just now if it is `new`, and else in an earlier attempt."""

    block: Block
    value: Any
    new: bool


class Stale(Exception):
    """Something that a step has read changed, or was erased, before the step could commit."""


class Journal:
    """The steps of one attempt at a cycle, and the limits on their number and time.

    Every transaction of it has the `reach` of the cycle's namespace.
    """

    def __init__(
        self,
        writer: Writer,
        worker: str,
        redact: Callable[[str], str],
        outcome: Outcome,
        budget: CycleBudget,
        replay: Replay,
        reach: Reach,
    ) -> None:
        self.reach = reach
        self.redact = redact
        self.outcome = outcome
        self.budget = budget
        self.replay = replay
        self.author = Author(outcome.brain, outcome.cycle, outcome.message.id)
        self.timer = Timer(budget.timeout)
        self.tasks = TaskTree(self.timer.scope)
        self.halted: Halt | None = None
        self.closed = False
        self.new_steps = 0
        self._writer = writer
        self._worker = worker
        self._steps = 0
        self._number = replay.last
        self._heard = 0
        self._errors: list[tuple[int, BaseException]] = []
        self._last_write: trio.Event | None = None

    async def commit(
        self, op: str, arguments: Any, work: Callable[[Transaction], T], about: object = ""
    ) -> T:
        """A step that happens inside the store."""
        step = await self.begin(op, arguments)
        return cast(T, step.value) if isinstance(step, Recorded) else await self.complete(step, work, about)

    async def complete(self, step: NewStep, work: Callable[[Transaction], T], about: object = "") -> T:
        """Commit a step that has begun. If `work` raises `Stale`, the step is still to be completed."""

        def run(tx: Transaction) -> T:
            value = work(tx)
            text = f"{step.data['op']} {value.id if isinstance(value, Memory) else about}".rstrip()
            self._record(tx, step, "system", StepResult(value, text))
            return value

        return await self._write_step(step, run)

    async def speak(
        self,
        op: str,
        arguments: Any,
        thread: str,
        recipient: str,
        text: str,
        deliver: Callable[[Transaction, Block], None] | None = None,
    ) -> Recorded:
        """A step that is itself a turn."""
        step = await self.begin(op, arguments)
        if isinstance(step, Recorded):
            return step
        (brain, cycle, _), number, data = self.author, step.number, journal.dump(step.data)
        link = spans.onward()

        def run(tx: Transaction) -> Block:
            block = blocks.append(
                tx, thread, brain, text, "assistant", recipient=recipient, cycle=cycle, step=number, data=data
            )
            if deliver:
                link(tx, block.id)
                deliver(tx, block)
            return block

        block = await self._write_step(step, run)
        return Recorded(block, block, True)

    async def capture(
        self,
        op: str,
        arguments: Any,
        produce: Callable[[NewStep], Awaitable[StepResult]],
        kind: BlockKind = "system",
        if_failed: Extra | None = None,
        given: str | None = None,
    ) -> Recorded:
        """A step that happens elsewhere, and is recorded once it has.

        A replay does not call `produce`, so any steps that it takes are only for the trace.
        `if_failed` commits with its failure, even if it was cancelled before it began.
        """
        step = await self.begin(op, arguments, if_cancelled=if_failed)
        if isinstance(step, Recorded):
            return step
        if given:
            step.data["given"] = given
        while True:
            try:
                with self.tasks.at(None):
                    result = await produce(step)
            except Halt as halt:
                self.halt(halt)
            except StoreError as error:
                self.halt(Halt("stopped", str(error)))
            except BaseException as error:
                if is_fault(error) or isinstance(error, trio.Cancelled):
                    await self.record_failure(step, error, if_failed)
                raise
            with suppress(Stale):
                return Recorded(await self._record_result(step, kind, result), result.value, True)

    async def begin(
        self,
        op: str,
        arguments: Any,
        fits: Callable[[Any], bool] | None = None,
        if_cancelled: Extra | None = None,
    ) -> Recorded | NewStep:
        """The call's record, or else a new step. Raises the error that the record has, if any."""
        self._check_going_on()
        place, record = self.tasks.here(), None
        handling, key = self.tasks.handling(place), keys.key_of(op, arguments)
        if self.replay and place.path is not None:
            call = Call(op, arguments, key, place, math.inf, handling is not None)
            call.fits = fits if self.tasks.started else None
            record = await self._replayed(call, handling)
            if record and not record.floating:
                return Recorded(record.block, record.value, False)
        step = self._new_step(op, key, place, handling)
        if record:
            await self.write(lambda tx: self._take_over(tx, step, record))
            return Recorded(record.block, record.value, False)
        try:
            await trio.lowlevel.checkpoint_if_cancelled()
        except trio.Cancelled as cancelled:
            await self.record_failure(step, cancelled, if_cancelled)
            raise
        return step

    async def record_failure(self, step: NewStep, error: BaseException, also: Extra | None = None) -> None:
        """The step comes to nothing but this error, which the caller is to raise."""
        data, text = step.data | {"error": failures.name_of(error)}, self.redact(str(error))
        if isinstance(error, trio.Cancelled):
            data["timed"], text = error.source == "deadline", f"{data['op']} was cut off"
            self.tasks.here().deadline = math.inf
        if self.halted or self.timer.scope.cancel_called:
            data.pop("key", None)
        result = StepResult(
            error.current if isinstance(error, Conflict) else None, text[: MAX_TEXT // 4], also
        )
        block = await self.write(lambda tx: self._record(tx, NewStep(step.number, data), "system", result))
        self._heard = max(self._heard, block.id)
        self._errors.append((step.number, error))

    async def write(self, work: Callable[[Transaction], T]) -> T:
        """Commit, if this worker still holds the cycle. Its tasks go on in the order of their commits."""

        def fenced(tx: Transaction) -> T:
            if not cycles.is_held(tx, self.outcome.cycle, self._worker):
                raise cycles.Fenced
            return tx.within(self.reach, work)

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
            if self.tasks.started:
                await self.tasks.settle()
            done.set()

    async def read(self, work: Callable[[Transaction], T]) -> T:
        """Look into the store, with no record. What follows from it must be recorded by a step."""
        return await self._writer.read(lambda tx: tx.within(self.reach, work))

    def note(self, tx: Transaction, text: str) -> None:
        """A block for people to read, which is never replayed."""
        brain, cycle, message = self.author
        blocks.append(tx, None, brain, text, "system", cycle=cycle, parent=message)

    def steps_of(self, failure: BaseException) -> set[int]:
        """The numbers of the steps that raised this failure, or were made while it was on its way up."""
        return {number for number, error in self._errors if failures.is_part_of(error, failure)}

    def finish(self) -> None:
        try:
            self.replay.check_used()
        except Diverged as where:
            self.halt(Halt("dead", str(where)))

    def halt(self, halt: Halt) -> NoReturn:
        """End the attempt. It takes no more steps, not even to clean up: those are for when it resumes."""
        self._refuse_steps(halt)
        raise self.halted or halt

    def interrupt(self) -> None:
        """Halt from outside, because the run is ending."""
        self._refuse_steps(Halt("stopped", "the run ended first"))
        self.timer.scope.cancel()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Waiting for a model or a search, which does not count against the cycle's time."""
        with self.timer.paused(), self.tasks.declared(Doing.ASKING):
            yield

    def _refuse_steps(self, halt: Halt) -> None:
        self.halted = self.halted or halt
        if self.replay:
            self.replay.abandon()

    def _check_going_on(self) -> None:
        if self.closed:
            raise RuntimeError(f"Cycle {self.outcome.cycle} is over. Use the cycle that think was given.")
        if self.halted:
            raise self.halted

    async def _replayed(self, call: Call, handling: BaseException | None) -> Record | None:
        with self.timer.paused():
            call.deadline = trio.current_effective_deadline()
        try:
            # A time-out of the brain's own may have to run out again.
            with self.timer.paused() if call.timed else nullcontext():
                record = await self.replay.take(call)
        except Diverged as where:
            if handling is None and not self.tasks.is_cancelling():
                self.halt(Halt("dead", str(where)))
            raise  # A new failure came before the old steps did, and the next attempt may be spared it.
        finally:
            if call.record and call.record.error:
                self._heard = max(self._heard, call.record.block.id)
            if call.record and call.record.cut_off:
                call.place.deadline = math.inf
        for outdated in call.not_cut_off:  # Or the next replay might be cut off there by a time-out.
            await self.write(partial(records.supersede, cycle=self.outcome.cycle, record=outdated))
        self._check_going_on()
        if record is None or record.floating:
            return record
        self._steps, call.place.deadline = self._steps + 1, call.deadline
        if handling is not None:
            self._errors.append((record.number, handling))
        if record.error:
            self._errors.append((record.number, error := failures.error_of(record)))
            raise error
        return record

    def _new_step(self, op: str, key: str, place: Place, handling: BaseException | None) -> NewStep:
        if self.budget.steps and self._steps >= self.budget.steps:
            self.halt(over_limit("dead", "cycle.steps", self.budget.steps))
        self._steps, self.new_steps, self._number = self._steps + 1, self.new_steps + 1, self._number + 1
        if place.path is None:
            return NewStep(self._number, {"op": op})
        data: dict[str, Any] = {"op": op, "key": key}
        if place.path:
            data["task"] = place.path
        if self._heard:
            data["heard"] = self._heard
        before, deadline = place.deadline, trio.current_effective_deadline()
        if before < math.inf and deadline not in (before, -math.inf) and before <= trio.current_time():
            data["late"] = True
        if deadline < self.timer.scope.deadline:
            data["timed"] = True
        place.deadline = deadline if "timed" in data else math.inf
        if handling is not None:
            data["unwinding"] = True
            self._errors.append((self._number, handling))
            if self.timer.scope.cancel_called:
                data["floating"] = True
        return NewStep(self._number, data)

    async def _write_step(self, step: NewStep, run: Callable[[Transaction], T]) -> T:
        try:
            return await self.write(run)
        except Stale:
            raise
        except Exception as error:
            await self.record_failure(step, error)
            raise

    async def _record_result(self, step: NewStep, kind: BlockKind, result: StepResult) -> Block:
        def run(tx: Transaction) -> Block:
            if journal.holds_erased(tx, result.value):
                raise Stale
            return self._record(tx, step, kind, result)

        return await self.write(run)

    def _take_over(self, tx: Transaction, step: NewStep, record: Record) -> None:
        records.supersede(tx, self.outcome.cycle, record)
        step.data["same_as"] = record.block.step
        self._record(
            tx, step, "system", StepResult(None, f"{record.op} was done in step {record.block.step}")
        )

    def _record(self, tx: Transaction, step: NewStep, kind: BlockKind, result: StepResult) -> Block:
        brain, cycle, message = self.outcome.brain, self.outcome.cycle, self.outcome.message.id
        seen: list[Memory | Block] = []
        value = {"result": journal.encode(result.value, seen)}
        data = journal.dump(step.data | value | (result.also(tx) if result.also else {}))
        journal.witness(tx, cycle, seen, tx.stamp().number)
        return blocks.append(
            tx, None, brain, result.text, kind, cycle=cycle, step=step.number, parent=message, data=data
        )
