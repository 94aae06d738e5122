"""The storage interface: whole transactions, each one synchronous function.

Writers take turns, across threads and processes, so ids and commit numbers rise in the order in which
they become visible. Writes that wait together share one transaction and one sync. A write's function
may therefore run more than once, and must do nothing but use its transaction. A run that does not commit
may have been told wrongly whether a query finds a row.
"""

import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from ltm.db.row_rules import confine
from ltm.db.workspace import Workspace
from ltm.errors import InvalidInput, StoreError
from ltm.namespaces import EVERYTHING, Reach
from ltm.times import SECOND, AsOf, Clock, store_time, to_micros

T = TypeVar("T")
Row = tuple[Any, ...]

HELD_UP = 2.0
"""Seconds of waiting for the lock, after which writes count as held up by another process."""

CROWD, BUSY_FOR = 32, 1.0
"""When so many writes share a transaction, the process counts as busy for so many seconds afterwards."""

LAST_COMMIT = "SELECT number, at, clock_at FROM commits ORDER BY number DESC LIMIT 1"


class Stamp(NamedTuple):
    """A commit's number and time. Both strictly rise."""

    number: int
    at: int


class Transaction(ABC):
    """One consistent view of the database. SQL takes `?` for its parameters.

    Whatever a query says, it finds only the rows that are within `reach`.
    """

    def __init__(self, db: "Database") -> None:
        self.db = db
        self.changed = False
        self.reach = EVERYTHING
        self._head: Stamp | None = None
        self._clock_at_head: int | None = None
        self._stamp: Stamp | None = None
        self._commits: list[Row] = []
        self._clock_time: int | None = None
        self._git: tuple[str | None] | None = None

    @abstractmethod
    def rows(self, sql: str, *parameters: Any) -> list[Row]: ...

    @abstractmethod
    def stream(self, sql: str, *parameters: Any) -> Iterator[Row]:
        """Like `rows`, for more of them than memory should hold."""

    @abstractmethod
    def change(self, sql: str, *parameters: Any) -> None:
        """Run a statement that writes, and set `changed`. Its faults may come as late as `flush`."""

    @abstractmethod
    def change_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    @abstractmethod
    def insert(self, sql: str, *parameters: Any) -> int:
        """Like `change`, for an INSERT whose new `id` is wanted."""

    @abstractmethod
    def among(self, values: Iterable[int] | Iterable[str]) -> tuple[str, Any]:
        """SQL to follow a column, and its one parameter, that match any of the values."""

    def flush(self) -> None:  # noqa: B027 (most back ends have nothing to do)
        """Wait for the changes so far to be made."""

    def rows_later(self, sql: str, *parameters: Any) -> list[Row]:
        """For a write: like `rows`, but the list may stay empty until the write has returned."""
        return self.rows(sql, *parameters)

    def hold_index(self) -> None:  # noqa: B027 (as above)
        """Keep `Database.write_index` out from now on. A write calls this before it uses search's tables."""

    def within(self, reach: Reach, work: Callable[["Transaction"], T]) -> T:
        """Run `work` with this reach."""
        before, self.reach = self.reach, reach
        try:
            return work(self)
        finally:
            self.reach = before

    @contextmanager
    def unconfined(self) -> Iterator[None]:
        """For the store's own bookkeeping. Nothing that is read in here may be passed on to the caller."""
        before, self.reach = self.reach, EVERYTHING
        try:
            yield
        finally:
            self.reach = before

    def row(self, sql: str, *parameters: Any) -> Row | None:
        rows = self.rows(sql, *parameters)
        return rows[0] if rows else None

    def value(self, sql: str, *parameters: Any) -> Any:
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def column(self, sql: str, *parameters: Any) -> list[Any]:
        return [row[0] for row in self.rows(sql, *parameters)]

    def wall_time(self) -> int:
        """Real time, as all who share the database agree on it. Leases use it."""
        return time.time_ns() // 1000

    @property
    def head(self) -> Stamp:
        """The latest commit."""
        if self._head is None:
            number, at, self._clock_at_head = self._last_commit() or (0, -(2**62), None)
            self._head = Stamp(number, at)
        return self._head

    @property
    def commit_before(self) -> int:
        """The number of the last commit before the running write's own, whether or not it takes one."""
        return self.head.number - (self._stamp is not None)

    def forget_head(self) -> None:
        """Call this after removing commits."""
        self._head = None

    @property
    def clock_time(self) -> int:
        """What the store's clock says. Unlike `now`, it goes back if the clock is set back."""
        if self._clock_time is None:
            self._clock_time = to_micros(self.db.clock()) if self.db.clock else self.wall_time()
        return self._clock_time

    @property
    def now(self) -> int:
        """The store's time, which is never before its latest commit."""
        return store_time(self.clock_time, self.head.at, self._clock_at_head)

    @property
    def git(self) -> str | None:
        if self._git is None:
            self._git = (self.db.workspace.commit(),)
        return self._git[0]

    def stamp(self) -> Stamp:
        """The commit that the running write belongs to, taken on first use."""
        if self._stamp is None:
            self._head = self._stamp = Stamp(self.head.number + 1, max(self.now, self.head.at + 1))
            self._clock_at_head = self.clock_time if self._stamp.at - self.clock_time > SECOND else None
            self._commits.append((*self._stamp, self._clock_at_head))
            self.changed = True
        return self._stamp

    def instant(self, as_of: AsOf) -> int:
        """The time that a read's `as_of` stands for."""
        if as_of is None:
            return self.now
        if not isinstance(as_of, int):
            return to_micros(as_of)
        if not 0 <= as_of <= self.head.number:
            known = "" if self.reach.is_confined else f" This store has 1 to {self.head.number}."
            raise InvalidInput(f"There is no commit {as_of}.{known}")
        return int(self.value("SELECT at FROM commits WHERE number = ?", as_of)) if as_of else -(2**62)

    def run(self, writes: Sequence["Write[Any]"]) -> None:
        """Run each write as its own commit. One that fails after changing something spoils them all."""
        for write in writes:
            self._stamp, self.changed = None, False
            try:
                write.value, write.error = write.work(self), None
            except Exception as error:
                if self.changed or self.db.is_fault(error):
                    raise
                write.error = error
        if self._commits:
            self.change_many("INSERT INTO commits (number, at, clock_at) VALUES (?, ?, ?)", self._commits)

    def _confined(self, sql: str, parameters: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]:
        """A back end passes every query through this."""
        if self.reach is EVERYTHING:
            return sql, parameters
        sql, paths = confine(sql, self.reach, self.db.dialect)
        return sql, paths + parameters

    def _last_commit(self) -> Row | None:
        return self.row(LAST_COMMIT)


