"""`brains chat`."""

from pathlib import Path
from typing import Annotated

import typer

from runtime.cli import logs, options, stores
from runtime.cli.display import note, out
from runtime.cli.groups import app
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
    namespace: options.ToNamespace = None,
) -> None:
    """Talk to an agent that remembers. Type /help for its commands. It also reads from a pipe.

    Example: brains chat --name Ana
    """
    import trio

    from runtime import config
    from runtime.cli import narrator
    from runtime.cli.chat.session import Chat
    from runtime.runner import Runner

    logs.set_up("error", as_json=False)
    location = stores.location_of(store) if store or not file else None
    runner = Runner(config.load(file or examples() / "companion.yaml"), location)
    with options.as_usage("--to: "):
        address = runner.directory.resolve(to or runner.directory.roles[0].address)
    if out.is_terminal:
        note((f"Talking to {address}. /help lists the commands, and Ctrl-D leaves.", "dim"))
    summary = trio.run(Chat(runner, address, name, thread, namespace).run)
    narrator.show_troubles(summary, stores.spelt(store, file), stores.command_line("chat", file, store))
    raise typer.Exit(0 if summary.ok else 1)
