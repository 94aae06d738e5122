"""Routes that serve the inspector's views. They change with it, and are promised to nobody else."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import Query

from ltm import Block
from ltm.db.database import Transaction
from ltm.store import database_of
from ltm.timeline import blocks
from ltm.times import from_micros
from runtime.reports.cycles import Cycle
from runtime.server.api import swarm
from runtime.server.api.memories import Reading
from runtime.server.inputs import Granted, Store
from runtime.server.paging import Page
from runtime.server.router import Router

router = Router("/api/inspector", include_in_schema=False)

RECENT_BLOCKS = 20_000


@dataclass(frozen=True)
class Session:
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


@router.get("/session")
def get_session(store: Store, grant: Granted) -> Session:
    """Name the store, and say whether this token may write."""
    db = database_of(store)
    return Session(db.path.name if db.path else db.name, grant.may_write)


@router.get("/traffic")
def list_traffic(store: Store) -> list[Traffic]:
    """Count who has lately sent how many messages to whom, the busiest first."""
    sql = (
        "SELECT speaker, recipient, count(*) FROM blocks WHERE id > (SELECT max(id) FROM blocks) - ? "
        "AND recipient IS NOT NULL AND kind <> 'system' GROUP BY speaker, recipient ORDER BY 3 DESC, 1, 2"
    )
    return [Traffic(*row) for row in database_of(store).read(lambda tx: tx.rows(sql, RECENT_BLOCKS))]


@router.get("/exchanges")
def list_exchanges(store: Store, asked: Annotated[swarm.Listing, Query()]) -> Page[Exchange]:
    """List cycles, each with the turns that it spoke."""
    cycles, where = swarm.list_cycles(store, asked), "b.cycle = ? AND b.thread IS NOT NULL ORDER BY b.id"

    def read(tx: Transaction) -> list[Exchange]:
        return [Exchange(cycle, blocks.select(tx, where, cycle.id)) for cycle in cycles.items]

    return Page(database_of(store).read(read), cycles.next)


@router.get("/moment")
def get_moment(store: Store, asked: Annotated[Reading, Query()]) -> Moment:
    """Turn a time into a commit number, or the reverse."""

    def read(tx: Transaction) -> Moment:
        at = tx.instant(asked.as_of)
        commit = tx.value("SELECT number FROM commits WHERE at <= ? ORDER BY number DESC LIMIT 1", at) or 0
        last_change = max(_nearest(tx, "<=", "DESC", commit), default=0)
        earlier = max(_nearest(tx, "<", "DESC", last_change), default=0) if last_change else None
        later = min(_nearest(tx, ">", "ASC", commit), default=None)
        time = None if asked.as_of == 0 else from_micros(at)
        return Moment(time, commit, earlier, later, tx.head.number)

    return database_of(store).read(read)


def _nearest(tx: Transaction, side: str, order: str, commit: int) -> list[int]:
    test = f"WHERE commit_number {side} ? ORDER BY id {order} LIMIT 1"
    return [
        number
        for table in ("versions", "events")
        for number in tx.column(f"SELECT commit_number FROM {table} {test}", commit)
    ]
