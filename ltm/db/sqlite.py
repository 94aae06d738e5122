"""The SQLite back end: one connection that writes, and one for each read that is under way."""

import json
import os
import threading
import time
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

import apsw

from ltm.db import store_files
from ltm.db.database import Database, Row, Transaction
from ltm.errors import StoreError
from ltm.times import Clock

PATIENCE = 600.0
"""Seconds to wait for another process's transaction."""

RELAXED_SYNC = 1.0
_POLL = 0.05
_IDLE_READERS = 4
_LOG_PAGES = (1_000, 10_000)
_LOG_COMMITS = 50
_LONG_LOG = 16_000
_READER_WAIT = 0.5

_DAMAGED = "is damaged. Put back a copy made by `brains store backup`; `brains store verify` shows the harm"
_FAULTS: dict[type[Exception], str] = {
    apsw.FullError: "cannot grow, because its disk is full. Free some space and try again",
    apsw.IOError: "could not be read or written. Check that its disk is healthy and not full, and try again",
    apsw.ReadOnlyError: "is read-only. Allow writing to the file and its folder, or work on a copy",
    apsw.CorruptError: _DAMAGED,
    apsw.NotADBError: f"is not a Brains store, or it {_DAMAGED}",
    apsw.CantOpenError: "cannot be opened. Check that it is a file, in a folder that you may write to",
    apsw.BusyError: "has been held by another process for too long. Stop that process and try again",
}


class SQLiteTransaction(Transaction):
    def __init__(self, db: Database, connection: apsw.Connection) -> None:
        super().__init__(db)
        self.connection = connection
        self._cursor = connection.cursor()

    def rows(self, sql: str, *parameters: Any) -> list[Row]:
        try:
            return self._cursor.execute(*self._confined(sql, parameters)).fetchall()
        except UnicodeDecodeError as error:
            raise apsw.CorruptError from error

    def stream(self, sql: str, *parameters: Any) -> Iterator[Row]:
        try:
            yield from self.connection.execute(*self._confined(sql, parameters))
        except UnicodeDecodeError as error:
            raise apsw.CorruptError from error

    def change(self, sql: str, *parameters: Any) -> None:
        self.changed = True
        self._cursor.execute(sql, parameters)

    def change_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self.changed = True
        self._cursor.executemany(sql, rows)

    def insert(self, sql: str, *parameters: Any) -> int:
        self.changed = True
        self._cursor.execute(sql, parameters)
        return self.connection.last_insert_rowid()

    def among(self, values: Iterable[int] | Iterable[str]) -> tuple[str, Any]:
        return "IN (SELECT value FROM json_each(?))", json.dumps(list(values))


class SQLiteBase(Database):
    """What a store's file and a temporary database have in common."""

    dialect = "sqlite"
    types: ClassVar[Mapping[str, str]] = {
        "id": "INTEGER PRIMARY KEY",
        "bytes": "BLOB",
        "compact": "WITHOUT ROWID",
    }

    def is_fault(self, error: BaseException) -> bool:
        return isinstance(error, apsw.Error)

    def is_duplicate(self, error: BaseException) -> bool:
        return isinstance(error, apsw.ConstraintError)

    def has_table(self, tx: Transaction, name: str) -> bool:
        return tx.row("SELECT 1 FROM sqlite_schema WHERE name = ?", name) is not None

    def resume_ids(self, tx: Transaction, table: str) -> None:
        """SQLite always goes on from the highest."""

    def size(self, tx: Transaction) -> int:
        return int(tx.value("PRAGMA page_count") * tx.value("PRAGMA page_size"))

    def backup(self, target: Path) -> None:
        with closing(apsw.Connection(str(target))) as copy:
            self.copy_pages(copy)

    @abstractmethod
    def copy_pages(self, target: apsw.Connection) -> None:
        """Like `backup`, into a database that is open."""

    @staticmethod
    def _copy(source: apsw.Connection, target: apsw.Connection) -> None:
        try:
            with target.backup("main", source, "main") as job:
                job.step()
        except (apsw.FullError, apsw.IOError) as error:
            raise StoreError(
                "A copy of the store could not be written. Check that its disk has room."
            ) from error

    @staticmethod
    def _findings(connection: apsw.Connection) -> list[str]:
        return [finding for (finding,) in connection.execute("PRAGMA integrity_check(20)") if finding != "ok"]


