"""One run of a swarm in this process, from its first survey until no work is left or it is stopped."""

import gc
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import trio

from brains.directory import Directory
from brains.factory import Factory
from brains.facts.compactor import Compactor
from brains.role import Role
from ltm.db.database import Transaction
from ltm.execution import parking, state, workers
from runtime.plan import Plan
from runtime.scheduling.blockers import Blockers
from runtime.scheduling.compaction import Compaction
from runtime.scheduling.input import HeldInput
from runtime.scheduling.scheduler import Scheduler, Survey
from runtime.scheduling.summaries import Summaries
from runtime.scheduling.timers import LONGEST_SLEEP, Timers
from runtime.scheduling.watches import Watches
from runtime.shared_rom import SharedROM
from runtime.summary import Tally

GRACE = 5.0
"""Seconds that running cycles get to finish after a stop. What is cut off resumes in the next run."""

YOUNG_OBJECTS = 250_000
"""More than a thousand running cycles hold, so that they alone set off no collection."""


class Run:
    def __init__(
        self,
        plan: Plan,
        directory: Directory[Role],
        factory: Factory,
        rom: SharedROM,
        tally: Tally,
        forever: bool,
    ) -> None:
        self._forever = forever
        self.worker = worker = factory.worker
        self.store = factory.store
        self._directory = directory
        self._factory = factory
        self._compactor_of = partial(Compactor, worker, factory.store, factory.gates, factory.fade_after)
        self._rom = rom
        self._tally = tally
        self._blockers = Blockers(worker)
        for name, gate in factory.gates.items():
            gate.on_outage = partial(self._blockers.note, "down", name)
        self._timers = Timers(worker.writer, plan.wakes)
        self._watches = Watches(worker.writer, rom, directory, plan.wakes, forever)
        self._stirred = trio.Event()
        self._input = HeldInput(worker.writer, plan.input)
        self._due_in = math.inf
        self._committed = False
        self._scope = trio.CancelScope()
        self._scheduler: Scheduler | None = None
        self._stopping = False
        self._at_rest = trio.Event()

    async def run(self, on_start: Callable[["Run"], object]) -> None:
        with self._scope, _fewer_collections():
            async with trio.open_nursery() as nursery:
                scheduler = self._scheduler = Scheduler(
                    self.worker, self._directory, self._factory.supervisor, nursery, self.stir, self.fail
                )
                compaction = Compaction(
                    self._directory.roles, self._compactor_of, nursery, self.stir, self.fail, scheduler.paused
                )
                summaries = Summaries(self._directory.roles, self._factory, nursery, self.stir, self.fail)
                scheduler.on_pause = partial(self._blockers.note, "paused")
                nursery.start_soon(self._blockers.run)
                self._tally.paused = scheduler.paused
                self._tally.on_end = compaction.note_cycle
                await nursery.start(self.worker.running.guard)
                await nursery.start(self._rom.run, self._note_rom_change)
                await self._timers.fire_due()
                nursery.start_soon(self._timers.run, self._forever)
                nursery.start_soon(self._keep_lease)
                nursery.start_soon(self._listen)
                on_start(self)
                await self._direct(scheduler, compaction, summaries)
                nursery.cancel_scope.cancel()

    @property
    def paused(self) -> Mapping[str, str]:
        """The brains that can do no more in this run, and why."""
        return self._tally.paused

    async def rest(self) -> None:
        """Wait until no cycle, compactor or summarizer has work."""
        self.stir()
        await self._at_rest.wait()

    def stop(self) -> None:
        """Begin no new cycle. Called again, it does not wait for those that are running either."""
        self._scope.deadline = trio.current_time() + (0 if self._stopping else GRACE)
        self._stopping, self._due_in = True, math.inf
        if self._scheduler:
            self._scheduler.accepting = False
        self.stir()

    def fail(self, reason: str) -> None:
        self._tally.stopped = self._tally.stopped or reason
        self._blockers.note("stopped", "", self._tally.stopped)
        if not self._stopping:
            self.stop()

    def stir(self) -> None:
        self._stirred.set()

    async def _direct(self, scheduler: Scheduler, compaction: Compaction, summaries: Summaries) -> None:
        while not (self._stopping and not scheduler.busy):
            self._stirred = trio.Event()
            if not self._stopping and await self._survey(scheduler, compaction, summaries):
                self._at_rest.set()
                self._at_rest = trio.Event()
                if not self._forever:
                    return
            with trio.move_on_after(self._due_in):
                await self._stirred.wait()

    async def _survey(self, scheduler: Scheduler, compaction: Compaction, summaries: Summaries) -> bool:
        """Start whatever has work. Returns true if nothing has, and nothing changed meanwhile."""
        was_busy, writer = scheduler.busy or compaction.busy or summaries.busy, self.worker.writer
        await self._watches.check()
        # In one read, so that a ROM value that was set before a message is there for that message's cycle.
        rom, survey, to_summarize = await writer.read(
            lambda tx: (state.get_rom(tx), Survey.of(tx, self.worker), summaries.count_ready(tx))
        )
        self._rom.adopt(rom)
        if not {None, *survey.workers}.issuperset(survey.holders.values()):
            await writer.write(self._reap)
            self.stir()
        # The clock is looked at again soon, as it may be set, or stand still in a suspended machine.
        self._due_in = (
            survey.due_in if survey.due_in == math.inf else min(max(survey.due_in, 0.001), LONGEST_SLEEP)
        )
        if survey.due_in <= 0:
            await writer.write(parking.wake_due)
        scheduler.act_on(survey)
        if self._committed:
            self._committed = False
            compaction.note_commit(shared=len(survey.workers) > 1)
        if delivering := await self._input.release(compaction):
            self.stir()
        compaction.start_due()
        summaries.start(to_summarize)
        if was_busy and not (scheduler.busy or compaction.busy or summaries.busy):
            self.stir()
        pending = scheduler.expects_others or self._watches.rom_changed or survey.due_in <= 0 or delivering
        return not (was_busy or scheduler.busy or compaction.busy or summaries.busy or pending)

    async def _listen(self) -> None:
        db, seen = self.worker.writer.db, None
        limiter = trio.CapacityLimiter(1)
        while True:
            token = await trio.to_thread.run_sync(db.wait, seen, 1.0, abandon_on_cancel=True, limiter=limiter)
            if token != seen or (self._scheduler and self._scheduler.expects_others):
                seen, self._committed = token, True
                self.stir()
                await trio.sleep(self._scheduler.survey_gap if self._scheduler else 0)

    async def _keep_lease(self) -> None:
        while True:
            await trio.sleep(self.worker.limits.lease / 3)
            await self.worker.writer.write(self._renew)

    def _renew(self, tx: Transaction) -> None:
        workers.renew(tx, workers.Worker(self.worker.id, self.worker.run), self.worker.limits.lease)

    def _reap(self, tx: Transaction) -> None:
        """This worker is alive, even if a brain or a long write kept it from saying so in time."""
        self._renew(tx)
        workers.reap(tx)

    def _note_rom_change(self, name: str, scope: str) -> None:
        self._watches.rom_changed = True
        self.stir()


@contextmanager
def _fewer_collections() -> Iterator[None]:
    """At Python's own threshold, looking over the objects of running cycles takes a fifth of the CPU."""
    young, *older = gc.get_threshold()
    if not 0 < young < YOUNG_OBJECTS:
        yield
        return
    gc.set_threshold(YOUNG_OBJECTS, *older)
    try:
        yield
    finally:
        gc.set_threshold(young, *older)
