"""Routes for the swarm: its brains, their cycles, and ROM."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from ltm import LTM, NotFound
from ltm.backend import Transaction, blocks, checked_label, cycles, database_of, fold, state
from runtime import roster
from runtime.documents import document
from runtime.reports.status import cycle_document, status
from runtime.reports.trace import trace
from runtime.server.routing import Input, Limit, Number, Page, Routes, page
from runtime.shared_rom import SharedROM

routes = Routes()

Report = dict[str, Any]


class Recent(Input):
    blocks: Annotated[int, Field(ge=1, le=1_000_000)] = 20_000
    """How many of the latest blocks to look at."""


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
class RomValue:
    name: str
    scope: str
    value: str


@routes.add("GET", "/session")
def get_session(store: LTM, asked: Input) -> Session:
    """Name the store, and say whether this token may write."""
    db = database_of(store)
    return Session(db.path.name if db.path else db.name, asked._may_write)


@routes.add("GET", "/status")
def get_status(store: LTM, asked: Input) -> Report:
    """Report each brain's state, queue, tokens, cost and RAM, as `brains status --json` does."""
    return database_of(store).read(status)


@routes.add("GET", "/traffic")
def list_traffic(store: LTM, asked: Recent) -> list[Traffic]:
    """Count who has lately sent how many messages to whom, the busiest first."""
    sql = (
        "SELECT speaker, recipient, count(*) FROM blocks WHERE id > (SELECT max(id) FROM blocks) - ? "
        "AND recipient IS NOT NULL AND kind <> 'system' GROUP BY speaker, recipient ORDER BY 3 DESC, 1, 2"
    )
    return [Traffic(*row) for row in database_of(store).read(lambda tx: tx.rows(sql, asked.blocks))]


@routes.add("GET", "/cycles")
def list_cycles(store: LTM, asked: Listing) -> Page[Report]:
    """List cycles, newest first, each with its `message` and the `turns` it spoke. The cursor is `before`."""
    brain = None if asked.brain is None else checked_label(asked.brain, "brain")
    tests = {"id > ?": 0, "brain = ?": brain, "state = ?": asked.state, "id < ?": asked.before}
    given = {sql: value for sql, value in tests.items() if value is not None}

    def read(tx: Transaction) -> list[Report]:
        where = f"{' AND '.join(given)} ORDER BY id DESC LIMIT ?"
        found = cycles.select(tx, where, *given.values(), asked.limit + 1)
        return [cycle_document(tx, cycle) | {"turns": _turns(tx, cycle.id)} for cycle in found]

    return page(database_of(store).read(read), asked.limit, lambda cycle: cycle["id"])


@routes.add("GET", "/cycles/{id}")
def get_cycle(store: LTM, asked: One) -> Report:
    """Report what a cycle was shown and what it did, as `brains trace --json` does."""
    return database_of(store).read(lambda tx: trace(tx, asked.id))


@routes.add("POST", "/cycles/{id}/retry", 204)
def retry_cycle(store: LTM, asked: Retry) -> None:
    """Queue a dead letter again."""
    database_of(store).write(lambda tx: cycles.retry(tx, asked.id, asked.fresh))


@routes.add("GET", "/rom")
def list_rom(store: LTM, asked: Input) -> list[RomValue]:
    """List the ROM values that were set at run time. Those of a config's sources are in each cycle."""
    stored = database_of(store).read(state.get_rom)
    return [RomValue(name, scope, value) for (scope, name), value in sorted(stored.items())]


@routes.add("PUT", "/rom/{name}")
def set_rom(store: LTM, asked: RomSetting) -> RomValue:
    """Set a ROM value. Each brain in its scope sees it from its next cycle on."""
    db = database_of(store)
    scope = db.read(lambda tx: _scope(tx, asked.scope))
    SharedROM(None, db.write).set(asked.name, asked.value, scope)
    return RomValue(asked.name, scope, asked.value)


@routes.add("DELETE", "/rom/{name}", 204)
def unset_rom(store: LTM, asked: RomName) -> None:
    """Take back a ROM value that was set at run time."""

    def unset(tx: Transaction) -> None:
        scope = _scope(tx, asked.scope)
        if (scope, asked.name) not in state.get_rom(tx):
            raise NotFound(f"No ROM value {asked.name[:80]!r} was set for {scope or 'the whole swarm'}.")
        state.put_rom(tx, scope, asked.name, None)

    database_of(store).write(unset)


def _turns(tx: Transaction, cycle: int) -> Any:
    return document(blocks.select(tx, "b.cycle = ? AND b.thread IS NOT NULL ORDER BY b.id", cycle))


def _scope(tx: Transaction, scope: str) -> str:
    """An agent or an address, as the swarm spells it."""
    directory = roster.directory_of(tx)
    agents = {fold(role.agent): role.agent for role in directory.roles}
    return scope and (agents.get(fold(scope)) or directory.resolve(scope))
