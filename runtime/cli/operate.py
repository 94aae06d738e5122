"""`brains status | send`, `brains rom set | unset | list` and `brains store prune`."""

from difflib import get_close_matches
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ltm import NotFound
from ltm.backend import checked_label, checked_text, database_of, fold, inbox, pruning, state, workers
from runtime.cli import groups
from runtime.cli.options import MOMENT, Json, Store, location_of, open_store, understood
from runtime.display import counted, note, one_line, show, show_json, show_table
from runtime.documents import document
from runtime.errors import UsageError

if TYPE_CHECKING:
    from brains.host import Directory

BRAINS_SHOWN = 50

Name = Annotated[str, typer.Argument(metavar="NAME")]
Scope = Annotated[str, typer.Option(metavar="AGENT[:BRAIN]", help="For these only. Default: the swarm.")]


@groups.app.command()
def status(
    everything: Annotated[bool, typer.Option("--all", help="List every brain of a large swarm.")] = False,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Show what each brain is doing, what waits for it and what it has used.

    Example: brains status --store team.yaml
    """
    from runtime.reports import status as report

    with open_store(store) as ltm:
        found = database_of(ltm).read(report.status)
    if as_json:
        show_json(found)
        return
    _show_brains(found["brains"], everything)
    for role in found["roles"]:
        if role["queue"]:
            show(f"{counted(role['queue'], 'message')} for any free {role['address']}.")
    places = ", ".join(f"process {worker['pid']} on {worker['host']}" for worker in found["workers"])
    show(f"Running in {places}." if places else "Not running.")
    if found["dead"]:
        show((counted(found["dead"], "dead letter"), "red"), ". See them with: brains dead list")


@groups.app.command()
def send(
    address: Annotated[str, typer.Argument(metavar="ADDRESS", help="Agent:Brain.")],
    text: Annotated[str, typer.Argument(metavar="TEXT")],
    thread: Annotated[str | None, typer.Option(help="Default: your own thread with that brain.")] = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Give a brain a message. A running swarm takes it at once, and else the next run does.

    Example: brains send Ops:Reporter "What is left to do?" --store team.yaml
    """
    recipient = _address(_directory(store), address)
    with open_store(store, create=True) as ltm:
        db = database_of(ltm)
        block = db.write(lambda tx: inbox.post(tx, recipient, text, thread=thread))
        running = db.read(workers.living)
    if as_json:
        show_json(document(block))
    else:
        show(f"Sent to {recipient} as block {block.id}.")
    if not running:
        note("No swarm is running on this store. The message waits for the next `brains run`.")


@groups.rom.command("set")
def set_value(
    name: Name, value: Annotated[str, typer.Argument(metavar="VALUE")], scope: Scope = "", store: Store = None
) -> None:
    """Give a ROM value, from each brain's next cycle on. It hides the config's, and outlasts a restart.

    Example: brains rom set mode quiet --scope Ops --store team.yaml
    """
    from runtime.shared_rom import MAX_VALUE

    name, value = checked_label(name, "ROM name"), checked_text(value, "ROM value", MAX_VALUE)
    scope = scope and _checked_scope(_directory(store), scope)
    with open_store(store, create=_is_config(store)) as ltm:
        database_of(ltm).write(lambda tx: state.put_rom(tx, scope, name, value))
    show(f"Set {name} for {scope or 'the swarm'}.")


@groups.rom.command()
def unset(name: Name, scope: Scope = "", store: Store = None) -> None:
    """Undo `brains rom set`, so that the config's value shows again if there is one.

    Example: brains rom unset mode --scope Ops
    """
    with open_store(store) as ltm:
        db = database_of(ltm)
        scopes = [where for where, known in db.read(state.get_rom) if known == name]
        found = next((where for where in scopes if fold(where) == fold(scope)), None)
        if found is None:
            raise NotFound(f"{name[:80]!r} is not set for {scope or 'the swarm'}. See `brains rom list`.")
        db.write(lambda tx: state.put_rom(tx, found, name, None))
    show(f"Unset {name} for {found or 'the swarm'}.")


@groups.rom.command("list")
def list_values(store: Store = None, as_json: Json = False) -> None:
    """List the values that were set. `brains trace` shows the whole ROM of a cycle.

    Example: brains rom list --json
    """
    with open_store(store) as ltm:
        values = sorted(database_of(ltm).read(state.get_rom).items())
    if as_json:
        show_json([{"scope": scope, "name": name, "value": value} for (scope, name), value in values])
    elif values:
        show_table(["scope", "name", "value"], [(s or "(swarm)", name, value) for (s, name), value in values])
    else:
        note("No value is set.")


@groups.store.command()
def prune(
    before: Annotated[str, typer.Option(metavar="WHEN", help=f"Cycles that ended before {MOMENT}.")],
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Drop the journals, and so the traces, of old cycles. Every memory version and chat turn stays.

    Example: brains store prune --before "30 days ago"
    """
    with open_store(store) as ltm:
        db, moment = database_of(ltm), understood(ltm, before, "Before")
        pruned = pruning.prune(db, db.read(lambda tx: tx.instant(moment)))
    if as_json:
        show_json(pruned._asdict())
    else:
        dropped = f"{counted(pruned.blocks, 'block')} and {counted(pruned.parts, 'prompt part')}"
        show(f"Pruned {counted(pruned.cycles, 'cycle')}: {dropped}.")


def _show_brains(brains: list[dict[str, Any]], everything: bool) -> None:
    listed = brains
    if len(brains) > BRAINS_SHOWN and not everything:
        listed = sorted(brains, key=lambda brain: (brain["state"] == "idle", -brain["queue"]))[:BRAINS_SHOWN]
    headings = ["brain", "state", "queue", "cycles", "tokens in", "tokens out", "cost", "RAM"]
    show_table(headings, map(_row, listed))
    if len(listed) < len(brains):
        show(f"And {len(brains) - len(listed):,} more, which --all lists.")


def _row(brain: dict[str, Any]) -> list[str]:
    doing = brain["state"] + (f" cycle {brain['cycle']}" if brain["cycle"] else "")
    counts = [f"{brain[name]:,}" for name in ("queue", "cycles", "input_tokens", "output_tokens")]
    ram = f"{brain['ram']['tokens']:,} of {brain['ram']['budget']:,}"
    return [brain["address"], doing, *counts, f"{brain['cost']:,.4f}", ram]


def _is_config(store: str | None) -> bool:
    return store is not None and location_of(store) != store


def _directory(store: str | None) -> "Directory":
    """The brains of the YAML file that `--store` names, or else those that have run on the store."""
    from brains.host import Directory
    from runtime import config, roster

    if store and _is_config(store):
        return Directory(config.load(store).roles)
    with open_store(store) as ltm:
        directory = database_of(ltm).read(roster.directory_of)
    if not directory.roles:
        raise UsageError("No swarm has run on this store yet. Give its YAML file as --store.")
    return directory


def _checked_scope(directory: "Directory", scope: str) -> str:
    """An agent or an address, as the swarm spells it."""
    if ":" in scope:
        return _address(directory, scope)
    agents = {fold(role.agent): role.agent for role in directory.roles}
    if fold(scope) not in agents:
        near = get_close_matches(scope[:200], agents.values()) or list(agents.values())[:20]
        raise UsageError(f"There is no agent {one_line(scope, 80)!r}. Try: {', '.join(near)}.")
    return agents[fold(scope)]


def _address(directory: "Directory", address: str) -> str:
    try:
        return directory.resolve(address)
    except NotFound as error:
        raise UsageError(str(error)) from None
