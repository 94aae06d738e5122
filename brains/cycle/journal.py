"""Running a cycle's steps exactly once.

A step commits together with its effect. When a cycle runs again, a call that matches a recorded step
returns the record. Matching is by the call and its arguments, so tasks may interleave differently.
"""

import math
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn, TypeVar, cast

import trio

from brains.halt import Halt, over_limit
from brains.host import Host, Outcome
from brains.models.base import ModelError
from brains.settings import CycleBudget
from ltm import Block, Conflict, InvalidInput, Memory, NotFound, StoreError
from ltm.backend import BlockKind, Transaction, blocks, cycles, journal
from ltm.backend.versions import Author

T = TypeVar("T")

SIBLING_WAIT = 5.0
"""Seconds that a new call waits for other tasks of its cycle to replay theirs."""


class NoReply(Exception):
    """A request to another brain will not be answered."""


_ERRORS: dict[str, type[Exception]] = {
    kind.__name__: kind for kind in (Conflict, NotFound, InvalidInput, ModelError, NoReply)
}
_RECORDABLE = tuple(_ERRORS.values())
_RECORDABLE_OR_CANCELLED: tuple[type[BaseException], ...] = (*_RECORDABLE, trio.Cancelled)
_CANCELLED = "Cancelled"


class Recorded(NamedTuple):
    block: Block
    value: Any
    error: str | None = None


class Made(NamedTuple):
    """A result from outside the store. `also` commits with it, and returns more for its record."""

    value: Any
    text: str = ""
    also: Callable[[Transaction], dict[str, Any]] | None = None


class Past(NamedTuple):
    """The steps to replay, by their calls, and the last number that any step has."""

    steps: dict[tuple[str, str], deque[Recorded]]
    last: int = 0


def load_past(tx: Transaction, cycle: int) -> Past:
    """Failed steps at the journal's end had no effect, and ended the attempt: they are tried afresh."""
    steps = journal.steps(tx, cycle)
    last = max((step.block.step or 0 for step in steps), default=0)
    steps = [step for step in steps if "key" in step.data]
    while steps and "error" in steps[-1].data:
        journal.void(tx, steps.pop())
    journal.drop_chunks(tx, cycle)
    past: dict[tuple[str, str], deque[Recorded]] = {}
    for block, data in steps:
        value = block if block.thread else journal.decode(tx, data.get("result"))
        past.setdefault((data["op"], data["key"]), deque()).append(Recorded(block, value, data.get("error")))
    return Past(past, last)


