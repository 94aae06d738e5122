"""`swarm.replay`: choosing recorded cycles, and giving their replay the plan's brains, tools and models."""

import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import trio

from brains.role import Role
from brains.tools.choice import tools_of
from brains.whatif import session
from brains.whatif.actions import Actions, ReplayResult
from brains.whatif.replayer import Replayer
from brains.whatif.stand_ins import LiveModel
from ltm import InvalidInput, MemId
from ltm.db.database import Transaction
from ltm.memory import memories
from ltm.namespaces import EVERYTHING, optional_namespace
from ltm.past import choosing
from ltm.past.stage import Assumptions
from ltm.store import database_of
from ltm.times import AsOf
from runtime.lazy_store import Location
from runtime.runner import Runner

__all__ = ["Actions", "Question", "ReplayResult", "replay"]

OnResult = Callable[[ReplayResult, int, int], object]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Question:
    """Which cycles to replay, and what to suppose. `Swarm.replay` describes the fields."""

    cycles: Iterable[int] | None = None
    brain: str | None = None
    since: AsOf = None
    saw: MemId | str | None = None
    namespace: str | None = None
    assume: Mapping[str, str] | None = None
    without: Iterable[MemId | str] = ()
    live: bool = False
    file: Location | None = None
    save: Location | None = None


async def replay(
    runner: Runner,
    asked: Question,
    on_result: OnResult = lambda *_: None,
    notice: Callable[[str], object] = _log.warning,
) -> list[ReplayResult]:
    """`on_result` gets each result in order, with how many are done and the total."""
    plan = runner.plan
    async with AsyncExitStack() as stack:
        source = (
            runner.store.existing()
            if asked.file is None
            else session.opened(asked.file, runner.store.open_at)
        )
        store = stack.enter_context(source)
        db, choose = database_of(store), partial(_choose, runner=runner, asked=asked)
        ids, assumptions = await trio.to_thread.run_sync(db.read, choose)
        new = db.read(lambda tx: [id for id in assumptions if not memories.exists(tx, id)])
        for id in new:
            notice(f"There is no memory {id}, so it is assumed as a new, shared one.")
        if asked.save is not None:
            await trio.to_thread.run_sync(session.save, store, ids, Path(asked.save))
        budgets = stack.enter_context(session.budgets_for(store, plan.limits, plan.secrets, notice))
        toolboxes = {name: await stack.enter_async_context(box()) for name, box in plan.toolboxes.items()}
        tools = {role: tools_of(role, runner.directory, toolboxes) for role in plan.roles}
        gates, on_their_thread = await stack.enter_async_context(runner.lend_gates(budgets.worker))

        def model_of(role: Role, address: str) -> LiveModel:
            return budgets.model_behind(gates[role.model], role, address, on_their_thread)

        replayer = Replayer(
            store,
            budgets.worker,
            runner.directory,
            tools,
            model_of,
            assumptions,
            asked.live,
            has_store=asked.file is None,
        )
        return await session.replay_all(replayer, budgets, ids, on_result)


def _choose(tx: Transaction, runner: Runner, asked: Question) -> tuple[list[int], Assumptions]:
    numbers = list(asked.cycles) if isinstance(asked.cycles, Iterable) else asked.cycles
    if numbers is not None and not (isinstance(numbers, list) and all(type(each) is int for each in numbers)):
        raise InvalidInput(f"cycles must be a list of numbers, such as [17], not {asked.cycles!r:.60}.")
    brains = None if asked.brain is None else runner.directory.members(runner.directory.resolve(asked.brain))
    namespace = optional_namespace(asked.namespace)
    saw = None if asked.saw is None else choosing.meant(tx, asked.saw, namespace)
    ids = tx.within(
        EVERYTHING.narrowed(namespace),
        lambda tx: choosing.chosen(tx, numbers, brains, asked.since, saw, is_file=asked.file is not None),
    )
    return ids, session.assumptions_of(tx, asked.assume, asked.without, namespace)
