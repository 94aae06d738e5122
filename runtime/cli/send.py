"""`brains send`."""

from typing import Annotated

import typer

from ltm.execution import inbox, workers
from ltm.store import database_of
from runtime.cli.display import note, show, show_json
from runtime.cli.groups import app
from runtime.cli.options import Json, Store, as_usage, directory_of, open_store


@app.command()
def send(
    to: Annotated[str, typer.Argument(metavar="ADDRESS", help="Agent:Brain.")],
    text: Annotated[str, typer.Argument(metavar="TEXT")],
    thread: Annotated[str | None, typer.Option(help="Default: your own thread with that brain.")] = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Give a brain a message. A running swarm takes it at once, and else the next run does.

    Example: brains send Ops:Reporter "What is left to do?" --store team.yaml
    """
    directory = directory_of(store)
    with as_usage():
        recipient = directory.resolve(to)
    with open_store(store, create=True) as ltm:
        db = database_of(ltm)
        block = db.write(lambda tx: inbox.post(tx, recipient, text, thread=thread))
        running = db.read(workers.living)
    if as_json:
        show_json(block)
    else:
        show(f"Sent to {recipient} as block {block.id}.")
    if not running:
        note("No swarm is running on this store. The message waits for the next `brains run`.")
