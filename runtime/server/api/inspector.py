"""Routes that serve the inspector's views. They change with it, and are promised to nobody else."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Query
from pydantic import Field

from ltm.db.database import Transaction
from ltm.db.schema import store_id
from ltm.execution import activity, cycles, inbox, pending
from ltm.execution.cycles import CycleRecord
from ltm.execution.pending import Decision
from ltm.store import database_of
from ltm.timeline import traffic
from runtime.reports.cycles import Cycle, cycle_of
from runtime.reports.parked import Asked, asked_of
from runtime.server.inputs import Granted, Input, Number, NumberInPath, WholeStore
from runtime.server.router import Router

router = Router("/api/inspector", include_in_schema=False)

RECENT_BLOCKS = 20_000
PENDING_SHOWN = 20
LETTERS_SHOWN = 10

Numbers = Annotated[str, Field(pattern=r"^(\d{1,15}(,\d{1,15}){0,99})?$")]
"""Up to 100 ids, with commas between them."""


@dataclass(frozen=True)
class InspectorSession:
    """`id` tells the store from others of the same name."""

    id: str
    store: str
    may_write: bool


@dataclass(frozen=True)
class Traffic:
    speaker: str
    recipient: str
    messages: int


@dataclass(frozen=True)
class Letter:
    """A cycle that is or was a dead letter. Its message may be `queued` again, or have a `successor`."""

    cycle: Cycle
    queued: bool
    successor: int | None
    may_retry: bool


class Letters(Input):
    also: Numbers = ""
    """Cycles to report whatever their state."""


class Asking(Input):
    cycle: Number | None = None


class Decided(Input):
    ids: Numbers


@router.get("/pending")
def list_asked(store: WholeStore, asked: Annotated[Asking, Query()]) -> list[Asked]:
    """List the oldest of the items that wait for a person, perhaps of one cycle alone."""
    found = database_of(store).read(lambda tx: pending.listing(tx, PENDING_SHOWN, cycle=asked.cycle))
    return list(map(asked_of, found))


@router.get("/decisions")
def list_decisions(store: WholeStore, asked: Annotated[Decided, Query()]) -> list[Decision | None]:
    """Say what was decided on each of these items, if anything."""
    return database_of(store).read(lambda tx: [pending.decision_on(tx, id) for id in _numbers(asked.ids)])


@router.get("/letters")
def list_letters(store: WholeStore, asked: Annotated[Letters, Query()]) -> list[Letter]:
    """List the newest dead letters, newest first, and say what has become of some earlier ones."""

    def letter(tx: Transaction, record: CycleRecord) -> Letter:
        cycle = cycle_of(tx, record)
        queued = inbox.is_waiting(tx, cycle.message.recipient or cycle.brain, record.message)
        return Letter(cycle, queued, activity.successor(tx, record), cycles.has_message(tx, record))

    def read(tx: Transaction) -> list[Letter]:
        ids = {*(record.id for record in cycles.dead_letters(tx, LETTERS_SHOWN)), *_numbers(asked.also)}
        return [letter(tx, record) for record in reversed(cycles.get_many(tx, list(ids)))]

    return database_of(store).read(read)


@router.post("/cycles/{id}/drop", status_code=204)
def drop_letter(store: WholeStore, id: NumberInPath) -> None:
    """Give up on a dead letter. Its trace stays."""
    database_of(store).write(lambda tx: cycles.drop(tx, id))


@router.get("/session")
def get_session(store: WholeStore, grant: Granted) -> InspectorSession:
    """Name the store, and say whether this token may write."""
    db = database_of(store)
    return InspectorSession(db.read(store_id), db.path.name if db.path else db.name, grant.may_write)


@router.get("/traffic")
def list_traffic(store: WholeStore) -> list[Traffic]:
    """Count who has lately sent how many messages to whom, the busiest first."""
    counts = database_of(store).read(lambda tx: traffic.message_counts(tx, RECENT_BLOCKS))
    return [Traffic(*row) for row in counts]


def _numbers(text: str) -> list[int]:
    return [int(each) for each in text.split(",") if each]