class Write(Generic[T]):
    """A function that waits for its transaction, and then what came of it."""

    __slots__ = ("done", "error", "value", "work")
    value: T

    def __init__(self, work: Callable[[Transaction], T]) -> None:
        self.work = work
        self.done = False
        self.error: BaseException | None = None

    def result(self) -> T:
        if self.error is not None:
            raise self.error
        return self.value


class Database(ABC):
    """A back end. Every method may be called from any thread."""

    dialect: ClassVar[str]
    types: ClassVar[Mapping[str, str]]
    """What the schema's placeholders stand for."""

    path: Path | None = None
    """The database's file, if it has one. Caches are kept beside it."""

    read_only = False
    """Whether every write will be refused."""

    migrated = False
    """Whether the tables of the current format are known to be there."""

    def __init__(self, name: str, clock: Clock | None, workspace: Path) -> None:
        self.name = name
        self.clock = clock
        self.workspace = Workspace(workspace)
        self.on_commit: list[Callable[[], None]] = []
        self.closed = False
        self._waiting: deque[Write[Any]] = deque()
        self._writing = threading.Lock()
        self._waiting_since: float | None = None
        self._index_waiting_since: float | None = None
        self._busy_until = 0.0

    @property
    def is_held_up(self) -> bool:
        """Whether a write has been waiting for another process, such as a frozen one, for unusually long."""
        waits = (self._waiting_since, self._index_waiting_since)
        return any(since is not None and time.monotonic() - since > HELD_UP for since in waits)

    @property
    def is_busy(self) -> bool:
        """Whether this process has a write under way, or has just committed a crowd of them."""
        return self._writing.locked() or time.monotonic() < self._busy_until

    @property
    def for_search(self) -> "Database":
        """The database through which search keeps its indexes up."""
        return self

    @abstractmethod
    def transaction(self, write: bool) -> AbstractContextManager[Transaction]:
        """Begin, and commit on a clean exit. The driver's faults come out as `StoreError`."""

    @abstractmethod
    def is_fault(self, error: BaseException) -> bool:
        """Whether the driver raised this, so that the transaction cannot go on."""

    @abstractmethod
    def is_duplicate(self, error: BaseException) -> bool:
        """Whether the driver raised this because a row's key is taken."""

    @abstractmethod
    def has_table(self, tx: Transaction, name: str) -> bool: ...

    @abstractmethod
    def resume_ids(self, tx: Transaction, table: str) -> None:
        """Make a table's new ids go on from its highest, after rows were put in with ids of their own."""

    @abstractmethod
    def damage(self, tx: Transaction) -> list[str]:
        """What the back end's own check of its storage finds wrong."""

    @abstractmethod
    def size(self, tx: Transaction) -> int:
        """The bytes that the database takes."""

    @abstractmethod
    def backup(self, target: Path) -> None:
        """Copy one consistent state into an empty file, while others go on writing."""

    @abstractmethod
    def wait(self, seen: object, timeout: float) -> object:
        """Return a token once it differs from `seen`, which it does after any commit, or on time-out."""

    @abstractmethod
    def scrub(self) -> None:
        """Remove what deleted rows have left in the database's files, as far as the back end can."""

    @abstractmethod
    def disconnect(self) -> None: ...

    def read(self, work: Callable[[Transaction], T]) -> T:
        self._check_open()
        with self.transaction(write=False) as tx:
            return work(tx)

    def write(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` as one atomic commit, and return once that is durable."""
        write = Write(work)
        self.write_all([write])
        return write.result()

    def write_alone(self, work: Callable[[Transaction], T]) -> T:
        """Like `write`, but `work` runs exactly once, so it may read a stream or report its progress."""
        write = Write(work)
        with self._writing:
            self._check_open()
            self._take_turn([write])
        for listener in self.on_commit:
            listener()
        return write.result()

    def write_index(self, work: Callable[[Transaction], T]) -> T:
        """Like `write`, for search's own tables, which a back end may write beside all others.

        `work` takes no commit number, and must see for itself whether it has committed already.
        """
        return self.write(work)

    def write_all(self, writes: Sequence[Write[Any]]) -> None:
        """Settle each write. Whichever thread gets its turn also commits for those that wait."""
        self._waiting.extend(writes)
        with self._writing:
            if writes[-1].done:
                return
            batch = [self._waiting.popleft() for _ in range(len(self._waiting))]
            try:
                self._commit(batch)
            except BaseException:
                for write in batch:
                    if not write.done:
                        write.error = StoreError("The write was interrupted. Read to see if it took effect.")
                        write.done = True
                raise
            if len(batch) >= CROWD:
                self._busy_until = time.monotonic() + BUSY_FOR
        for listener in self.on_commit:
            listener()

    def close(self) -> None:
        with self._writing:
            if not self.closed:
                self.closed = True
                self.disconnect()

    def _commit(self, batch: Sequence[Write[Any]]) -> None:
        try:
            self._check_open()
            self._take_turn(batch)
        except Exception as error:
            for write in batch:
                if len(batch) == 1 or isinstance(error, StoreError):
                    write.error, write.done = error, True
                else:
                    self._commit([write])
        for write in batch:
            write.done = True

    def _take_turn(self, batch: Sequence[Write[Any]]) -> None:
        self._waiting_since = time.monotonic()
        try:
            self._transact(batch)
        finally:
            self._waiting_since = None

    def _transact(self, batch: Sequence[Write[Any]]) -> None:
        """Run the writes in one transaction. `_waiting_since` is cleared once that has the lock."""
        with self.transaction(write=True) as tx:
            self._waiting_since = None
            tx.run(batch)

    def _check_open(self) -> None:
        if self.closed:
            raise StoreError(f"The store {self.name} is closed. Use it inside its `with LTM(...)` block.")
