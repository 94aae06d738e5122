"""A plan and its runs. `Swarm` is the public face of this, and the commands use it directly."""

import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

import trio

from brains.directory import Directory
from brains.durable.halt import Halt, first_of
from brains.durable.worker import Worker
from brains.durable.writer import Writer
from brains.errors import ToolError
from brains.factory import Factory
from brains.models.base import Model
from brains.models.gate import Gate
from brains.observer import Observer
from brains.redaction import Redactor
from brains.telemetry import spans
from brains.tools.choice import tools_of
from brains.whatif.session import Elsewhere
from ltm import LTM, Block, Embedder, EmbeddingModel, StoreError
from ltm.db.database import Transaction
from ltm.execution import cycles, inbox, parking, pending, state, workers
from ltm.execution.message_keys import post_once
from ltm.execution.pending import Pending, Verdict
from ltm.namespaces import confined_to, optional_namespace
from ltm.store import database_of
from ltm.times import Clock
from runtime.asking.listeners import Listener, Listeners, listeners_of
from runtime.hosting import RunThread, on_trio
from runtime.lazy_store import LazyStore, Location
from runtime.plan import ModelPlan, Plan
from runtime.roster import publish
from runtime.scheduling.input import count_held
from runtime.scheduling.run import Run
from runtime.scheduling.seeding import seed, wake_for_ledgers
from runtime.shared_rom import SharedROM
from runtime.summary import Summary, Tally

T = TypeVar("T")

POLL = 0.02