class SQLite(SQLiteBase):
    path: Path

    def __init__(
        self, path: Path, clock: Clock | None, workspace: Path, relaxed: bool, cache_mb: int
    ) -> None:
        super().__init__(str(path), clock, workspace)
        self.path = path.resolve()
        self._relaxed = relaxed
        self._cache_kb = cache_mb * 1024 // (_IDLE_READERS + 1)
        self._readers: list[apsw.Connection] = []
        self._sync: threading.Timer | None = None
        self._watching = threading.Lock()
        self._commits = self._pages = 0
        if not self.path.parent.is_dir():
            raise StoreError(f"The folder {self.path.parent} does not exist. Create it, or use another path.")
        self.read_only = self.path.is_file() and not all(
            os.access(place, os.W_OK) for place in (self.path, self.path.parent)
        )
        self._log = Path(f"{self.path}-wal")
        if (owner := store_files.owner(self.path)) and not _is_one_name(owner, self.path):
            raise StoreError(f"{self.name} is a file of the store {owner}. Open that, or use another path.")
        store_files.protect(self, self.path)
        with self._explained():
            self._writer = self._connect()
            self._refuse_foreign()
            if not self.read_only:
                self._use_wal()
                self._writer.set_wal_hook(self._checkpoint_if_due)
            self._watcher = self._connect()

    @contextmanager
    def transaction(self, write: bool) -> Iterator[Transaction]:
        with self._explained():
            if write and self.read_only:
                raise apsw.ReadOnlyError
            connection = self._writer if write else self._take_reader()
            try:
                connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield SQLiteTransaction(self, connection)
                connection.execute("COMMIT")
            finally:
                if connection.in_transaction:
                    connection.execute("ROLLBACK")
                if not write:
                    self._return_reader(connection)
        if write and self._relaxed and self._sync is None:
            self._sync = threading.Timer(RELAXED_SYNC, self._sync_log)
            self._sync.start()

    def damage(self, tx: Transaction) -> list[str]:
        # A connection that has read an FTS5 table would check it against the layout that it last saw.
        with closing(self._connect()) as fresh:
            return self._findings(fresh)

    def copy_pages(self, target: apsw.Connection) -> None:
        with self._explained(), closing(self._connect()) as source:
            source.execute("BEGIN; SELECT 1 FROM store_format").fetchall()
            self._copy(source, target)

    def wait(self, seen: object, timeout: float) -> object:
        deadline = time.monotonic() + timeout
        while True:
            with self._watching, self._explained():
                token = seen if self.closed else self._version()
            if token != seen or time.monotonic() >= deadline:
                return token
            time.sleep(_POLL)

    def scrub(self) -> None:
        with self._writing, self._explained():
            self._writer.execute("VACUUM")
        deadline = time.monotonic() + PATIENCE
        with self._explained():
            while True:
                with self._writing:
                    self._check_open()
                    if self._restart_log(apsw.SQLITE_CHECKPOINT_TRUNCATE):
                        return
                if time.monotonic() > deadline:
                    raise apsw.BusyError
                time.sleep(_READER_WAIT)

    def disconnect(self) -> None:
        if (sync := self._sync) is not None:
            sync.cancel()
            self._sync_log()
        with self._watching:
            self._watcher.close()
        while self._readers:
            self._readers.pop().close()
        self._writer.close()
        store_files.release(self)

    def _version(self) -> object:
        if not self.read_only:
            return self._watcher.pragma("data_version")
        with closing(self._connect()) as connection:
            return connection.execute("SELECT MAX(number) FROM commits").fetchall()

    def _connect(self) -> apsw.Connection:
        # A reader that may not write cannot start a log, so where there is none it takes the file as fixed.
        # It keeps that belief for one read only: see `_return_reader`.
        mode = "mode=rwc" if not self.read_only else "mode=ro" if self._log.exists() else "immutable=1"
        flags = apsw.SQLITE_OPEN_URI | apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE
        connection = apsw.Connection(f"{self.path.as_uri()}?{mode}", flags, statementcachesize=250)
        connection.set_busy_handler(_wait_for_turn)
        connection.pragma("synchronous", "NORMAL" if self._relaxed else "FULL")
        connection.pragma("fullfsync", True)
        connection.pragma("cache_size", -self._cache_kb)
        connection.pragma("secure_delete", True)
        connection.pragma("journal_size_limit", 64 * 2**20)
        return connection

    def _refuse_foreign(self) -> None:
        tables = {name for (name,) in self._writer.execute("SELECT name FROM sqlite_schema")}
        if tables and "store_format" not in tables:
            self._writer.close()
            store_files.release(self)
            raise StoreError(f"{self.name} is another program's database. Give the store a path of its own.")

    def _use_wal(self) -> None:
        # SQLite skips the busy handler here when two processes create a store at the same moment.
        for tries in range(1000):
            with suppress(apsw.BusyError):
                self._writer.pragma("journal_mode", "WAL")
                return
            _wait_for_turn(tries)
        self._writer.pragma("journal_mode", "WAL")

    def _checkpoint_if_due(self, connection: apsw.Connection, schema: str, pages: int) -> int:
        """A short log suits small commits. Large ones rewrite the same pages, so they share a checkpoint."""
        self._commits += 1
        before, self._pages = self._pages, pages
        if pages // _LONG_LOG > before // _LONG_LOG:
            with suppress(apsw.Error):
                self._restart_log(apsw.SQLITE_CHECKPOINT_RESTART)
        elif pages >= _LOG_PAGES[self._commits < _LOG_COMMITS]:
            self._commits = 0
            with suppress(apsw.Error):  # The commit stands, and the next one tries again.
                connection.wal_checkpoint(schema)
        return apsw.SQLITE_OK

    def _restart_log(self, mode: int) -> bool:
        """Reads that overlap keep a log growing, unless writers pause for them. The pause is kept brief.

        While another process checkpoints, this fails at once: SQLite does not ask the busy handler.
        """
        self._writer.set_busy_timeout(round(_READER_WAIT * 1000))
        try:
            self._writer.wal_checkpoint(mode=mode)
        except apsw.BusyError:
            return False
        finally:
            self._writer.set_busy_handler(_wait_for_turn)
        self._pages = 0
        return True

    def _take_reader(self) -> apsw.Connection:
        try:
            return self._readers.pop()
        except IndexError:
            return self._connect()

    def _return_reader(self, connection: apsw.Connection) -> None:
        if self.closed or self.read_only or len(self._readers) >= _IDLE_READERS:
            connection.close()
        else:
            self._readers.append(connection)

    def _sync_log(self) -> None:
        self._sync = None
        with suppress(FileNotFoundError), self._log.open("r+b") as log:
            os.fsync(log.fileno())

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except tuple(_FAULTS) as error:
            raise StoreError(f"The store {self.name} {_FAULTS[type(error)]}.") from error


def _is_one_name(one: Path, other: Path) -> bool:
    """Under a second name, such as a hard link, SQLite would keep a second log for the same file."""
    return one.name.casefold() == other.name.casefold() and one.parent.samefile(other.parent)


def _wait_for_turn(tries: int) -> bool:
    longest = 0.005
    time.sleep(min(0.0002 * (tries + 1), longest))
    return tries * longest < PATIENCE
