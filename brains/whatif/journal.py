"""The journal of a replay. A step gets its recorded result while that holds, and else runs on the stage."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NoReturn, TypeVar

import trio

from brains.durable import failures
from brains.durable.halt import Halt
from brains.durable.journal import Extra, Journal, NewStep, Recorded, StepResult
from brains.durable.records import Record
from brains.durable.replay import Replay
from brains.durable.writer import Writer
from brains.observer import Outcome
from brains.settings import CycleBudget
from brains.whatif import reads
from brains.whatif.actions import WRITES, Deed, written_by
from brains.whatif.recording import ASKING, Answer, Recording, gist_of, items_in
from brains.whatif.scratchpad import SETTING, Scratch
from brains.whatif.script import Script
from ltm import Block, NotFound, StoreError
from ltm.db.database import Transaction
from ltm.execution import journal
from ltm.past.stage import WORKER, Stage
from ltm.records import BlockKind
from ltm.times import to_micros

T = TypeVar("T")
Produce = Callable[[NewStep], Awaitable[StepResult]]

_SEARCHES = ("recall", "search", "similar", "list", "history", "timeline.search")
_SLOW = (*ASKING, "wake", "model")
"""Steps that commit long after they begin."""


class Unrecorded(Halt):
    """The replay needs an answer that only the world could give. If it `was_asked`, that is a deed."""

    def __init__(self, what: str, was_asked: bool) -> None:
        super().__init__("stopped", f"the record has no {what}")
        self.was_asked = was_asked


class ReplayJournal(Journal):
    """`deeds` are the steps that succeeded. Unless `same_model`, no recorded desk is used."""

    def __init__(
        self,
        recording: Recording,
        stage: Stage,
        redact: Callable[[str], str],
        budget: CycleBudget,
        *,
        same_model: bool,
        has_store: bool,
    ) -> None:
        outcome = Outcome(recording.cycle.id, recording.cycle.brain, recording.message)
        numbers = Replay((), recording.last)
        super().__init__(Writer(stage.db), WORKER, redact, outcome, budget, numbers, stage.store.reach)
        self.deeds: list[Deed] = []
        self.script = Script(recording.records, self._note_skipped)
        self._recording = recording
        self._stage = stage
        self._same_model = same_model
        self._scratch = Scratch(recording, stage, has_store)
        self._answered: set[Record] = set()

    async def begin(
        self,
        op: str,
        arguments: Any,
        fits: Callable[[Any], bool] | None = None,
        if_cancelled: Extra | None = None,
    ) -> Recorded | NewStep:
        step, record = await self._cue(op, arguments, fits)
        if op in SETTING:
            self._scratch.set(arguments[0], arguments[1], is_recorded=record is not None)
        elif op in ("scratch.get", "scratch.keys", "peek"):
            return Recorded(self.outcome.message, await self._recollect(op, arguments, record), False)
        # An approved call that finds its `start` on record would take itself for interrupted.
        if record and op != "start" and not reads.concerns_difference(self._stage, arguments, record):
            return self._kept(record)
        if op in SETTING and arguments[1] is not None:
            step.data["value"] = arguments[1]
        await self._on_thread(partial(reads.bring_for, self._stage, op, arguments))
        return step

    async def complete(self, step: NewStep, work: Callable[[Transaction], T], about: object = "") -> T:
        if "value" in step.data:  # The record has no values, so only a new one can be shown.
            about = f"{about} = {step.data['value'][:1000]}"
        value = await super().complete(step, work, about)
        block = self._stage.db.read(lambda tx: journal.step(tx, self.outcome.cycle, step.number)).block
        self.deeds.append(Deed(op := step.data["op"], block, value))
        if op in WRITES:
            self._stage.note_write(written_by(op, block.text, value))
        return value

    async def speak(self, op: str, *arguments: Any, **more: Any) -> Recorded:
        spoken = await super().speak(op, *arguments, **more)
        if spoken.new:
            self.deeds.append(Deed(op, spoken.block, spoken.value))
        return spoken

    async def capture(
        self,
        op: str,
        arguments: Any,
        produce: Produce,
        kind: BlockKind = "system",
        if_failed: Extra | None = None,
        given: str | None = None,
    ) -> Recorded:
        """`produce` reaches the world only through the stand-ins, which answer from the record."""
        step, record = await self._cue(op, arguments, None)
        if op == "wake":
            return Recorded(self.outcome.message, None, False)
        if op in ("decision", "await"):
            return self._wait_over(op, arguments)
        is_same = record is not None and self._recording.given.get(record) == given
        if op in _SEARCHES:
            holds = is_same or record not in self._recording.given  # Format 1 did not say.
            return await self._search(step, arguments, produce, record if holds else None)
        is_same_desk = op == "desk" and is_same and self._same_model
        if record and is_same_desk and not reads.concerns_difference(self._stage, (), record):
            return self._kept(record)
        result = await self._produce(step, produce)
        if record and not record.error and record.block.text == result.text:
            block = (
                record.block
            )  # So that a pointer to it, and the keys that follow from it, are as they were.
        else:
            block = await self._record_result(step, kind, result._replace(also=None))
        self.deeds.append(Deed(op, block, result.value))
        return Recorded(block, result.value, True)

    async def write(self, work: Callable[[Transaction], T]) -> T:
        """The stage is private and in memory, so a write neither waits nor can be fenced out."""
        await trio.lowlevel.cancel_shielded_checkpoint()
        return self._stage.own.write(work)

    async def read(self, work: Callable[[Transaction], T]) -> T:
        return await self._on_thread(partial(self._stage.read_past, work))

    def answer(self, op: str, gist: str, again: bool = False) -> Answer | None:
        """The next recorded answer to this. With `again`, the last one serves as often as it is wanted."""
        answers = self._recording.answers.get((op, gist), [])
        unused = (answer for answer in answers if answer.record not in self._answered)
        if found := next(unused, answers[-1] if answers and again else None):
            self._answered.add(found.record)
            self.script.reach(found.record)
            self.deeds += found.inner
        return found

    def stop_at(self, what: str, was_asked: bool = False) -> NoReturn:
        self.halt(Unrecorded(what, was_asked))

    async def _cue(
        self, op: str, arguments: Any, fits: Callable[[Any], bool] | None
    ) -> tuple[NewStep, Record | None]:
        """Begin a step, find its record, and move the stage to its moment."""
        task, script = self.tasks.here().path, self.script
        with self.timer.paused():
            while (
                record := None if task is None else script.claim(op, arguments, task, fits)
            ) and record.cut_off:
                await script.await_cancellation(record, self.tasks)
        with trio.CancelScope(shield=record is not None):  # It was not cancelled before.
            step = await super().begin(op, arguments)
        assert isinstance(step, NewStep)
        with self.timer.paused():
            if record:
                await script.await_turn(record, self.tasks)
            elif task is not None and self._recording.cycle.finished_at is None:
                await script.await_turn(None, self.tasks)
                if script.is_over:
                    self.stop_at("later step")
        self._check_going_on()
        self._stage.now = max(self._stage.now, self._moment(record))
        return step, record

    def _moment(self, record: Record | None) -> int:
        """Just before its own record, or else before the next one, unless that was long in coming."""
        ahead = record or self.script.next
        if ahead and not ahead.floating and (record or ahead.op not in _SLOW):
            return to_micros(ahead.block.committed_at) - 1
        return to_micros(passed.block.committed_at) if (passed := self.script.previous) else self._stage.now

    def _kept(self, record: Record) -> Recorded:
        if record.error:
            raise failures.error_of(record)
        self.deeds.append(Deed(record.op, record.block, record.value))
        return Recorded(record.block, record.value, False)

    def _note_skipped(self, record: Record) -> None:
        if record.op in WRITES:
            memory = written_by(record.op, record.block.text, record.value)
            self._stage.hold_back(memory, to_micros(record.block.committed_at))
        elif record.op in SETTING:
            self._scratch.differing.add(record.block.text.partition(" ")[2])

    def _wait_over(self, op: str, asked: int) -> Recorded:
        """A decision is known by the step that asked for it, and a reply by the block of its request."""
        blocks = (deed.block for deed in reversed(self.deeds) if deed.op in ASKING[op])
        question: Block = next(b for b in blocks if asked == (b.step if op == "decision" else b.id))
        if not (answer := self.answer(op, gist_of(question))):
            what = f"reply from {question.recipient} to" if op == "await" else "person's decision on"
            self.stop_at(f"{what} this", was_asked=True)
        return self._kept(answer.record)

    async def _recollect(self, op: str, arguments: Any, record: Record | None) -> Any:
        """A read of what has no history in the store."""
        if record and record.error:
            raise failures.error_of(record)
        if op == "peek":
            if not record:
                self.stop_at(f"look at the RAM of {arguments}")
            return await self._on_thread(partial(reads.supposed, self._stage, record.value))
        if record and not self._scratch.differing:
            return record.value
        try:
            return await self._on_thread(partial(self._scratch.read, op, arguments, record))
        except NotFound:
            self.stop_at(f"value of the scratchpad for {op} {arguments or ''}".rstrip())

    async def _search(
        self, step: NewStep, arguments: Any, produce: Produce, record: Record | None
    ) -> Recorded:
        """Ranks drift as a store grows, so recorded hits stand, unless a memory joins or leaves them."""
        stage, op = self._stage, step.data["op"]
        if record and not stage.differing:
            return self._kept(record)
        await self._on_thread(partial(reads.bring_for, stage, op, arguments))
        value = (await self._produce(step, produce)).value
        if record and not record.error and not reads.concerns_difference(stage, arguments, None):
            supposed = await self._on_thread(partial(reads.supposed, stage, record.value))
            recorded = {item.id for item in items_in(record.value)}
            if reads.differing_in(stage, value) <= recorded <= {item.id for item in items_in(supposed)}:
                value = supposed
        return Recorded(self.outcome.message, value, True)

    async def _produce(self, step: NewStep, produce: Produce) -> StepResult:
        try:
            with self.tasks.at(None):
                return await produce(step)
        except Halt as halt:
            self.halt(halt)
        except StoreError as error:
            self.halt(Halt("stopped", str(error)))

    async def _on_thread(self, work: Callable[[], T]) -> T:
        with self.paused(), trio.CancelScope(shield=True):
            try:
                return await trio.to_thread.run_sync(work)
            except StoreError as error:
                self.halt(Halt("stopped", str(error)))
        raise AssertionError("Nothing cancels that scope.")
