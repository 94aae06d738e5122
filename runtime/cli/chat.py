"""`brains chat`."""

from pathlib import Path
from typing import Annotated

import typer

from ltm import NotFound
from runtime.cli import options
from runtime.cli.groups import app
from runtime.display import note, out
from runtime.errors import UsageError
from runtime.examples import examples


@app.command()
def chat(
    file: Annotated[
        Path | None, typer.Argument(metavar="[CONFIG]", help="Default: a companion on the local model.")
    ] = None,
    store: options.SwarmStore = None,
    to: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Default: the first brain.")] = None,
    name: Annotated[str, typer.Option(help="Your name, for the facts that are learned about you.")] = "user",
    thread: Annotated[str | None, typer.Option(help="Go on with this thread, such as a branch.")] = None,
) -> None:
    """Talk to an agent that remembers. Type /help for its commands. It also reads from a pipe.

    Example: brains chat --name Ana
    """
    import trio

    from runtime import logs, narrator
    from runtime.chat.session import Chat
    from runtime.swarm import Swarm

    logs.set_up("error", as_json=False)
    location = options.location_of(store) if store or not file else None
    swarm = Swarm.from_yaml(file or examples() / "companion.yaml", store=location)
    try:
        address = swarm._directory.resolve(to or swarm._directory.roles[0].address)
    except NotFound as error:
        raise UsageError(f"--to: {error}") from None
    role = swarm._directory.role_of(address)
    assert role is not None
    if out.is_terminal:
        note((f"Talking to {address}. /help lists the commands, and Ctrl-D leaves.", "dim"))
    summary = trio.run(Chat(swarm, role, address, name, thread).run)
    narrator.show_troubles(summary, options.spelt(store, file))
    raise typer.Exit(0 if summary.ok else 1)
