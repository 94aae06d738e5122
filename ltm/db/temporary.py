"""A database that lasts only while it is open."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import apsw

from ltm.db.database import Transaction
from ltm.db.sqlite import SQLiteBase, SQLiteTransaction
from ltm.errors import StoreError
from ltm.times import Clock


class Temporary(SQLiteBase):
    """A private SQLite database, in which rows are checked or migrated before they are used.

    What does not fit in its cache goes to a file with no name, so that even a kill leaves no copy behind.
    """

    def __init__(self, name: str = "", clock: Clock | None = None, workspace: Path = Path()) -> None:
        super().__init__(name, clock, workspace)
        self._connection = apsw.Connection("")
        self._turn = threading.RLock()

    @contextmanager
    def transaction(self, write: bool) -> Iterator[Transaction]:
        try:
            with self._turn, self._connection:
                yield SQLiteTransaction(self, self._connection)
        except (apsw.FullError, apsw.IOError, apsw.CantOpenError) as error:
            raise StoreError(
                "A temporary copy of the store could not be written. Set TMPDIR to a folder with room for it."
            ) from error

    def damage(self, tx: Transaction) -> list[str]:
        return []

    def backup(self, target: Path) -> None:
        with self._turn:
            self._copy(self._connection, target)

    def wait(self, seen: object, timeout: float) -> object:
        """Nobody else can write to it."""
        if seen == 0:
            time.sleep(timeout)
        return 0

    def scrub(self) -> None:
        """Nothing of it outlasts `close`."""

    def disconnect(self) -> None:
        with self._turn:
            self._connection.close()
