"""`brains mcp`."""

import signal
from typing import Annotated

import typer

from ltm.ids import is_name
from ltm.namespaces import optional_namespace
from runtime.cli import logs
from runtime.cli.groups import app
from runtime.cli.options import Store, ToNamespace
from runtime.cli.stores import open_store
from runtime.errors import UsageError


@app.command()
def mcp(
    address: Annotated[
        str, typer.Option("--as", metavar="AGENT:BRAIN", help="The author of what the client writes.")
    ],
    namespace: ToNamespace = None,
    store: Store = None,
) -> None:
    """Give an MCP client the memory tools, over stdin and stdout.

    Example: brains mcp --as Me:Editor --store team.db
    """
    agent, _, brain = address.partition(":")
    if not (is_name(agent) and is_name(brain)):
        raise UsageError(f"--as takes Agent:Brain, such as Me:Editor, not {address[:80]!r}.")

    optional_namespace(namespace)

    import trio

    from runtime.server.mcp import serve_stdio

    logs.set_up(None, as_json=False)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # The SDK's read of stdin cannot be cancelled.
    with open_store(store, create=True) as ltm:
        trio.run(serve_stdio, ltm, address, namespace)
