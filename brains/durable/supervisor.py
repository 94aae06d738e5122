"""One cycle from start to end: take a message, let the brain think, try again if it fails, and settle."""

import inspect
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import trio

from brains.budgets import Accounts
from brains.desk.ram import Entries, refresh
from brains.durable import records, stalls, suspects
from brains.durable.attempt import Attempt, Think
from brains.durable.failures import leaves
from brains.durable.halt import Ending, Halt, first_of, is_fault, over_limit
from brains.durable.journal import TAKEN, Journal
from brains.durable.replay import NO_REPLAY, Replay
from brains.durable.snapshot import Start, kept_start
from brains.durable.waiting import Parked
from brains.durable.worker import Worker
from brains.observer import Outcome
from brains.role import Role
from brains.telemetry import spans
from ltm import Block
from ltm.db.database import Transaction
from ltm.execution import cycles, inbox, losses
from ltm.execution.cycles import Taken
from ltm.execution.workers import Spent
from ltm.limits import checked_text
from ltm.namespaces import Reach, confined_to
from ltm.timeline import blocks, exchanges
from rom import ROM, Snapshot

Take = Callable[[Transaction, str, str, Sequence[str]], Taken | None]

LONGEST_BACKOFF = 60.0
_OVERRAN = "TimeoutError: it reached limits.cycle.timeout"


class _Begun(NamedTuple):
    taken: Taken
    message: Block
    start: Start
    replay: Replay
    refusal: str | None = None
    losses: int = 0


