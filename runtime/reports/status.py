"""What a swarm is doing. The work grows with the brains and their queues, and not with their past."""

from dataclasses import dataclass
from typing import Any, Literal

from ltm.db.database import Transaction
from ltm.execution import activity, blockers, cycles, inbox, jobs, parking, pending, workers
from ltm.execution.blockers import Blocker
from ltm.execution.cycles import CycleRecord, Totals
from ltm.execution.state import all_ram
from runtime import roster

BrainState = Literal["running", "interrupted", "waiting", "idle"]


@dataclass(frozen=True)
class RoleStatus:
    """One entry under `brains:`. `waiting` counts the messages for whichever of its replicas is free.

    A role has `left` if the latest run's config did not have it. `model` names the one that it would ask.
    """

    address: str
    class_: str
    replicas: int | None
    waiting: int
    left: bool
    model: str | None


@dataclass(frozen=True)
class Use:
    """What has been used, in all runs."""

    cycles: int
    input_tokens: int
    output_tokens: int
    cost: float


@dataclass(frozen=True)
class FormerBrain(Use):
    """What was used by a replica that its `role` no longer has."""

    address: str
    role: str | None


@dataclass(frozen=True)
class RamEntry:
    id: str
    held: bool


@dataclass(frozen=True)
class RamStatus:
    """As the brain left it at the end of its last cycle. It takes `tokens` of its `budget`."""

    tokens: int
    budget: int
    entries: list[RamEntry]


@dataclass(frozen=True)
class BrainStatus:
    """`cycle` is its unfinished one. If that has no worker, the brain is `interrupted`, and will resume."""

    address: str
    role: str
    state: BrainState
    cycle: int | None
    waiting: int
    cycles: int
    input_tokens: int
    output_tokens: int
    cost: float
    ram: RamStatus


@dataclass(frozen=True)
class JobStatus:
    """What has been used for a brain outside its cycles, by one `kind` of job, such as `compactor`."""

    brain: str
    kind: str
    requests: int
    input_tokens: int
    output_tokens: int
    cost: float


@dataclass(frozen=True)
class Worker:
    """A process that is running the swarm."""

    id: str
    host: str
    pid: int


@dataclass(frozen=True)
class Status:
    """`waiting` counts all messages that no brain has taken, and `dead` the dead letters.

    `parked` counts the parked cycles, `behind_parked` the waiting messages that they hold up, and `pending`
    the approvals and questions that wait for a person. `total` sums `brains`, `jobs` and `former_brains`.
    """

    roles: list[RoleStatus]
    brains: list[BrainStatus]
    workers: list[Worker]
    waiting: int
    dead: int
    parked: int
    behind_parked: int
    pending: int
    jobs: list[JobStatus]
    former_brains: list[FormerBrain]
    total: Use
    blockers: list[Blocker]


def status(tx: Transaction) -> Status:
    waiting, totals = inbox.counts(tx), cycles.totals(tx)
    living = {each.id: Worker(each.id, each.host, each.pid) for each in workers.processes(tx)}
    unfinished = {cycle.brain: cycle for cycle in activity.open_cycles(tx)}
    rams, present = all_ram(tx), roster.present(tx)
    background = [JobStatus(*each) for each in jobs.totals(tx)]
    spent = [
        *totals.values(),
        *(Totals(0, job.input_tokens, job.output_tokens, job.cost) for job in background),
    ]
    roles, brains = [], []
    for role, class_, ram_budget, model in roster.entries(tx):
        shared = waiting.get(role.address, 0) if role.replicas else 0
        has_left = present.role_of(role.address) is None
        roles.append(RoleStatus(role.address, class_, role.replicas, shared, has_left, model))
        for address in role.members:
            cycle, own = unfinished.get(address), waiting.get(address, 0)
            state, ram = _state(cycle, living, own + shared), _ram(rams.get(address, {}), ram_budget)
            used = totals.pop(address, Totals())
            brains.append(
                BrainStatus(address, role.address, state, cycle.id if cycle else None, own, *used, ram)
            )
    dead = activity.count_dead_letters(tx)
    parked = parking.count(tx), parking.count_behind(tx), pending.count(tx)
    total = Use(*map(sum, zip(Totals(), *spent, strict=True)))
    return Status(
        *(roles, brains, list(living.values()), sum(waiting.values()), dead, *parked),
        *(background, _former(tx, totals), total, blockers.listing(tx, living)),
    )


def _former(tx: Transaction, totals: dict[str, Totals]) -> list[FormerBrain]:
    directory = roster.directory_of(tx)
    roles = {address: directory.former_role_of(address) for address in sorted(totals)}
    return [FormerBrain(*totals[each], each, role.address if role else None) for each, role in roles.items()]


def _state(cycle: CycleRecord | None, living: dict[str, Worker], waiting: int) -> BrainState:
    if cycle:
        return "running" if cycle.worker in living else "interrupted"
    return "waiting" if waiting else "idle"


def _ram(ram: dict[str, Any], budget: int) -> RamStatus:
    entries = [RamEntry(entry["id"], bool(entry["held"])) for entry in ram.get("entries", ())]
    return RamStatus(ram.get("tokens", 0), budget, entries)
