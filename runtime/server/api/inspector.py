"""Routes that serve the inspector's views. They change with it, and are promised to nobody else."""

import os
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from typing import Annotated

from fastapi import Query

from ltm import Block
from ltm.db.database import Transaction
from ltm.execution import pending
from ltm.memory import changes
from ltm.store import database_of, transactions_of
from ltm.timeline import traffic
from ltm.times import from_micros
from runtime.reports.cycles import Cycle
from runtime.reports.parked import spelt_out, visible
from runtime.server.api import swarm
from runtime.server.api.memories import Reading
from runtime.server.inputs import Granted, WholeStore
from runtime.server.paging import Page
from runtime.server.router import Router

router = Router("/api/inspector", include_in_schema=False)

RECENT_BLOCKS = 20_000
PENDING_SHOWN = 20


@dataclass(frozen=True)
class Session:
    """`id` tells the store from others of the same name, without saying where it is."""

    id: str
    store: str
    may_write: bool


@dataclass(frozen=True)
class Traffic:
    speaker: str
    recipient: str
    messages: int


@dataclass(frozen=True)
class Exchange:
    cycle: Cycle
    turns: list[Block]


@dataclass(frozen=True)
class Moment:
    """`commit` is the last one up to `at`. At `earlier` and `later`, the memories are one change away."""

    at: datetime | None
    commit: int
    earlier: int | None
    later: int | None
    latest: int


@dataclass(frozen=True)
class Asked:
    """A pending item in words. As JSON, a large number would lose its last digits in a browser."""

    id: int
    brain: str
    tool: str | None
    cycle: int
    place: str
    asked_at: datetime
    lines: list[str]


@router.get("/pending")
def list_asked(store: WholeStore) -> list[Asked]:
    """List the oldest of the items that wait for a person."""
    asked = []
    for item in database_of(store).read(lambda tx: pending.listing(tx, PENDING_SHOWN)):
        place = f"namespace {item.namespace}, " * bool(item.namespace) + f"thread {item.thread}"
        tool = item.tool and visible(item.tool)
        asked.append(
            Asked(item.id, item.brain, tool, item.cycle, visible(place), item.asked_at, spelt_out(item))
        )
    return asked


@router.get("/session")
def get_session(store: WholeStore, grant: Granted) -> Session:
    """Name the store, and say whether this token may write."""
    db = database_of(store)
    id = sha256(os.fsencode(db.path.resolve() if db.path else db.name)).hexdigest()[:16]
    return Session(id, db.path.name if db.path else db.name, grant.may_write)


@router.get("/traffic")
def list_traffic(store: WholeStore) -> list[Traffic]:
    """Count who has lately sent how many messages to whom, the busiest first."""
    counts = database_of(store).read(lambda tx: traffic.message_counts(tx, RECENT_BLOCKS))
    return [Traffic(*row) for row in counts]


@router.get("/exchanges")
def list_exchanges(store: WholeStore, asked: Annotated[swarm.Listing, Query()]) -> Page[Exchange]:
    """List cycles, each with the turns that it spoke."""
    cycles = swarm.list_cycles(store, asked)

    def read(tx: Transaction) -> list[Exchange]:
        return [Exchange(cycle, traffic.turns_of_cycle(tx, cycle.id)) for cycle in cycles.items]

    return Page(database_of(store).read(read), cycles.next)


@router.get("/moment")
def get_moment(store: WholeStore, asked: Annotated[Reading, Query()]) -> Moment:
    """Turn a time into a commit number, or the reverse."""

    def read(tx: Transaction) -> Moment:
        at = tx.instant(asked.as_of)
        commit = changes.commit_at(tx, at)
        last_change, later = changes.last_change(tx, commit), changes.next_change(tx, commit)
        earlier = changes.last_change(tx, last_change - 1) if last_change else None
        time = None if asked.as_of == 0 else from_micros(at)
        return Moment(time, commit, earlier, later, tx.head.number)

    return transactions_of(asked.enter(store)).read(read)
