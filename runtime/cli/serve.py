"""`brains serve`, and the same server for `brains run --serve`."""

import os
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, Self, TypeVar

import typer

from ltm import LTM
from runtime.cli import logs
from runtime.cli.display import note, show
from runtime.cli.groups import app
from runtime.cli.options import Store
from runtime.cli.stores import open_store
from runtime.errors import UsageError

if TYPE_CHECKING:
    from runtime.runner import Runner

T = TypeVar("T")

HOST = "127.0.0.1"
PORT = 8642

Port = Annotated[
    int | None, typer.Option(min=0, max=65535, help=f"The port to serve on, or 0 for any. Default: {PORT}.")
]


@app.command()
def serve(
    store: Store = None,
    port: Port = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = HOST,
    token: Annotated[
        str | None,
        typer.Option(help="The token for reading and writing. Default: BRAINS_TOKEN, or a new one."),
    ] = None,
    read_token: Annotated[
        str | None, typer.Option(help="The token for reading only. Default: BRAINS_READ_TOKEN.")
    ] = None,
) -> None:
    """Serve the inspector and the HTTP API, whether or not a swarm is running on the store.

    Example: brains serve --store team.db
    """
    import trio

    from runtime.cli.signals import STOPS, heeding

    async def until_signal() -> None:
        stopped = trio.Event()
        async with heeding(stopped.set, *STOPS):
            await site.beside(ltm, stopped.wait)

    logs.set_up(None, as_json=False)
    with Site(port, host, token, read_token) as site, open_store(store, create=True) as ltm:
        trio.run(until_signal)


class Site:
    """A port that is taken, and the tokens for it. A token is printed only if it was made here."""

    def __init__(
        self,
        port: int | None,
        host: str = HOST,
        token: str | None = None,
        read_token: str | None = None,
        say: Callable[[str], None] = show,
    ) -> None:
        from runtime.server.access import ServerAccess, new_token
        from runtime.server.serving import listen

        if not host.strip():
            raise UsageError("--host is empty. Give an address, such as 127.0.0.1.")
        self._given = token or os.getenv("BRAINS_TOKEN"), read_token or os.getenv("BRAINS_READ_TOKEN")
        self._access = ServerAccess(host, *(given or new_token() for given in self._given))
        self._listener = listen(host, PORT if port is None else port)
        self._say = say

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.close()

    async def beside(self, store: LTM, work: Callable[[], Awaitable[T]], runner: "Runner | None" = None) -> T:
        """Serve until `work` returns."""
        from runtime.server.serving import serving

        async with serving(store, self._listener, self._access, runner):
            self._announce()
            return await work()

    def _announce(self) -> None:
        from runtime.server.access import is_loopback
        from runtime.server.serving import url_of

        url, access = url_of(self._listener), self._access
        self._say(f"Inspector: {url}" + ("" if self._given[0] else f"#token={access.token}"))
        if not any(self._given):
            self._say(f"Read-only: {url}#token={access.read_token}")
        if not is_loopback(access.host):
            note("Other machines can reach this server, and its traffic is not encrypted.")
