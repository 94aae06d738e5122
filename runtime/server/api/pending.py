"""Routes for what brains ask of a person: approvals and questions."""

from typing import Annotated

from fastapi import Body, Query

from ltm import LTM
from ltm.execution import pending
from ltm.execution.inbox import PERSON
from ltm.execution.pending import Decision, Pending, Verdict
from ltm.store import transactions_of
from runtime.server.access import Grant, Refusal
from runtime.server.inputs import Granted, InNamespace, Input, Number, NumberInPath, Store
from runtime.server.paging import Limit, Page, page
from runtime.server.router import Router

router = Router()


class PendingListing(InNamespace):
    thread: str | None = None
    """Only what is asked for this conversation."""
    after: Number = 0
    """Only items above this id."""
    limit: Limit = 100


class Approval(Input):
    by: str = PERSON
    """Who decides. The trace keeps it."""


class Denial(Approval):
    reason: str = ""
    """The brain is told it."""


class PersonsAnswer(Approval):
    text: str


@router.get("/pending")
def list_pending(store: Store, asked: Annotated[PendingListing, Query()]) -> Page[Pending]:
    """List the approvals and questions that wait for a person, oldest first. The cursor is `after`."""
    db = transactions_of(asked.enter(store))
    found = db.read(lambda tx: pending.listing(tx, asked.limit + 1, asked.after, asked.thread))
    return page(found, asked.limit, lambda item: item.id)


@router.post("/pending/{id}/approve")
def approve_pending(
    store: Store, grant: Granted, id: NumberInPath, asked: Annotated[Approval, Body(default_factory=Approval)]
) -> Decision:
    """Let a call run, once.

    The first decision stands. Making the same one again returns it, and any other is a conflict. A token
    that is bound to a namespace may not approve, or a customer could approve their own refund.
    """
    if grant.namespace is not None:
        transactions_of(store).read(lambda tx: pending.get(tx, id))
        raise Refusal(
            403, "A token that is bound to a namespace may not approve. Use the server's own token."
        )
    return _decide(store, grant, id, "approved", "", asked.by)


@router.post("/pending/{id}/deny")
def deny_pending(
    store: Store, grant: Granted, id: NumberInPath, asked: Annotated[Denial, Body(default_factory=Denial)]
) -> Decision:
    """Refuse a call, or decline to answer a question."""
    return _decide(store, grant, id, "denied", asked.reason, asked.by)


@router.post("/pending/{id}/answer")
def answer_pending(store: Store, grant: Granted, id: NumberInPath, asked: PersonsAnswer) -> Decision:
    """Answer a question."""
    return _decide(store, grant, id, "answered", asked.text, asked.by)


def _decide(store: LTM, grant: Grant, id: int, verdict: Verdict, text: str, by: str) -> Decision:
    """The holder of a bound token may give any name, so the record says that it was such a token."""
    who = by if grant.namespace is None else f"{by} (with a namespace's token)"
    return transactions_of(store).write(lambda tx: pending.decide(tx, id, verdict, text, who))
