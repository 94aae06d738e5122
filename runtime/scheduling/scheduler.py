"""Giving each brain that has work a task, for as long as it has work.

The store is the only truth about what waits. A wake-up is a hint, and the survey finds what hints miss,
such as the messages of other processes.
"""

import math
from collections import Counter, OrderedDict
from collections.abc import Callable
from typing import NamedTuple

import trio

from brains.directory import Directory
from brains.durable.halt import Halt
from brains.durable.supervisor import Supervisor
from brains.durable.worker import Worker
from brains.role import Role
from ltm.db.database import Transaction
from ltm.execution import cycles, inbox, parking, workers
from ltm.times import SECOND

SURVEY_GAP = 0.05
"""For all of the workers together, so that more of them put no more load on the store."""

BACKLOG_GAP = 1.0
"""For a worker that has its full share of a backlog, and so could start nothing more."""

BRAINS_PER_GAP = 200
"""A survey looks at every brain that has work, so with more than this many it is made less often."""


class Survey(NamedTuple):
    """`holders` has the open cycles that this worker does not hold.

    `due_in` is the seconds until a parked cycle is to be woken.
    """

    waiting: dict[str, int]
    holders: dict[str, str | None]
    workers: list[str]
    due_in: float

    @classmethod
    def of(cls, tx: Transaction, worker: Worker) -> "Survey":
        waiting, due = inbox.ready_counts(tx, worker.limits.concurrency + 1), parking.next_due(tx)
        due_in = math.inf if due is None else (due.at - tx.now) / SECOND
        return cls(waiting, cycles.holders(tx, other_than=worker.id), workers.living(tx), due_in)