class Journal:
    """The steps of one attempt at a cycle, and the limits on their number and time."""

    def __init__(self, host: Host, outcome: Outcome, budget: CycleBudget, past: Past) -> None:
        self.host = host
        self.outcome = outcome
        self.budget = budget
        self.author = Author(outcome.brain, outcome.cycle, outcome.message.id)
        self.halted: Halt | None = None
        self.timer = trio.CancelScope(relative_deadline=budget.timeout or math.inf)
        self.steps = 0
        self.new_steps = 0
        self._past, self._number = past
        self._task = trio.lowlevel.current_task()
        self._pauses = 0
        self._time_left = 0.0

    async def commit(
        self, op: str, arguments: Any, work: Callable[[Transaction], T], about: object = ""
    ) -> T:
        """A step that happens inside the store."""
        call = _call(op, arguments)
        if recorded := await self._replay(call):
            return cast(T, recorded.value)
        number = self._next()

        def step(tx: Transaction) -> T | Exception:
            try:
                value = work(tx)
            except _RECORDABLE as error:
                if tx.changed:
                    raise
                self._record_error(tx, call, number, error)
                return error
            text = f"{op} {value.id if isinstance(value, Memory) else about}".rstrip()
            self._record(tx, call, number, "system", Made(value, text))
            return value

        result = await self.write(step)
        if isinstance(result, Exception):
            raise result
        return result

    async def capture(
        self, op: str, arguments: Any, produce: Callable[[int], Awaitable[Made]], kind: BlockKind = "system"
    ) -> Recorded:
        """A step that happens elsewhere, and is recorded once it has. `produce` gets its number."""
        call = _call(op, arguments)
        if recorded := await self._replay(call):
            return recorded
        number = self._next()
        try:
            made = await produce(number)
        except Halt as halt:
            self.halt(halt)
        except StoreError as error:
            self.halt(Halt("stopped", str(error)))
        except _RECORDABLE_OR_CANCELLED as error:
            failure = error
            await self.write(lambda tx: self._record_error(tx, call, number, failure))
            raise
        return Recorded(await self.write(lambda tx: self._record(tx, call, number, kind, made)), made.value)

    async def speak(
        self,
        op: str,
        thread: str,
        recipient: str,
        text: str,
        deliver: Callable[[Transaction, Block], None] | None,
    ) -> tuple[Block, bool]:
        """A step that is itself a turn. Returns it, and whether it is new."""
        call = _call(op, (thread, recipient, text))
        if recorded := await self._replay(call):
            return recorded.block, False
        number, (brain, cycle, _) = self._next(), self.author
        data = journal.dump({"op": op, "key": call[1]})

        def step(tx: Transaction) -> Block:
            block = blocks.append(
                tx, thread, brain, text, "assistant", recipient=recipient, cycle=cycle, step=number, data=data
            )
            if deliver:
                deliver(tx, block)
            return block

        return await self.write(step), True

    async def write(self, work: Callable[[Transaction], T]) -> T:
        """Commit, if this worker still holds the cycle."""

        def fenced(tx: Transaction) -> T:
            cycles.check_lease(tx, self.outcome.cycle, self.host.worker.id)
            return work(tx)

        try:
            return await self.host.writer.write(fenced)
        except cycles.Fenced:
            self.halt(Halt("lost", "it was taken from this worker"))
        except StoreError as error:
            self.halt(Halt("stopped", str(error)))

    def note(self, tx: Transaction, text: str) -> None:
        """A block for people to read, which is never replayed."""
        brain, cycle, message = self.author
        blocks.append(tx, None, brain, text, "system", cycle=cycle, parent=message)

    def has(self, op: str, arguments: Any) -> bool:
        """Whether this call would be replayed."""
        return bool(self._past) and _call(op, arguments) in self._past

    def finish(self) -> None:
        if self._past:
            self._diverge("ended")

    def halt(self, halt: Halt) -> NoReturn:
        self.halted = self.halted or halt
        raise self.halted

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Time that does not count against the cycle."""
        if not self._pauses:
            self._time_left, self.timer.relative_deadline = self.timer.relative_deadline, math.inf
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self.timer.relative_deadline = self._time_left

    def _next(self) -> int:
        self.new_steps += 1
        self._number += 1
        return self._number

    async def _replay(self, call: tuple[str, str]) -> Recorded | None:
        await trio.lowlevel.checkpoint_if_cancelled()
        if self.halted:
            raise self.halted
        self.steps += 1
        if self.budget.steps and self.steps > self.budget.steps:
            self.halt(over_limit("dead", "cycle.steps", self.budget.steps))
        if call not in self._past:
            await self._await_siblings(call[0])
            return None
        recorded = self._past[call].popleft()
        if not self._past[call]:
            del self._past[call]
        if recorded.error == _CANCELLED:
            await trio.sleep_forever()  # The brain's own time-out ended this call before, and will again.
        if recorded.error:
            error = _ERRORS[recorded.error](recorded.block.text)
            if isinstance(error, Conflict):
                error.current = recorded.value
            raise error
        return recorded

    async def _await_siblings(self, op: str) -> None:
        """A call that is not in the journal is new work only if all that is there gets replayed."""
        patience = trio.current_time() + SIBLING_WAIT
        while left := len(self._past):
            if not self._task.child_nurseries or trio.current_time() > patience:
                self._diverge(f"called {op}")
            await trio.sleep(0.01)
            if len(self._past) < left:
                patience = trio.current_time() + SIBLING_WAIT

    def _diverge(self, did: str) -> NoReturn:
        step, op = min((records[0].block.step or 0, op) for (op, _), records in self._past.items())
        differently = " with other arguments" if did == f"called {op}" else ""
        where = f"step {step} was {op}, but this time it {did}{differently}"
        self.halt(Halt("dead", f"it took another path when it ran again: {where}"))

    def _record(
        self, tx: Transaction, call: tuple[str, str], number: int, kind: BlockKind, made: Made
    ) -> Block:
        brain, cycle, message = self.outcome.brain, self.outcome.cycle, self.outcome.message.id
        seen: list[Memory | Block] = []
        data = {"op": call[0], "key": call[1], "result": journal.encode(made.value, seen)}
        if made.also:
            data |= made.also(tx)
        journal.witness(tx, cycle, seen)
        return blocks.append(
            tx,
            None,
            brain,
            made.text,
            kind,
            cycle=cycle,
            step=number,
            parent=message,
            data=journal.dump(data),
        )

    def _record_error(
        self, tx: Transaction, call: tuple[str, str], number: int, error: BaseException
    ) -> None:
        name = next((name for name, kind in _ERRORS.items() if isinstance(error, kind)), _CANCELLED)
        text = f"{call[0]} was cut off" if name == _CANCELLED else self.host.redact(str(error))
        current = error.current if isinstance(error, Conflict) else None
        self._record(tx, call, number, "system", Made(current, text, lambda _: {"error": name}))


def _call(op: str, arguments: Any) -> tuple[str, str]:
    return op, journal.digest(repr(arguments))
