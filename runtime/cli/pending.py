"""`brains pending list | approve | deny | answer`."""

from collections.abc import Callable
from typing import Annotated

import typer
from rich.cells import chop_cells

from ltm.execution import pending, workers
from ltm.execution.inbox import PERSON
from ltm.execution.pending import Pending, Verdict
from ltm.store import database_of, transactions_of
from runtime.cli import groups
from runtime.cli.display import err, note, out, show, show_json, when
from runtime.cli.options import Json, Limit, Namespace, Store
from runtime.cli.stores import is_config, open_in, spelt
from runtime.reports.parked import spelt_out, visible

Id = Annotated[int, typer.Argument(metavar="ID", help="Its number, as `brains pending list` shows it.")]
By = Annotated[str, typer.Option(metavar="NAME", help="Who decides. The trace keeps it.")]

_MARGIN = "  | "


@groups.pending.command("list")
def list_pending(
    thread: Annotated[str | None, typer.Option(help="Only what is asked for this conversation.")] = None,
    namespace: Namespace = None,
    limit: Limit = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """List the calls that wait for approval and the questions that wait for an answer, oldest first.

    Example: brains pending list --store team.yaml
    """
    with open_in(store, namespace) as ltm:
        items = transactions_of(ltm).read(lambda tx: pending.listing(tx, limit, thread=thread))
    if as_json:
        show_json(items)
    elif items:
        show_items(items, spelt(store, None))
    else:
        note("Nothing waits for a person.")


@groups.pending.command()
def approve(
    id: Id, by: By = PERSON, namespace: Namespace = None, store: Store = None, as_json: Json = False
) -> None:
    """Let a call run, once, with the arguments that are listed. The first decision stands.

    Example: brains pending approve 3 --by Ana
    """
    _decide(store, namespace, id, "approved", "", by, as_json)


@groups.pending.command()
def deny(
    id: Id,
    reason: Annotated[str, typer.Argument(metavar="[REASON]", help="The brain is told it.")] = "",
    by: By = PERSON,
    namespace: Namespace = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Refuse a call, or decline to answer a question.

    Example: brains pending deny 3 "The order is over 30 days old."
    """
    _decide(store, namespace, id, "denied", reason, by, as_json)


@groups.pending.command()
def answer(
    id: Id,
    text: Annotated[str, typer.Argument(metavar="TEXT")],
    by: By = PERSON,
    namespace: Namespace = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Answer a brain's question.

    Example: brains pending answer 4 "The blue one."
    """
    _decide(store, namespace, id, "answered", text, by, as_json)


def show_items(items: list[Pending], store: str) -> None:
    """With the commands that decide them. `store` is what to pass to `--store` there."""
    for item in items:
        show_item(item)
    id = items[0].id if len(items) == 1 else "ID"
    if any(item.kind == "approval" for item in items):
        note(f"To approve: brains pending approve {id} --store {store}")
    if any(item.kind == "question" for item in items):
        note(f'To answer:  brains pending answer {id} "TEXT" --store {store}')
    note(f'To refuse:  brains pending deny {id} "REASON" --store {store}')


def show_item(item: Pending, say: Callable[..., None] = show) -> None:
    """Each line of the model's text has a margin, even where it wraps, so none can pass for ours."""
    asks = f" asks to call {visible(item.tool)}" if item.tool else " asks"
    facts = [f"cycle {item.cycle}", f"thread {visible(item.thread)}", f"asked {when(item.asked_at)}"]
    if item.namespace:
        facts.insert(1, f"namespace {visible(item.namespace)}")
    if item.expires_at:
        facts.append(f"expires {when(item.expires_at)}")
    say((f"Pending {item.id}: ", "yellow"), (item.brain, "bold"), asks, (f" ({', '.join(facts)})", "dim"))
    room = max(2, out.width - len(_MARGIN))
    for line in spelt_out(item):
        for part in chop_cells(line, room) if line and (out.is_terminal or err.is_terminal) else [line]:
            say((_MARGIN, "dim"), part)


def _decide(
    store: str | None, namespace: str | None, id: int, verdict: Verdict, text: str, by: str, as_json: bool
) -> None:
    with open_in(store, namespace) as ltm:
        made = transactions_of(ltm).write(lambda tx: pending.decide(tx, id, verdict, text, by))
        running = database_of(ltm).read(workers.living)
    if as_json:
        show_json(made)
    else:
        show(f"{id} was {visible(str(made))}.")
    if not running:
        file = spelt(store, None) if is_config(store) else "FILE"
        note(f"No swarm is running on this store. To go on: brains run {file}")
