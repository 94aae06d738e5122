"""Databases that last only while they are open."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import apsw

from ltm.db.database import Database, Transaction
from ltm.db.sqlite import SQLiteBase, SQLiteTransaction
from ltm.errors import StoreError
from ltm.times import Clock


class Temporary(SQLiteBase):
    """A private SQLite database, in which rows are checked or migrated before they are used.

    What does not fit in its cache goes to a file with no name, so that even a kill leaves no copy behind.
    """

    def __init__(self, name: str = "", clock: Clock | None = None) -> None:
        super().__init__(name, clock, Path())
        self.connection = apsw.Connection("")
        self._turn = threading.RLock()

    @contextmanager
    def transaction(self, write: bool) -> Iterator[Transaction]:
        try:
            with self._turn, self.connection:
                yield SQLiteTransaction(self, self.connection)
        except (apsw.FullError, apsw.IOError, apsw.CantOpenError) as error:
            raise StoreError(
                "A temporary copy of the store could not be written. Set TMPDIR to a folder with room for it."
            ) from error

    def damage(self, tx: Transaction) -> list[str]:
        return self._findings(self.connection)

    def copy_pages(self, target: apsw.Connection) -> None:
        with self._turn:
            self._copy(self.connection, target)

    def wait(self, seen: object, timeout: float) -> object:
        """Nobody else can write to it."""
        if seen == 0:
            time.sleep(timeout)
        return 0

    def scrub(self) -> None:
        """Nothing of it outlasts `close`."""

    def disconnect(self) -> None:
        with self._turn:
            self.connection.close()


class ReadOnlyView(Temporary):
    """A temporary copy that stands in for a read-only store. Only search may write to it."""

    read_only = True

    def __init__(self, copy: Temporary) -> None:
        SQLiteBase.__init__(self, copy.name, copy.clock, Path())
        self.connection, self._turn, self._copy_of_store = copy.connection, copy._turn, copy

    @property
    def for_search(self) -> Database:
        return self._copy_of_store

    @contextmanager
    def transaction(self, write: bool) -> Iterator[Transaction]:
        if write:
            raise StoreError(f"The store {self.name} is read-only. Allow writing to it, or work on a backup.")
        with super().transaction(write) as tx:
            yield tx

    def disconnect(self) -> None:
        self._copy_of_store.close()
