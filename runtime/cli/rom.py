"""`brains rom set | unset | list`."""

from typing import Annotated

import typer

from ltm.store import database_of
from runtime.cli.display import note, one_line, show, show_json, show_table
from runtime.cli.groups import rom
from runtime.cli.options import Json, Store, as_usage
from runtime.cli.stores import directory_of, is_config, open_store

Name = Annotated[str, typer.Argument(metavar="NAME")]
Scope = Annotated[str, typer.Option(metavar="AGENT[:BRAIN]", help="For these only. Default: the swarm.")]


@rom.command("set")
def set_value(
    name: Name, value: Annotated[str, typer.Argument(metavar="VALUE")], scope: Scope = "", store: Store = None
) -> None:
    """Give a ROM value, from each brain's next cycle on. It hides the config's, and outlasts a restart.

    Example: brains rom set mode quiet --scope Ops --store team.yaml
    """
    from runtime import shared_rom

    if scope:
        directory = directory_of(store)
        with as_usage("--scope: "):
            scope = directory.scope(scope)
    given = shared_rom.checked_value(name, value, scope)
    with open_store(store, create=is_config(store)) as ltm:
        database_of(ltm).write(lambda tx: shared_rom.set_value(tx, given))
    show(f"Set {one_line(given.name)} for {scope or 'the swarm'}.")


@rom.command()
def unset(name: Name, scope: Scope = "", store: Store = None) -> None:
    """Undo `brains rom set`, so that the config's value shows again if there is one.

    Example: brains rom unset mode --scope Ops
    """
    from runtime import shared_rom

    with open_store(store) as ltm:
        was = database_of(ltm).write(lambda tx: shared_rom.unset_value(tx, name, scope))
    show(f"Unset {one_line(was.name)} for {was.scope or 'the swarm'}.")


@rom.command("list")
def list_values(store: Store = None, as_json: Json = False) -> None:
    """List the values that were set. `brains trace` shows the whole ROM of a cycle.

    Example: brains rom list --json
    """
    from runtime import shared_rom

    with open_store(store) as ltm:
        values = database_of(ltm).read(shared_rom.stored_values)
    if as_json:
        show_json(values)
    elif values:
        show_table(["scope", "name", "value"], [(v.scope or "(swarm)", v.name, v.value) for v in values])
    else:
        note("No value is set.")
