"""Routes that serve the inspector's views. They change with it, and are promised to nobody else."""

import os
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256

from ltm.execution import pending
from ltm.store import database_of
from ltm.timeline import traffic
from runtime.reports.parked import spelt_out, visible
from runtime.server.inputs import Granted, WholeStore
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
