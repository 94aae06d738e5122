"""The HTTP server on a loopback port, with a trio loop on a thread of its own."""

import threading
from concurrent.futures import Future
from contextlib import contextmanager

import httpx2
import trio

from runtime.server.access import ServerAccess
from runtime.server.serving import listen, serving, url_of

TOKEN = "may-write"
READ_TOKEN = "may-read"


@contextmanager
def served(store, swarm=None, port=0):
    """Yields the server's URL. A swarm, if one is given, runs beside it."""
    started, done = Future(), threading.Event()

    async def run(listener):
        access = ServerAccess("127.0.0.1", TOKEN, READ_TOKEN)
        async with serving(store, listener, access, swarm and swarm._runner), trio.open_nursery() as nursery:
            if swarm:
                nursery.start_soon(lambda: swarm.run(forever=True))
            started.set_result(url_of(listener))
            await trio.to_thread.run_sync(done.wait)
            nursery.cancel_scope.cancel()

    with listen("127.0.0.1", port) as listener:
        thread = threading.Thread(target=trio.run, args=(run, listener), daemon=True)
        thread.start()
        try:
            yield started.result(60)
        finally:
            done.set()
            thread.join(60)
            assert not thread.is_alive(), "The server did not stop."


def client_of(url, token=TOKEN):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx2.Client(base_url=f"{url}api/v1", headers=headers, timeout=60, trust_env=False)
