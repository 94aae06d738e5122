"""Routes for the swarm: its brains, their cycles, and ROM."""

from functools import partial
from typing import Annotated

from fastapi import Body, Query

from ltm.db.database import Transaction
from ltm.execution import cycles
from ltm.store import database_of, transactions_of
from runtime import roster, shared_rom
from runtime.reports.cycles import Cycle, latest_cycles
from runtime.reports.status import Status, status
from runtime.reports.trace import Trace, trace
from runtime.server.inputs import InNamespace, Input, Number, NumberInPath, Store, WholeStore
from runtime.server.paging import Limit, Page, page
from runtime.server.router import Router
from runtime.shared_rom import RomValue

router = Router()


class CycleListing(InNamespace):
    brain: str | None = None
    state: cycles.State | None = None
    before: Number | None = None
    """Only cycles below this id."""
    limit: Limit = 100


class Retry(Input):
    fresh: bool = False
    """Start a new cycle, which may repeat work, and do not go on from the journal."""


class RomScope(Input):
    scope: str = ""
    """An agent, Agent:Brain, or nothing for the whole swarm."""


class RomSetting(RomScope):
    value: str


@router.get("/status")
def get_status(store: WholeStore) -> Status:
    """Report each brain's state, waiting messages, tokens, cost and RAM."""
    return database_of(store).read(status)


@router.get("/cycles")
def list_cycles(store: Store, asked: Annotated[CycleListing, Query()]) -> Page[Cycle]:
    """List cycles, newest first. The cursor is `before`."""
    read = partial(latest_cycles, **asked.arguments(limit=asked.limit + 1))
    found = transactions_of(asked.enter(store)).read(read)
    return page(found, asked.limit, lambda cycle: cycle.id)


@router.get("/cycles/{id}/trace")
def get_trace(store: Store, id: NumberInPath) -> Trace:
    """Report what a cycle was shown and what it did."""
    return transactions_of(store).read(lambda tx: trace(tx, id))


@router.post("/cycles/{id}/retry", status_code=204)
def retry_cycle(store: Store, id: NumberInPath, asked: Annotated[Retry, Body(default_factory=Retry)]) -> None:
    """Queue a dead letter again."""
    transactions_of(store).write(lambda tx: cycles.retry(tx, id, asked.fresh))


@router.get("/rom")
def list_rom(store: WholeStore) -> list[RomValue]:
    """List the ROM values that were set at run time. Those of a config's sources are in each cycle."""
    return database_of(store).read(shared_rom.stored_values)


@router.put("/rom/{name:path}")
def set_rom(store: WholeStore, name: str, asked: RomSetting) -> RomValue:
    """Set a ROM value. Each brain in its scope sees it from its next cycle on."""

    def write(tx: Transaction) -> RomValue:
        scope = asked.scope and roster.directory_of(tx).scope(asked.scope)
        given = shared_rom.checked_value(name, asked.value, scope)
        shared_rom.set_value(tx, given)
        return given

    return database_of(store).write(write)


@router.delete("/rom/{name:path}", status_code=204)
def unset_rom(store: WholeStore, name: str, asked: Annotated[RomScope, Query()]) -> None:
    """Take back a ROM value that was set at run time."""
    database_of(store).write(lambda tx: shared_rom.unset_value(tx, name, asked.scope))