class Runner:
    """`observer` hears what the next run does. `current` is the run, once it has started.

    Its methods may be called from any thread.
    """

    def __init__(
        self,
        plan: Plan,
        store: Location | None = None,
        models: Mapping[str, Model] | None = None,
        embedder: Embedder | EmbeddingModel | Location | None = None,
        clock: Clock | None = None,
    ) -> None:
        given = {
            name: plan.models.get(name, ModelPlan(m))._replace(model=m) for name, m in (models or {}).items()
        }
        self.plan = replace(plan, models=plan.models | given)
        open_at = partial(
            LTM,
            embedder=plan.embedder if embedder is None else embedder,
            clock=clock,
            fade_after=plan.fade_after,
            durability=plan.durability,
            cache_mb=plan.cache_mb,
            workspace=plan.folder,
        )
        self.store = LazyStore(plan.store if store is None else store, open_at, self._drop_listeners)
        self._starting = threading.Lock()
        self._models = threading.Lock()
        self._listeners: Listeners | None = None
        self._run_thread: RunThread | None = None
        self.directory = Directory(plan.roles)
        self.current: Run | None = None
        self.gates: dict[str, Gate] = {}
        """The models of the run that is under way, by name."""
        self._seeded = False
        self._working = self._stop_asked = False
        self.observer = Observer()
        self.rom = SharedROM(clock, self._commit, self.directory.scope, plan.secrets, self._in_run)
        for value in plan.rom:
            self.rom.add(*value)

    @asynccontextmanager
    async def lend_gates(self, worker: Worker) -> AsyncIterator[tuple[Mapping[str, Gate], Elsewhere]]:
        """The models, for work beside the runs, and a function that awaits a call on their thread.

        They are those of the run that is under way, if there is one. Otherwise, a new run waits for them.
        """
        while not ((run := self.current) or self._models.acquire(blocking=False)):
            await trio.sleep(POLL)
        if run:
            thread = self._run_thread

            async def in_run(call: Callable[[], Awaitable[T]]) -> T:
                with suppress(trio.RunFinishedError):
                    if thread and self.current is run:
                        return await thread.run(call)
                raise Halt("stopped", "the run ended first")

            yield self.gates, in_run
            return
        gates = self._new_gates(worker, patient=False)
        try:
            yield gates, lambda call: call()
        finally:
            await _close(gates)
            self._models.release()

    def send(
        self,
        to: str,
        text: str,
        thread: str | None = None,
        namespace: str | None = None,
        speaker: str = inbox.PERSON,
        key: str | None = None,
    ) -> Block:
        address, sender = self.directory.resolve(to), inbox.checked_speaker(speaker)
        reach, link = confined_to(optional_namespace(namespace)), spans.onward()

        def post(tx: Transaction) -> Block:
            if not self._seeded:  # The config's own input comes first.
                seed(tx, self.plan)
            block = tx.within(reach, lambda tx: post_once(tx, key, address, text, sender, thread))
            link(tx, block.id)
            return block

        message, self._seeded = self._commit(post), True
        return message

    def follow(self, send: Callable[[], Block], wake: Callable[[], None]) -> Listener:
        """Send a message, and listen for what comes of it. Outside a run, the store stays open."""
        store = self.store.if_open if self.current else None
        listeners, message = listeners_of(database_of(self.store.open() if store is None else store)), send()
        if run := self.current:
            self._in_run(run.stir)
        return listeners.follow(message, wake)

    def check_may_block(self) -> None:
        """Raise if this thread's loop is one that the run needs."""
        if (thread := self._run_thread) and thread.needs_this_thread():
            raise RuntimeError("ask_sync would block the swarm's own loop. Write `await swarm.ask(...)`.")

    def pending(self) -> list[Pending]:
        with self.store.opened() as store:
            return database_of(store).read(pending.listing)

    def decide(self, id: int, verdict: Verdict, answer: str, by: str) -> None:
        self._commit(lambda tx: pending.decide(tx, id, verdict, answer, by))

    def stop(self) -> None:
        self._stop_asked = True
        if run := self.current:
            self._in_run(run.stop)

    async def run(
        self, on_start: Callable[[Run], object] = lambda run: None, *, forever: bool, patient: bool
    ) -> Summary:
        """Under trio or asyncio. A `patient` run waits out any outage of a model."""
        with self._starting:
            if self._working:
                raise RuntimeError("This swarm is running already. For a second worker, make a second Swarm.")
            self._working, self._stop_asked = True, False
        try:
            return await on_trio(partial(self._run, on_start, forever, patient))
        finally:
            self._working = False

    async def _run(self, on_start: Callable[[Run], object], forever: bool, patient: bool) -> Summary:
        started = trio.current_time()
        with self.store.opened() as store:
            listeners = self._listeners = listeners_of(database_of(store))
            tally = Tally(self.observer, listeners)
            listeners.note_start(partial(self._why_paused, tally))
            self._run_thread = RunThread()
            try:
                async with self._joined(store, tally, patient) as factory:
                    self.current = Run(self.plan, self.directory, factory, self.rom, tally, forever)
                    if not self._stop_asked:
                        await self.current.run(on_start)
            except* (StoreError, ToolError) as group:
                tally.stopped = tally.stopped or str(first_of(group))
            finally:
                self.current = self._run_thread = None
                listeners.note_end(tally.stopped)
            summary = tally.summary(trio.current_time() - started)
            with suppress(StoreError):
                database_of(store).read(partial(self._note_what_is_left, summary=summary))
            return summary

    def _in_run(self, change: Callable[[], None]) -> None:
        """Make a change that the run sees: now, or soon on the run's thread if that is another."""
        if thread := self._run_thread:
            thread.call(change)
        else:
            change()

    def _why_paused(self, tally: Tally, address: str) -> str | None:
        reasons = [tally.paused.get(member) for member in self.directory.members(address)]
        return f"{address} is paused: {reasons[0]}" if all(reasons) else None

    @asynccontextmanager
    async def _joined(self, store: LTM, observer: Observer, patient: bool) -> AsyncIterator[Factory]:
        """Start the tools, seed the store, and be one of its workers."""
        plan, writer = self.plan, Writer(database_of(store))
        async with AsyncExitStack() as stack:
            while not self._models.acquire(blocking=False):
                await trio.sleep(POLL)
            stack.callback(self._models.release)
            toolboxes = {name: await stack.enter_async_context(box()) for name, box in plan.toolboxes.items()}
            tools = {role: tools_of(role, self.directory, toolboxes) for role in plan.roles}
            await trio.to_thread.run_sync(self._import_knowledge, store)
            member = await writer.write(self._join)
            stack.push_async_callback(_leave, writer, member)
            worker = Worker(*member, writer, plan.limits, observer, Redactor(plan.secrets))
            self.gates = self._new_gates(worker, patient)
            stack.push_async_callback(_close, self.gates)
            self.rom.adopt(await writer.read(state.get_rom))
            yield Factory(worker, store, self.directory, self.rom, self.gates, tools, plan.fade_after)

    def _new_gates(self, worker: Worker, patient: bool) -> dict[str, Gate]:
        return {
            name: Gate(name, m.model, worker, m.concurrency, m.requests_per_minute, m.price, patient)
            for name, m in self.plan.models.items()
        }

    def _join(self, tx: Transaction) -> workers.Worker:
        worker = workers.join(tx, self.plan.limits.lease)
        publish(tx, self.plan.roles, worker.run)
        seed(tx, self.plan)
        wake_for_ledgers(tx, self.directory, worker.run)
        return worker

    def _import_knowledge(self, store: LTM) -> None:
        if self.plan.knowledge:
            from runtime.imports.knowledge import import_knowledge

            import_knowledge(store, self.plan.knowledge)

    def _note_what_is_left(self, tx: Transaction, summary: Summary) -> None:
        waiting = [*inbox.counts(tx).items(), *((brain, 1) for brain in cycles.holders(tx))]
        summary.waiting = sum(number for address, number in waiting if self.directory.role_of(address))
        summary.waiting += count_held(tx, self.plan.input)
        summary.parked, summary.pending = parking.count(tx), pending.listing(tx)

    def _commit(self, work: Callable[[Transaction], T]) -> T:
        with self.store.opened() as store:
            return database_of(store).write(work)

    def _drop_listeners(self) -> None:
        self._listeners = None


async def _leave(writer: Writer, worker: workers.Worker) -> None:
    with suppress(StoreError):  # Then the lease runs out instead.
        await writer.write(lambda tx: workers.leave(tx, worker.id))


async def _close(gates: Mapping[str, Gate]) -> None:
    for gate in gates.values():
        await gate.close()