class Scheduler:
    """Brains take their turns at the slots and at each model in the order in which they ask."""

    def __init__(
        self,
        worker: Worker,
        directory: Directory[Role],
        supervise: Callable[[Role, str], Supervisor],
        nursery: trio.Nursery,
        on_rest: Callable[[], None],
        on_stop: Callable[[str], None],
    ) -> None:
        self.paused: dict[str, str] = {}
        """Brains that can do no more in this run, and why."""
        self.on_pause: Callable[[str, str], None] = lambda brain, reason: None
        self.accepting = True
        self.survey_gap = SURVEY_GAP
        """The least seconds between surveys that commits bring about."""
        self._worker = worker
        self._directory = directory
        self._supervise = supervise
        self._nursery = nursery
        self._on_rest = on_rest
        self._on_stop = on_stop
        self._supervisors: dict[str, Supervisor] = {}
        self._active: set[str] = set()
        self._elsewhere: set[str] = set()
        self._knocked: set[str] = set()
        self._idle: dict[Role, OrderedDict[str, None]] = {}
        self._slots = worker.limits.concurrency
        worker.slots.total_tokens, worker.wakeups.wake = self._slots, self.wake

    @property
    def busy(self) -> bool:
        return bool(self._active)

    @property
    def expects_others(self) -> bool:
        """Whether another worker is running one of these brains, and so may leave work or die."""
        return bool(self._elsewhere)

    def wake(self, address: str) -> bool:
        """Start a brain that takes this address's messages, and say whether one was free."""
        role = self._directory.former_role_of(address)
        if role is None or not self.accepting:
            return False
        candidates = self._idle_of(role) if role.replicas and address == role.address else (address,)
        member = next((member for member in candidates if self._is_free(member)), None)
        if member is None:
            self._knocked.add(address)
            return False
        self._active.add(member)
        if role in self._idle:
            self._idle[role].pop(member, None)
        self._nursery.start_soon(self._work, role, member, name=member)
        return True

    def act_on(self, survey: Survey) -> None:
        role_of = self._directory.former_role_of
        holders = {brain: worker for brain, worker in survey.holders.items() if role_of(brain)}
        self._elsewhere = {brain for brain, worker in holders.items() if worker is not None}
        shares = self._share(survey, holders.keys() | self._active)
        for brain in holders.keys() - self._elsewhere - self._active:
            self.wake(brain)
        for address, count in self._own_part(survey).items():
            if (role := role_of(address)) and role in shares and role.replicas and address == role.address:
                # Beyond its share, a worker would only snatch replicas that are between two cycles elsewhere.
                count = min(count, max(0, shares[role] - role.replicas + len(self._idle_of(role))))
            while count and address not in self._active and self.wake(address):
                count -= 1
        full = shares and len(self._active) >= self._slots and sum(survey.waiting.values()) > self._slots
        effort = max(1, len(survey.workers), (len(holders) + len(self._active)) / BRAINS_PER_GAP)
        self.survey_gap = BACKLOG_GAP if full else min(SURVEY_GAP * effort, BACKLOG_GAP)

    async def _work(self, role: Role, member: str) -> None:
        supervisor = self._supervisors.get(member) or self._supervise(role, member)
        self._supervisors[member] = supervisor
        inboxes = role.inboxes(member)
        try:
            while self.accepting and member not in self.paused:
                self._knocked.difference_update(inboxes)
                await self._take_turn(supervisor, member)
                if not supervisor.has_more and self._knocked.isdisjoint(inboxes):
                    break
        finally:
            self._active.remove(member)
            if role in self._idle and len(inboxes) > 1:
                self._idle[role][member] = None
            if not self._active:
                self._on_rest()

    async def _take_turn(self, supervisor: Supervisor, member: str) -> None:
        slots = self._worker.slots
        await trio.lowlevel.checkpoint_if_cancelled()
        try:
            slots.acquire_nowait()  # The cycle's first write gives other tasks their turn.
        except trio.WouldBlock:
            await slots.acquire()
        try:
            if self.accepting and (result := await supervisor.run_cycle()) and result.reason:
                self._heed(member, result.ending, result.reason)
        except Halt as halt:
            self._heed(member, halt.ending, halt.reason)
        finally:
            slots.release()

    def _heed(self, member: str, ending: str, reason: str) -> None:
        if ending == "paused":
            self.paused[member] = reason
            self.on_pause(member, reason)
        elif ending == "stopped":
            self._on_stop(reason)

    def _own_part(self, survey: Survey) -> dict[str, int]:
        """The waiting messages to go for. While the workers have room for all, they do not race for each.

        A worker then takes the roles with replicas, and as many brains as it has free slots. Each begins at
        another place in the list.
        """
        if len(survey.workers) < 2 or self._slots >= self._worker.limits.concurrency:
            return survey.waiting
        brains = [address for address in survey.waiting if self._is_one_free_brain(address)]
        start = len(brains) * sum(other < self._worker.id for other in survey.workers) // len(survey.workers)
        left = set((brains[start:] + brains[:start])[max(0, int(self._worker.slots.available_tokens)) :])
        return {address: count for address, count in survey.waiting.items() if address not in left}

    def _is_one_free_brain(self, address: str) -> bool:
        role = self._directory.role_of(address)
        return role is not None and not (role.replicas and address == role.address) and self._is_free(address)

    def _is_free(self, member: str) -> bool:
        return member not in self._active and member not in self._elsewhere and member not in self.paused

    def _idle_of(self, role: Role) -> OrderedDict[str, None]:
        """A role's replicas that have no task, the longest idle first."""
        if role not in self._idle:
            self._idle[role] = OrderedDict.fromkeys(m for m in role.members if m not in self._active)
        return self._idle[role]

    def _share(self, survey: Survey, occupied: set[str]) -> dict[Role, int]:
        """Beside other workers, take an even share of the brains that have work. Returns it by role."""
        slots, working = self._worker.limits.concurrency, {}
        if (sharing := len(survey.workers)) > 1:
            working = self._working(survey, occupied)
            slots = min(slots, max(1, math.ceil(sum(working.values()) / sharing)))
        self._worker.slots.total_tokens += slots - self._slots
        self._slots = slots
        return {role: math.ceil(count / sharing) for role, count in working.items()}

    def _working(self, survey: Survey, occupied: set[str]) -> dict[Role, int]:
        """How many of each role's brains have work, on any worker."""
        directory = self._directory
        wanted = Counter(directory.role_of(brain) for brain in occupied)
        for address, count in survey.waiting.items():
            if address not in occupied:
                wanted[directory.role_of(address)] += min(count, len(directory.members(address)))
        return {role: min(count, len(role.members)) for role, count in wanted.items() if role}
