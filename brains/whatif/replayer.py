"""Replaying one cycle, from reading its record to comparing the two runs."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import trio

from brains.budgets import Accounts
from brains.desk.ram import Entries
from brains.directory import Directory, Listing
from brains.durable.attempt import Attempt
from brains.durable.failures import leaves
from brains.durable.halt import Halt, first_of, is_fault, over_limit
from brains.durable.worker import Worker
from brains.durable.writer import Writer
from brains.factory import Factory
from brains.models.base import Reply, Request, Usage
from brains.role import Role
from brains.settings import RunBudget
from brains.tools.base import Tool
from brains.whatif import reads, recording
from brains.whatif.actions import Actions, Ending, ReplayResult, actions_of, is_alike
from brains.whatif.journal import ReplayJournal, Unrecorded
from brains.whatif.recording import Recording
from brains.whatif.stand_ins import LiveModel, RecordedCalls, RecordedGate, is_same_model
from ltm import LTM
from ltm.db.database import Transaction
from ltm.db.within import Within
from ltm.execution import cycles
from ltm.execution.cycles import CycleRecord, Taken
from ltm.execution.inbox import Origin
from ltm.forks import unfinished
from ltm.namespaces import confined_to
from ltm.past import choosing
from ltm.past.searching import staged
from ltm.past.stage import Assumptions, Stage
from ltm.past.view import AsItStood
from ltm.store import database_of
from ltm.timeline import blocks
from ltm.times import to_micros
from rom import ROM

_ENDINGS: dict[str, Ending] = {"done": "done", "open": "unfinished", "parked": "unfinished"}
_LOSSES = {"pruned": "its journal was pruned", "erased": "its journal, or something that it saw, was erased"}


def recording_of(tx: Transaction, id: int) -> Recording | ReplayResult:
    """A cycle's record or, if it cannot be run again, the result that says why."""
    cycle = cycles.get(tx, id)
    if cycle.error == unfinished.REASON:  # It did not fail: its record ends where the store was forked.
        cycle = replace(cycle, state="open", error=None, finished_at=None)
        if cycle.snapshot is None:
            return _not_run(tx, cycle, "skipped", "it was unfinished when the store was forked")
    if loss := choosing.loss_of(tx, cycle):
        return _not_run(tx, cycle, loss, _LOSSES[loss])
    found = recording.read(AsItStood(tx, tx.now, to_micros(cycle.started_at)), cycle)
    if choosing.any_erased(tx, found.seen):
        return _not_run(tx, cycle, "erased", _LOSSES["erased"])
    if (found.message.speaker, found.message.kind) == ("mcp", "system"):
        return _not_run(tx, cycle, "skipped", "it is a call by an MCP client, and no brain ran")
    if cycle.state != "done" and not (found.last or cycle.attempts):
        return _not_run(
            tx, cycle, "skipped", "its brain has not run" + f": {cycle.error}" * bool(cycle.error)
        )
    return found


def as_recorded(found: Recording, again: Callable[[object], bool] = lambda record: False) -> Actions:
    """What cleaned up after a failed attempt counts only if the cycle died, or it happened `again`."""
    ending = _ENDINGS.get(found.cycle.state, "dead")
    steps = (
        deeds for record, deeds in found.deeds if not record.floating or ending == "dead" or again(record)
    )
    return actions_of((deed for deeds in steps for deed in deeds), ending, found.cycle.error)


