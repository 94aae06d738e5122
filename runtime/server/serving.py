"""Listening on a port, and running the application there under trio."""

import errno
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, cast

import trio
from hypercorn.config import Config
from hypercorn.trio import serve

from ltm import LTM
from runtime.errors import Failure
from runtime.server.access import Access
from runtime.server.app import application

PARTING = 0.2
"""Seconds that open connections get at the end. A live stream never ends by itself."""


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
async def serving(store: LTM, listener: socket.socket, access: Access) -> AsyncIterator[None]:
    """Answer requests for as long as the block runs."""
    config, done = Config(), trio.Event()
    config.bind = [f"fd://{listener.dup().detach()}"]
    config.errorlog = logging.getLogger(__name__)
    config.graceful_timeout = PARTING
    config.include_server_header = False
    app = cast(Any, application(store, access))
    async with trio.open_nursery() as nursery:
        await nursery.start(partial(serve, app, config, shutdown_trigger=done.wait, mode="asgi"))
        yield
        done.set()
