"""`brains namespace list | token | revoke`."""

from typing import Annotated

import typer

from ltm import tokens
from ltm.store import database_of
from runtime.cli import groups
from runtime.cli.display import counted, note, one_line, show, show_json
from runtime.cli.options import Json, Store
from runtime.cli.stores import open_store

Name = Annotated[str, typer.Argument(metavar="NAMESPACE", help="A path, such as acme/alice.")]


@groups.namespace.command("list")
def list_namespaces(store: Store = None, as_json: Json = False) -> None:
    """List the namespaces that have a memory or a turn.

    Example: brains namespace list --store team.yaml
    """
    with open_store(store) as ltm:
        paths = ltm.namespaces()
    if as_json:
        show_json(paths)
    elif paths:
        show("\n".join(one_line(path, 400) for path in paths))
    else:
        note("There is no namespace. All is shared.")


@groups.namespace.command()
def token(
    namespace: Name,
    read_only: Annotated[bool, typer.Option("--read-only", help="It may not write or send.")] = False,
    store: Store = None,
) -> None:
    """Print a new HTTP token that is bound to a namespace.

    Example: brains namespace token acme/alice --store team.yaml
    """
    with open_store(store, create=True) as ltm:
        show(database_of(ltm).write(lambda tx: tokens.issue(tx, namespace, not read_only)))


@groups.namespace.command()
def revoke(namespace: Name, store: Store = None) -> None:
    """End every HTTP token of a namespace.

    Example: brains namespace revoke acme/alice
    """
    with open_store(store) as ltm:
        count = database_of(ltm).write(lambda tx: tokens.revoke(tx, namespace))
    show(f"Revoked {counted(count, 'token')}.")
