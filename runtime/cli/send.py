"""`brains send`."""

from typing import Annotated

import typer

from ltm.execution import inbox, workers
from ltm.store import transactions_of
from runtime.cli.display import note, show, show_json
from runtime.cli.groups import app
from runtime.cli.options import Json, Speaker, Store, Thread, ToNamespace, as_usage
from runtime.cli.stores import directory_of, open_in


@app.command()
def send(
    to: Annotated[str, typer.Argument(metavar="ADDRESS", help="Agent:Brain.")],
    text: Annotated[str, typer.Argument(metavar="TEXT")],
    thread: Thread = None,
    namespace: ToNamespace = None,
    speaker: Speaker = inbox.PERSON,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Give a brain a message. A running swarm takes it at once, and else the next run does.

    Example: brains send Ops:Reporter "What is left to do?" --store team.yaml
    """
    directory = directory_of(store)
    with as_usage():
        recipient = directory.resolve(to)
    with open_in(store, namespace, create=True) as ltm:
        db = transactions_of(ltm)
        block = db.write(
            lambda tx: inbox.post(tx, recipient, text, sender=inbox.checked_speaker(speaker), thread=thread)
        )
        running = db.read(workers.living)
    if as_json:
        show_json(block)
    else:
        show(f"Sent to {recipient} as block {block.id}.")
    if not running:
        note("No swarm is running on this store. The message waits for the next `brains run`.")