@dataclass(frozen=True)
class Replayer:
    """`model_of` gives a role's model, for the brain at an address. `store` is only read.

    With `live`, no request is answered from the record. With `any_model`, one is, whichever model gave that.
    """

    store: LTM
    worker: Worker
    directory: Directory[Listing]
    tools: Mapping[Role, Sequence[Tool]]
    model_of: Callable[[Role, str], LiveModel]
    assumptions: Assumptions
    live: bool = False
    any_model: bool = False
    has_store: bool = True

    async def replay(self, id: int, halt: Halt | None = None) -> tuple[ReplayResult, int]:
        """The result, and how many steps it took. With a `halt`, it is only reported as stopped."""
        db = database_of(self.store)
        found = await trio.to_thread.run_sync(db.read, partial(recording_of, id=id))
        if isinstance(found, ReplayResult):
            return found, 0
        cycle, role = found.cycle, self.directory.former_role_of(found.cycle.brain)
        if halt or not isinstance(role, Role):
            after = (
                Actions("stopped", halt.reason)
                if halt
                else Actions("skipped", f"there is no brain {cycle.brain} now")
            )
            return ReplayResult(id, cycle.brain, found.message, as_recorded(found), after), 0
        store = Within(db, confined_to(found.message.namespace, role.settings.write_shared))
        with closing(await trio.to_thread.run_sync(Stage, store, cycle, self.assumptions)) as stage:
            return await self._on_stage(found, role, stage)

    async def _on_stage(self, found: Recording, role: Role, stage: Stage) -> tuple[ReplayResult, int]:
        cycle, model, asked = found.cycle, self.model_of(role, found.cycle.brain), list[Usage]()

        async def ask(request: Request) -> Reply:
            asked.append((reply := await model.request(request)).usage)
            return reply

        own = [
            a for a in found.replies if a.call and (self.any_model or is_same_model(a.call.model, model.gate))
        ]
        gate = RecordedGate(model._replace(request=ask), [] if self.live else own)
        same_model = len(own) == len(found.replies)
        journal = ReplayJournal(
            found,
            stage,
            self.worker.redact,
            role.limits.cycle,
            same_model=same_model,
            has_store=self.has_store,
        )
        start = await trio.to_thread.run_sync(reads.start_of, stage, found.start, role.settings)
        origin = Origin(cycle.hops, cycle.root, cycle.conversation)
        taken = Taken(cycle.id, cycle.message, origin, start.awaited, cycle.lane)
        ram = Entries(role.settings.ram.tokens, start.ram)
        attempt = Attempt(journal, taken, start, ram, Accounts("", RunBudget()), "a restart")
        worker = replace(self.worker, writer=Writer(stage.db))
        store, gates = staged(self.store, stage), {role.model: gate}
        factory = Factory(worker, store, self.directory, ROM(), gates, self.tools, store._fade_after)
        ending, reason = await self._think(factory, role, attempt, journal)
        before = as_recorded(found, journal.script.used.__contains__)
        after = _as_far_as(before, actions_of(journal.deeds, ending, reason), journal.halted)
        usage = Usage(
            *map(sum, zip(*((u.input_tokens, u.output_tokens, u.cached_tokens) for u in asked), strict=True))
        )
        result = ReplayResult(
            cycle.id, cycle.brain, found.message, before, after, len(asked), usage, gate.cost(usage)
        )
        return result, journal.new_steps

    async def _think(
        self, factory: Factory, role: Role, attempt: Attempt, journal: ReplayJournal
    ) -> tuple[Ending, str | None]:
        cycle, error = factory.cycle(role, attempt), None
        cycle._calls = RecordedCalls(
            attempt, journal, cycle._waiting, lambda tool, given: tool.run(cycle, given)
        )
        try:
            with journal.timer.scope, journal.tasks:
                await role.new_brain().think(cycle)
        except BaseException as raised:
            if not all(is_fault(leaf) or isinstance(leaf, Halt) for leaf in leaves(raised)):
                raise
            error = first_of(raised)
        finally:
            journal.closed = True
        if journal.timer.scope.cancelled_caught:
            error = over_limit("dead", "cycle.timeout", journal.budget.timeout or 0)
        match journal.halted or error:
            case None:
                return "done", None
            case Unrecorded() as halt:
                return "unrecorded", halt.reason
            case Halt() as halt:
                return "dead" if halt.ending == "dead" else "stopped", halt.reason
        return "dead", self.worker.redact(f"{type(error).__name__}: {error}")[:1000]


def _as_far_as(before: Actions, after: Actions, halt: Halt | None) -> Actions:
    """A replay that comes just as far as a cycle that has not ended, or died waiting, ends as that did."""
    likewise, is_stuck = (
        replace(after, ending=before.ending, reason=before.reason),
        isinstance(halt, Unrecorded),
    )
    if before.ending == "unfinished":
        return likewise if is_stuck or (after.ending == "done" and is_alike(before, likewise)) else after
    died_waiting = before.ending == "dead" and isinstance(halt, Unrecorded) and halt.was_asked
    return likewise if died_waiting and is_alike(before, likewise) else after


def _not_run(tx: Transaction, cycle: CycleRecord, ending: Ending, reason: str) -> ReplayResult:
    before = Actions(_ENDINGS.get(cycle.state, "dead"), cycle.error)
    return ReplayResult(cycle.id, cycle.brain, blocks.get(tx, cycle.message), before, Actions(ending, reason))
