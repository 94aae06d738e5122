"""Cycles, as every report shows them."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Literal

from ltm import Block
from ltm.db.database import Transaction
from ltm.execution import cycle_search, cycles
from ltm.execution.cycle_search import Criteria
from ltm.execution.cycles import CycleRecord, State
from ltm.limits import checked_label
from ltm.timeline import blocks


@dataclass(frozen=True)
class Cycle:
    """One brain's work on one `message`. A dead letter is a cycle whose `state` is `dead`.

    An `open` cycle that is `parked` waits for a person, a time or another parked cycle.
    """

    id: int
    brain: str
    message: Block
    state: Literal["open", "done", "dead", "retried", "dropped"]
    parked: bool
    worker: str | None
    attempts: int
    error: str | None
    hops: int
    input_tokens: int
    output_tokens: int
    cost: float
    started_at: datetime
    finished_at: datetime | None
    namespace: str | None


def cycle_of(tx: Transaction, record: CycleRecord) -> Cycle:
    return _cycle(record, blocks.get(tx, record.message))


def cycles_of(tx: Transaction, ids: list[int]) -> list[Cycle]:
    """Oldest first."""
    records = cycles.get_many(tx, ids)
    return list(map(_cycle, records, blocks.get_many(tx, [record.message for record in records])))


def _cycle(record: CycleRecord, message: Block) -> Cycle:
    stored: dict[str, Any] = {field.name: getattr(record, field.name, None) for field in fields(Cycle)}
    stored["message"] = message
    stored["namespace"] = stored["message"].namespace
    stored["parked"] = record.state == "parked"
    stored["state"] = "open" if stored["parked"] else record.state
    return Cycle(**stored)


def latest_cycles(
    tx: Transaction,
    limit: int,
    brain: str | None = None,
    state: State | None = None,
    before: int | None = None,
) -> list[Cycle]:
    """Newest first."""
    criteria = Criteria(None if brain is None else [checked_label(brain, "brain")], state)
    return [cycle_of(tx, record) for record in cycle_search.newest(tx, criteria, limit, before)]


def dead_letters(tx: Transaction, limit: int | None = None) -> list[Cycle]:
    """The newest, oldest first."""
    return [cycle_of(tx, record) for record in cycles.dead_letters(tx, limit)]
