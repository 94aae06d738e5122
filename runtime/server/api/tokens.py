"""Routes for the tokens that are bound to a namespace."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Query

from ltm import tokens
from ltm.store import database_of
from runtime.server.inputs import Input, WholeStore
from runtime.server.router import Router

router = Router()


class Holder(Input):
    namespace: str


class Wanted(Holder):
    read_only: bool = False


@dataclass(frozen=True)
class Token:
    """This is the only time that it is shown."""

    token: str


@router.post("/tokens", status_code=201)
def create_token(store: WholeStore, asked: Wanted) -> Token:
    """Make a token that is bound to a namespace. It has the store as a cycle there has it."""
    return Token(database_of(store).write(lambda tx: tokens.issue(tx, asked.namespace, not asked.read_only)))


@router.delete("/tokens", status_code=204)
def revoke_tokens(store: WholeStore, asked: Annotated[Holder, Query()]) -> None:
    """End every token of a namespace."""
    database_of(store).write(lambda tx: tokens.revoke(tx, asked.namespace))
