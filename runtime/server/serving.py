"""Listening on a port, and running the application there under trio.

We accept the connections, and hypercorn speaks HTTP on each. Its own `serve` cannot end while a client has
stopped reading, and an error on one connection ends it, and with it a swarm in the same process.
"""

import errno
import logging
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import Any, cast

import trio
from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.config import Config
from hypercorn.trio.tcp_server import TCPServer
from hypercorn.trio.worker_context import WorkerContext
from hypercorn.typing import ConnectionState

from ltm import LTM
from runtime.errors import Failure
from runtime.runner import Runner
from runtime.server.access import ServerAccess
from runtime.server.app import application

PARTING = 0.2
"""Seconds that open connections get at the end. A live stream never ends by itself."""

LINGER = 120.0
"""Seconds that a request gets to end once its client has hung up, which may still be reading."""

_log = logging.getLogger(__name__)


class _Connection:
    """A stream that ends its `scope` some time after the client has gone. hypercorn may wait for ever."""

    def __init__(self, stream: trio.SocketStream, scope: trio.CancelScope) -> None:
        self.socket, self.send_eof = stream.socket, stream.send_eof
        self._stream = stream
        self._scope = scope

    async def send_all(self, data: bytes) -> None:
        with self._watched():
            await self._stream.send_all(data)

    async def receive_some(self, most: int) -> bytes:
        with self._watched():
            if not (data := await self._stream.receive_some(most)):
                self._wind_up()
            return data

    async def aclose(self) -> None:
        self._wind_up()
        await self._stream.aclose()

    @contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except trio.BrokenResourceError:
            self._wind_up()
            raise

    def _wind_up(self) -> None:
        self._scope.deadline = min(self._scope.deadline, trio.current_time() + LINGER)


def listen(host: str, port: int) -> socket.socket:
    """Take the port now, before any work that its being in use would make pointless."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            raise Failure(
                f"Port {port} is in use. Choose another with --port, or any with --port 0."
            ) from None
        raise Failure(
            f"Cannot listen on {host[:80]}, port {port}: {error}. Check --host and --port."
        ) from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


@asynccontextmanager
async def serving(
    store: LTM, listener: socket.socket, access: ServerAccess, runner: Runner | None = None
) -> AsyncIterator[None]:
    """Answer requests for as long as the block runs."""
    config, context = Config(), WorkerContext(max_requests=None)
    config.errorlog, config.include_server_header = _log, False
    app = ASGIWrapper(cast(Any, application(store, access, runner)))

    async def speak(stream: _Connection) -> None:
        await TCPServer(app, config, context, ConnectionState({}), cast(Any, stream)).run()

    listeners = [trio.SocketListener(trio.socket.from_stdlib_socket(listener.dup()))]
    async with trio.open_nursery() as connections:
        async with trio.open_nursery() as accepting:
            attend = partial(_attend, speak)
            await accepting.start(
                partial(trio.serve_listeners, attend, listeners, handler_nursery=connections)
            )
            yield
            accepting.cancel_scope.cancel()
        await context.terminated.set()
        connections.cancel_scope.relative_deadline = PARTING


async def _attend(speak: Callable[[_Connection], Awaitable[None]], stream: trio.SocketStream) -> None:
    async def close_when_cancelled() -> None:
        """hypercorn shields its sends, so only closing the socket ends one that is stuck."""
        async with stream:
            await trio.sleep_forever()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(close_when_cancelled)
        try:
            await speak(_Connection(stream, nursery.cancel_scope))
        except* Exception as group:
            _log.warning("A connection was dropped: %.200a", group.exceptions[0])
        nursery.cancel_scope.cancel()
