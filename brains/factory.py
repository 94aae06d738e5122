"""Putting a brain to work: the one place where a cycle's parts are chosen and joined."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from brains.access import Access
from brains.brain import Brain
from brains.cycle import Cycle
from brains.cycle.memory import CycleMemory
from brains.cycle.messaging import Messaging
from brains.directory import Directory, Listing
from brains.durable.attempt import Attempt
from brains.durable.supervisor import Supervisor
from brains.durable.waiting import Waiting
from brains.durable.worker import Worker
from brains.loop.requests import Requests
from brains.models.gate import Gate
from brains.role import Role
from brains.tools.base import Tool
from ltm import LTM
from ltm.memory import tiers
from ltm.store import view_of
from rom import ROM


@dataclass(frozen=True)
class Factory:
    """`gates` has the models by name, and `tools` what each role may call."""

    worker: Worker
    store: LTM
    directory: Directory[Listing]
    rom: ROM
    gates: Mapping[str, Gate]
    tools: Mapping[Role, Sequence[Tool]]
    fade_after: timedelta = tiers.FADE_AFTER

    def supervisor(self, role: Role, address: str, brain: Brain | None = None) -> Supervisor:
        """Unless a `brain` is given, one is made in its first cycle, so that its faults are that cycle's."""

        async def think(attempt: Attempt) -> None:
            nonlocal brain
            brain = brain or role.new_brain()
            await brain.think(self.cycle(role, attempt))

        return Supervisor(self.worker, role, address, self.rom, think)

    def cycle(self, role: Role, attempt: Attempt) -> Cycle:
        journal, worker = attempt.journal, self.worker
        store = view_of(self.store, journal.reach)
        waiting = Waiting(journal, worker.wakeups, worker.slots)
        aloud = role.kind.streams and not attempt.start.awaited
        return Cycle(
            attempt,
            role,
            role.settings,
            store,
            self.directory,
            self.tools.get(role, ()),
            CycleMemory(
                journal,
                store,
                attempt.ram,
                Access(journal.outcome.brain, role.settings.write),
                self.fade_after,
            ),
            Messaging(journal, attempt.taken, self.directory, worker.wakeups, waiting),
            waiting,
            lambda: Requests(journal, self.gates[role.model], attempt.accounts, worker.observer, aloud),
            self.fade_after,
        )
