"""`brains dead list | retry | drop`."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import typer

from ltm import Conflict, NotFound
from ltm.db.database import Transaction
from ltm.execution import cycles
from ltm.store import database_of, transactions_of
from runtime.cli import groups, views
from runtime.cli.display import counted, note, one_line, show, show_json
from runtime.cli.options import Json, Limit, Namespace, Store
from runtime.cli.stores import open_in, open_store
from runtime.errors import Failure, UsageError

Cycles = Annotated[list[int] | None, typer.Argument(metavar="[CYCLE]...")]
Every = Annotated[bool, typer.Option("--all", help="Every dead letter.")]


@groups.dead.command("list")
def list_letters(
    limit: Limit = None, namespace: Namespace = None, store: Store = None, as_json: Json = False
) -> None:
    """List the messages whose cycles failed, and why.

    Example: brains dead list --store team.yaml
    """
    from runtime.reports.cycles import dead_letters

    with open_in(store, namespace) as ltm:
        letters = transactions_of(ltm).read(partial(dead_letters, limit=limit))
    if as_json:
        show_json(letters)
        return
    for letter in letters:
        message = f"{one_line(letter.message.speaker)}: {one_line(letter.message.text, 100)}"
        where = f" in {one_line(letter.namespace)}" if letter.namespace else ""
        show((f"[{letter.id}] ", "dim"), (letter.brain, "bold"), f"{where} for {message}")
        views.show_text(letter.error or "")
    if not letters:
        note("There is no dead letter.")


@groups.dead.command()
def retry(
    ids: Cycles = None,
    every: Every = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Start a new cycle, which may repeat what the old one did.")
    ] = False,
    store: Store = None,
) -> None:
    """Queue dead letters again. Each goes on from its last step, so nothing is done twice.

    Example: brains dead retry 17 18
    """
    _apply(store, ids, every, partial(cycles.retry, fresh=fresh), "Queued")


@groups.dead.command()
def drop(ids: Cycles = None, every: Every = False, store: Store = None) -> None:
    """Give up on dead letters. Their traces stay.

    Example: brains dead drop --all
    """
    _apply(store, ids, every, cycles.drop, "Dropped")


def _apply(
    store: str | None, ids: list[int] | None, every: bool, act: Callable[[Transaction, int], None], verb: str
) -> None:
    """One that is refused does not hold up the others."""
    if bool(ids) == every:
        raise UsageError("Give either the numbers of cycles, as `brains dead list` shows them, or --all.")

    def act_on_each(tx: Transaction) -> tuple[int, list[str]]:
        chosen, refusals = set(ids or (letter.id for letter in cycles.dead_letters(tx))), []
        for id in sorted(chosen):
            try:
                act(tx, id)
            except (Conflict, NotFound) as error:
                refusals.append(str(error))
        return len(chosen) - len(refusals), refusals

    with open_store(store) as ltm:
        done, refusals = database_of(ltm).write(act_on_each)
    show(f"{verb} {counted(done, 'dead letter')}.")
    if refusals:
        raise Failure("\n".join(refusals))
