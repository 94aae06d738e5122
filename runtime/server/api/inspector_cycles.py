"""The route behind the inspector's list of cycles. It changes with that, and is promised to nobody else."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from fastapi import Query
from pydantic import Field

from ltm import Block, NotFound
from ltm.db.database import Transaction
from ltm.execution import cycle_search, cycles
from ltm.execution.cycle_search import Criteria
from ltm.execution.cycles import CycleRecord
from ltm.ids import fold
from ltm.limits import encodable
from ltm.store import database_of
from ltm.timeline import traffic
from runtime import roster
from runtime.errors import UsageError
from runtime.reports.cycles import Cycle, cycle_of
from runtime.server.inputs import Input, Number, Time, WholeStore
from runtime.server.paging import Limit
from runtime.server.router import Router

router = Router("/api/inspector", include_in_schema=False)

LONGEST_SEARCH = 200

_PHRASE = re.compile(r'["“”]([^"“”]+)["“”]?|([^\s"“”]+)')
_NUMBER = re.compile(r"\s*(?:cycle\s*|#)?([0-9]{1,15})\s*", re.IGNORECASE)


class CycleQuery(Input):
    query: str = ""
    """Words and "quoted phrases", or a cycle's number."""
    brain: Annotated[str, Field(max_length=500)] = ""
    """A brain, a role or an agent, in any case."""
    state: cycles.State | None = None
    since: Time = None
    until: Time = None
    before: Number | None = None
    after: Number | None = None
    limit: Limit = 100


@dataclass(frozen=True)
class CycleTurns:
    cycle: Cycle
    turns: list[Block]


@dataclass(frozen=True)
class Exchanges:
    """One page, newest first. `numbered` is the cycle whose number was sought, whatever the filters.

    `phrases` are what was looked for, and `roles` those of all the brains that have run a cycle.
    """

    items: list[CycleTurns]
    has_newer: bool
    has_older: bool
    numbered: CycleTurns | None
    phrases: list[str]
    roles: list[str]


@router.get("/exchanges")
def list_exchanges(store: WholeStore, asked: Annotated[CycleQuery, Query()]) -> Exchanges:
    """Find cycles, each with the turns that it spoke."""
    if len(asked.query) > LONGEST_SEARCH:
        raise UsageError(f"The search has {len(asked.query):,} characters. Shorten it to {LONGEST_SEARCH}.")
    text = encodable(asked.query).replace("\0", " ")
    phrases = [quoted or word for quoted, word in _PHRASE.findall(text)]

    def read(tx: Transaction) -> Exchanges:
        roles = _roles(tx)
        brains = _named(asked.brain, roles) if asked.brain.strip() else None
        criteria = Criteria(brains, asked.state, asked.since, asked.until, phrases)
        found, has_newer, has_older = _page(tx, criteria, asked)
        items = [_exchange(tx, record) for record in found]
        return Exchanges(items, has_newer, has_older, _numbered(tx, text), phrases, sorted({*roles.values()}))

    return database_of(store).read(read)


def _page(tx: Transaction, criteria: Criteria, asked: CycleQuery) -> tuple[list[CycleRecord], bool, bool]:
    """The cycles, and whether there are newer and older ones. Paging up ends on a full first page."""
    limit, before = asked.limit, asked.before
    if asked.after is not None:
        above = cycle_search.oldest(tx, criteria, limit + 1, asked.after)
        if len(above) > limit:
            return above[:limit][::-1], True, bool(cycle_search.newest(tx, criteria, 1, asked.after + 1))
        before = None
    found = cycle_search.newest(tx, criteria, limit + 1, before)
    has_newer = before is not None and bool(cycle_search.oldest(tx, criteria, 1, before - 1))
    return found[:limit], has_newer, len(found) > limit


def _roles(tx: Transaction) -> dict[str, str]:
    """Each brain that has run a cycle, with its role, even if it has since left the config."""
    directory = roster.directory_of(tx)
    roles = {brain: directory.former_role_of(brain) for brain in cycles.totals(tx)}
    return {brain: role.address if role else brain for brain, role in roles.items()}


def _named(name: str, roles: dict[str, str]) -> list[str]:
    """The brains that go by this name. If none does, it may be half typed: those that have it in theirs."""
    wanted = fold(name.strip())

    def names(brain: str) -> set[str]:
        return {fold(each) for address in (brain, roles[brain]) for each in (address, *address.split(":"))}

    exact = [brain for brain in roles if wanted in names(brain)]
    return exact or [brain for brain in roles if wanted in fold(brain)]


def _numbered(tx: Transaction, text: str) -> CycleTurns | None:
    if number := _NUMBER.fullmatch(text):
        with suppress(NotFound):
            return _exchange(tx, cycles.get(tx, int(number[1])))
    return None


def _exchange(tx: Transaction, record: CycleRecord) -> CycleTurns:
    return CycleTurns(cycle_of(tx, record), traffic.turns_of_cycle(tx, record.id))