class Supervisor:
    """Runs the cycles of the brain at one address, one at a time."""

    saves_ram = True

    def __init__(self, worker: Worker, role: Role, address: str, rom: ROM, think: Think) -> None:
        self.has_more = False
        """Whether more messages were waiting when the last cycle ended."""
        self._worker = worker
        self._rom = rom
        self._role = role
        self._address = address
        self._inboxes = role.inboxes(address)
        self._think = think
        self._accounts = Accounts(worker.run, worker.limits.run, address, role.limits.brain)

    async def run_cycle(self, take: Take = cycles.take) -> Outcome | None:
        """Returns None if there was nothing to take. Raises `Halt` if a budget allows no new cycle."""
        worker, self.has_more = self._worker, False
        rom = await self._rom.snapshot(self._role.agent, self._role.address, self._address)
        begun = await worker.writer.write(lambda tx: self._begin(tx, take, rom))
        if isinstance(begun, Halt):
            raise begun
        if begun is None:
            return None
        outcome = Outcome(begun.taken.id, self._address, begun.message, begun.taken.snapshot is not None)
        started = trio.current_time()
        worker.observer.woke(outcome)
        try:
            async with spans.cycle(outcome, begun.taken.origin.root, worker.writer, worker.redact):
                if begun.refusal:
                    outcome.ending, outcome.reason, self.has_more = "dead", begun.refusal, True
                else:
                    await self._see_through(begun, outcome)
        finally:
            if outcome.ending == "running":
                outcome.ending, outcome.reason = "stopped", "the run ended first"
            outcome.seconds = trio.current_time() - started
            worker.wakeups.nudge(begun.message.id)
            worker.observer.ended(outcome)
        return outcome

    def _begin(self, tx: Transaction, take: Take, rom: Snapshot) -> _Begun | Halt | None:
        if halt := self._accounts.check(tx, "steps"):
            return halt if inbox.has_any(tx, self._inboxes) or self._address in cycles.holders(tx) else None
        if not (taken := take(tx, self._worker.id, self._address, self._inboxes)):
            return None
        message = blocks.get(tx, taken.message)
        return tx.within(self._reach(message), lambda tx: self._prepare(tx, taken, message, rom))

    def _reach(self, message: Block) -> Reach:
        return confined_to(message.namespace, self._role.settings.write_shared)

    def _prepare(self, tx: Transaction, taken: Taken, message: Block, rom: Snapshot) -> _Begun:
        if taken.snapshot is not None:
            start, (lost, trials) = kept_start(tx, taken.snapshot), losses.of(tx, taken.id)
            if trials < suspects.TRIALS:
                return _Begun(taken, message, start, Replay(*records.load(tx, taken.id)), None, lost)
            cycles.end(tx, taken, "dead", suspects.VERDICT)
            return _Begun(taken, message, start, NO_REPLAY, suspects.VERDICT)
        stored = refresh(tx, self._address, self._role.settings, taken.id)
        start = Start(rom, stored, taken.awaited)
        start.keep(tx, taken.id)
        if runaway := self._runaway(tx, taken):
            cycles.end(tx, taken, "dead", runaway.reason)
        return _Begun(taken, message, start, NO_REPLAY, runaway.reason if runaway else None)

    def _runaway(self, tx: Transaction, taken: Taken) -> Halt | None:
        (hops, root, _), limits = taken.origin, self._role.limits
        if limits.hops is not None and hops > limits.hops:
            return over_limit("dead", "hops", limits.hops)
        if limits.chain and root and not cycles.lengthen_chain(tx, root, limits.chain):
            return over_limit("dead", "chain", limits.chain)
        return None

    async def _see_through(self, begun: _Begun, outcome: Outcome) -> None:
        taken, message, start, replay, _, lost = begun
        worker, limits, failures, last = self._worker, self._role.limits, taken.attempts, taken.error
        while True:
            journal = Journal(
                worker.writer, worker.id, worker.redact, outcome, limits.cycle, replay, self._reach(message)
            )
            ram = Entries(self._role.settings.ram.tokens, start.ram)
            attempt = Attempt(journal, taken, start, ram, self._accounts, _cause(last))
            error = await (
                self._run_watched(attempt, lost) if outcome.resumed or replay else self._run(attempt)
            )
            halt = journal.halted
            if halt or error is None:
                break
            failures, last, lost = failures + 1, self._summary(first_of(error)), 0
            try:
                replay = await self._note_failure(journal, error, last)
            except Halt as taken_away:
                halt = taken_away
                break
            if failures > limits.retries:
                halt, outcome.error = Halt("dead", last), first_of(error)
                break
            worker.observer.noticed(f"{self._address} will try cycle {taken.id} again: {last}")
            await trio.sleep(min(limits.backoff * 2.0 ** min(failures - 1, 30), LONGEST_BACKOFF))
        await self._settle(attempt, halt)

    async def _run_watched(self, attempt: Attempt, lost: int) -> BaseException | None:
        journal, alone = attempt.journal, lost >= suspects.SUSPECT
        async with trio.open_nursery() as nursery:
            if alone:
                await nursery.start(suspects.trial, self._worker, journal, lost)
            nursery.start_soon(stalls.watch, journal.replay, journal.tasks)
            error = await self._run(attempt, alone)
            nursery.cancel_scope.cancel()
        return error

    async def _run(self, attempt: Attempt, alone: bool = False) -> BaseException | None:
        """Let the brain think. Returns its failure, if any."""
        journal, running = attempt.journal, self._worker.running
        error: BaseException | None = None
        await running.enter(journal, alone)
        try:
            with journal.timer.scope, journal.tasks:
                await self._think(attempt)
                journal.finish()
        except BaseException as raised:
            halts = [leaf for leaf in leaves(raised) if isinstance(leaf, Halt)]
            if not all(is_fault(leaf) or leaf in halts for leaf in leaves(raised)):
                raise
            journal.halted, error = journal.halted or next(iter(halts), None), raised
        finally:
            journal.closed = True
            running.leave(journal)
        if journal.timer.scope.cancel_called:
            await trio.lowlevel.checkpoint_if_cancelled()  # If it was interrupted, the run is ending.
        if journal.timer.scope.cancelled_caught:
            return TimeoutError(over_limit("dead", "cycle.timeout", journal.budget.timeout or 0).reason)
        return error

    async def _note_failure(self, journal: Journal, error: BaseException, summary: str) -> Replay:
        report = self._worker.redact("".join(traceback.format_exception(first_of(error))))[-100_000:]
        cycle, its_steps = journal.outcome.cycle, journal.steps_of(error)

        def note(tx: Transaction) -> Replay:
            journal.note(tx, checked_text(report))
            cycles.count_failure(tx, cycle, summary)
            self._accounts.spend(tx, Spent(steps=journal.new_steps))
            records.retract(tx, cycle, its_steps)
            return Replay(*records.load(tx, cycle))

        replay = await journal.write(note)
        journal.new_steps = 0
        return replay

    async def _settle(self, attempt: Attempt, halt: Halt | None) -> None:
        journal, taken, start, ram, *_ = attempt
        outcome = journal.outcome
        ending: Ending = halt.ending if halt else "done"
        reason = halt.reason if halt else None
        state: cycles.State = "done" if ending == "done" else "dead" if ending == "dead" else "open"

        def settle(tx: Transaction) -> tuple[Ending, str | None, object]:
            if not cycles.is_held(tx, taken.id, self._worker.id):
                now = cycles.get(tx, taken.id)
                return ("dead", now.error, True) if now.state == "dead" else ("lost", TAKEN, True)
            if isinstance(halt, Parked):
                halt.commit(tx, taken.id)
            else:
                cycles.end(tx, taken, state, reason)
            more = inbox.has_any_later(tx, self._inboxes)
            self._accounts.spend(tx, Spent(steps=journal.new_steps))
            if outcome.said or outcome.sent or outcome.resumed:
                tx.within(journal.reach, lambda tx: exchanges.hide_late_replies(tx, taken.id))
            if state != "open" and self.saves_ram:
                began_with = start.ram if outcome.resumed else None
                tx.within(journal.reach, lambda tx: ram.save(tx, self._address, began_with))
            return ending, reason, more

        outcome.ending, outcome.reason, more = await self._worker.writer.write(settle)
        self.has_more = bool(more)

    def _summary(self, error: BaseException) -> str:
        """The error and, for a user's brain, the last line of its file that the error passed through."""
        kind, where = self._role.kind, ""
        if not kind.__module__.startswith("brains."):
            file = inspect.unwrap(kind.think).__code__.co_filename
            lines = [
                frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file
            ]
            where = f" ({Path(file).name}:{lines[-1]})" if lines else ""
        if isinstance(error, RuntimeError) and "event loop" in str(error):
            where += ". Brains run on trio: use its functions, or await asyncio in a tool, by cycle.call"
        return checked_text(self._worker.redact(f"{type(error).__name__}: {error}")[:1000] + where)


def _cause(error: str | None) -> str:
    if error is None:
        return "a restart"
    return "the cycle's time limit" if error.startswith(_OVERRAN) else "a failure elsewhere in the cycle"
