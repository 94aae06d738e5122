"""Routes that follow the trail of who saw what, back and forward, and that undo along it."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from runtime.documents import Reverted, reverted
from runtime.reports.lineage import ImpactReport, Origins, Why, impact, origins, why
from runtime.server.api.memories import IdInPath
from runtime.server.inputs import AsOf, InNamespace, Number, NumberInPath, Store
from runtime.server.router import Router

router = Router()

Cycles = Annotated[int, Field(ge=1, le=100_000, description="The most cycles to follow, nearest first.")]


class Back(InNamespace):
    limit: Cycles = 20


class ImpactQuery(InNamespace):
    limit: Cycles = 1_000


class Reverting(InNamespace):
    author: str | None = None
    """Whose writes to undo. Give this, `cycle`, or both."""
    cycle: Number | None = None
    since: AsOf = None
    """Only what was written after this time or commit."""
    until: AsOf = None
    """Only what was written up to this time or commit."""
    cascade: bool = False
    """Also undo what rests on those writes."""
    preview: bool = False
    """Only say what would be undone."""


@router.get("/memories/{id}/why")
def explain_memory(store: Store, id: IdInPath, asked: Annotated[Back, Query()]) -> Why:
    """Report all that a version came from, and the cycles that later saw it."""
    return why(asked.enter(store), id, limit=asked.limit)


@router.get("/cycles/{id}/why")
def explain_cycle(store: Store, id: NumberInPath, asked: Annotated[Back, Query()]) -> Origins:
    """Report all that a cycle saw, and what that came from."""
    return origins(asked.enter(store), id, None, asked.limit)


@router.get("/blocks/{id}/why")
def explain_turn(store: Store, id: NumberInPath, asked: Annotated[Back, Query()]) -> Origins:
    """Report all that a turn came from."""
    return origins(asked.enter(store), None, id, asked.limit)


@router.get("/memories/{id}/impact")
def follow_memory(store: Store, id: IdInPath, asked: Annotated[ImpactQuery, Query()]) -> ImpactReport:
    """Report all that may rest on a version, or without one, on any version of the memory."""
    return impact(asked.enter(store), id, limit=asked.limit)


@router.get("/cycles/{id}/impact")
def follow_cycle(store: Store, id: NumberInPath, asked: Annotated[ImpactQuery, Query()]) -> ImpactReport:
    """Report what a cycle wrote and said, and all that may rest on that."""
    return impact(asked.enter(store), cycle=id, limit=asked.limit)


@router.get("/blocks/{id}/impact")
def follow_turn(store: Store, id: NumberInPath, asked: Annotated[ImpactQuery, Query()]) -> ImpactReport:
    """Report all that may rest on a turn."""
    return impact(asked.enter(store), block=id, limit=asked.limit)


@router.post("/revert")
def revert_writes(store: Store, asked: Reverting) -> Reverted:
    """Undo what an author or a cycle wrote, except where others have written since."""
    reversal = asked.enter(store).revert(**asked.arguments())
    return reverted(reversal, applied=bool(reversal.undone) and not asked.preview)
