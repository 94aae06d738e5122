"""Routes for the swarm: its brains, their cycles, and ROM."""

from functools import partial

from ltm import LTM
from ltm.db.database import Transaction
from ltm.execution import cycles
from ltm.store import database_of
from runtime import roster, shared_rom
from runtime.reports.cycles import Cycle, latest_cycles
from runtime.reports.status import Status, status
from runtime.reports.trace import Trace, trace
from runtime.server.routing import Input, Limit, Number, Page, Routes, page, without_limit
from runtime.shared_rom import RomValue

routes = Routes()


class Listing(Input):
    brain: str | None = None
    state: cycles.State | None = None
    before: Number | None = None
    """Only cycles below this id."""
    limit: Limit = 100


class One(Input):
    id: Number


class Retry(One):
    fresh: bool = False
    """Start a new cycle, which may repeat work, and do not go on from the journal."""


class RomName(Input):
    name: str
    scope: str = ""
    """An agent, Agent:Brain, or nothing for the whole swarm."""


class RomSetting(RomName):
    value: str


@routes.add("GET", "/status")
def get_status(store: LTM, asked: Input) -> Status:
    """Report each brain's state, waiting messages, tokens, cost and RAM."""
    return database_of(store).read(status)


@routes.add("GET", "/cycles")
def list_cycles(store: LTM, asked: Listing) -> Page[Cycle]:
    """List cycles, newest first. The cursor is `before`."""
    found = database_of(store).read(partial(latest_cycles, limit=asked.limit + 1, **without_limit(asked)))
    return page(found, asked.limit, lambda cycle: cycle.id)


@routes.add("GET", "/cycles/{id}/trace")
def get_trace(store: LTM, asked: One) -> Trace:
    """Report what a cycle was shown and what it did."""
    return database_of(store).read(lambda tx: trace(tx, asked.id))


@routes.add("POST", "/cycles/{id}/retry", 204)
def retry_cycle(store: LTM, asked: Retry) -> None:
    """Queue a dead letter again."""
    database_of(store).write(lambda tx: cycles.retry(tx, asked.id, asked.fresh))


@routes.add("GET", "/rom")
def list_rom(store: LTM, asked: Input) -> list[RomValue]:
    """List the ROM values that were set at run time. Those of a config's sources are in each cycle."""
    return database_of(store).read(shared_rom.stored_values)


@routes.add("PUT", "/rom/{name}")
def set_rom(store: LTM, asked: RomSetting) -> RomValue:
    """Set a ROM value. Each brain in its scope sees it from its next cycle on."""

    def write(tx: Transaction) -> RomValue:
        scope = asked.scope and roster.directory_of(tx).scope(asked.scope)
        given = shared_rom.checked_value(asked.name, asked.value, scope)
        shared_rom.set_value(tx, given)
        return given

    return database_of(store).write(write)


@routes.add("DELETE", "/rom/{name}", 204)
def unset_rom(store: LTM, asked: RomName) -> None:
    """Take back a ROM value that was set at run time."""
    database_of(store).write(lambda tx: shared_rom.unset_value(tx, asked.name, asked.scope))
