"""Connections that are kept between uses, and made anew when they have been lost."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ltm.db.postgres.connection import Connection, Fault


class Pool:
    """At most `size` connections, each made when it is first needed."""

    def __init__(self, connect: Callable[[], Connection], size: int) -> None:
        self._connect = connect
        self._room = threading.BoundedSemaphore(size)
        self._idle: list[Connection] = []
        self._closed = False

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        with self._room:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._connect()
            try:
                yield connection
            finally:
                if not connection.closed:
                    self._idle.append(connection)
                if self._closed or connection.closed:  # What ended one has likely ended the others.
                    self._empty()

    def close(self) -> None:
        """A connection that is in use is closed when it comes back."""
        self._closed = True
        self._empty()

    def _empty(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()


class CommitListener:
    """Hears of commits. Any number of threads may sleep on its one connection."""

    def __init__(self, connect: Callable[[], Connection], channel: str) -> None:
        self._heard = 0
        self._connect = connect
        self._channel = channel
        self._pool = Pool(self._listen, 1)
        self._listening = threading.Lock()

    def catch_up(self) -> int:
        """Take in the notifications that have come, and return what to pass to `sleep`."""
        self.sleep(self._heard, 0)
        return self._heard

    def sleep(self, heard: int, seconds: float) -> None:
        """Return early if more has been heard. Where nothing can be heard, this is a plain sleep."""
        if not self._listening.acquire(timeout=seconds):
            return
        try:
            with self._pool.connection() as connection:
                if self._heard == heard and connection.hears(seconds):
                    self._heard += 1
        except Fault:
            time.sleep(seconds)
        finally:
            self._listening.release()

    def close(self) -> None:
        self._pool.close()

    def _listen(self) -> Connection:
        connection = self._connect()
        if connection.run("SELECT pg_is_in_recovery()") == [(False,)]:  # A standby refuses to LISTEN.
            connection.run(f"LISTEN {self._channel}")
        self._heard += 1  # A commit may have come before this.
        return connection
