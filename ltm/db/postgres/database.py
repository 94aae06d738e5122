"""Whole transactions on PostgreSQL, which outlast a lost connection and never apply twice."""

import math
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from ltm.db import schema, transfer
from ltm.db.database import Database, Transaction, Write
from ltm.db.postgres.connection import Fault
from ltm.db.postgres.guesses import Guesses, WrongGuess
from ltm.db.postgres.pool import CommitListener, Pool
from ltm.db.postgres.server import INDEX_LOCKS, LOCKS, Server
from ltm.db.postgres.transaction import PostgresTransaction
from ltm.db.sqlite import SQLite
from ltm.errors import StoreError
from ltm.times import Clock

T = TypeVar("T")

PATIENCE = 120.0
"""Seconds to keep trying a server that has gone away."""

LOCK_PATIENCE = 600.0
"""Seconds to wait for another process's transaction."""

STALL = 5.0
"""Seconds for which the lock's holder may leave the server waiting. Then its session is ended."""

POLL = 0.5
"""Seconds between looks for a commit whose notification did not come."""

_READERS = 4
_GUESSING_TRIES = 2
_LOCK_TIMEOUT = "55P03"

_SIGN = (
    "WITH counted AS (UPDATE transactions SET count = count + 1), signed AS (INSERT INTO receipts "
    "(writer, attempt) VALUES (?, ?) ON CONFLICT (writer) DO UPDATE SET attempt = excluded.attempt) "
    "SELECT pg_notify(?, '')"
)
_END_STALLED = (
    "SELECT pg_terminate_backend(a.pid) FROM pg_locks l JOIN pg_stat_activity a USING (pid) "
    "WHERE l.locktype = 'advisory' AND l.granted AND l.classid::int IN (?, ?) AND l.objid::int = ? "
    "AND l.objsubid = 2 AND a.datname = current_database() AND a.state = 'active' "
    "AND a.wait_event_type = 'Client' AND a.query_start < clock_timestamp() - make_interval(secs => ?)"
)


class Postgres(Database):
    dialect = "postgres"
    types: ClassVar[Mapping[str, str]] = {"id": "BIGINT PRIMARY KEY", "bytes": "BYTEA", "compact": ""}

    def __init__(self, url: str, clock: Clock | None, workspace: Path, relaxed: bool) -> None:
        self._server = server = Server(url)
        super().__init__(server.name, clock, workspace)
        with self._explained(), closing(server.connect()) as connection:
            server.inspect(connection, relaxed)
        self.read_only = server.read_only
        self._channel = f"brains_{server.schema % 2**32}"
        self._readers = Pool(server.connect, _READERS)
        self._writers = {lock: Pool(server.connect, 1) for lock in (LOCKS, INDEX_LOCKS)}
        self._indexing = threading.Lock()
        self._listener = CommitListener(server.connect, self._channel)
        self._id = uuid.uuid4().hex
        self._attempt = 0
        self._guesses = Guesses()
        self._away_since: float | None = None

    def read(self, work: Callable[[Transaction], T]) -> T:
        def attempt() -> T:
            with self._begun(None) as tx:
                try:
                    return work(tx)
                except Fault as fault:
                    if tx.repeatable:
                        raise
                    raise self._server.explain(fault) from None

        return self._persist(attempt)

    def write_alone(self, work: Callable[[Transaction], T]) -> T:
        untried = [work]

        def once(tx: Transaction) -> T:
            if not untried:
                raise self._server.error("lost its connection, and nothing was written. Try again")
            # It gets no second try, so it takes no guesses, and may stall for longer than other writes.
            assert isinstance(tx, PostgresTransaction)
            tx.guesses = None
            limit = str(math.ceil(3 * STALL * 1000))
            tx.rows("SELECT set_config('idle_in_transaction_session_timeout', ?, true)", limit)
            return untried.pop()(tx)

        return super().write_alone(once)

    def write_index(self, work: Callable[[Transaction], T]) -> T:
        """Under a lock of its own, so no step waits for an index. Nobody is notified."""

        def run(tx: PostgresTransaction) -> T:
            self._index_waiting_since = None
            return work(tx)

        with self._indexing:
            self._index_waiting_since = time.monotonic()
            try:
                return self._under_lock(INDEX_LOCKS, run)
            finally:
                self._index_waiting_since = None

    @contextmanager
    def transaction(self, write: bool) -> Iterator[Transaction]:
        with self._explained(), self._begun(LOCKS if write else None) as tx:
            yield tx

    def is_fault(self, error: BaseException) -> bool:
        return isinstance(error, Fault | WrongGuess)

    def is_duplicate(self, error: BaseException) -> bool:
        return isinstance(error, Fault) and error.code == "23505"

    def has_table(self, tx: Transaction, name: str) -> bool:
        return name in self._tables(tx)

    def resume_ids(self, tx: Transaction, table: str) -> None:
        assert isinstance(tx, PostgresTransaction)
        tx.recount()

    def damage(self, tx: Transaction) -> list[str]:
        return tx.column(
            "SELECT format('The index %s is not valid. Run REINDEX on it.', c.relname) FROM pg_index i "
            "JOIN pg_class c ON c.oid = i.indexrelid WHERE c.relnamespace::int = ? AND NOT i.indisvalid",
            self._server.schema,
        )

    def size(self, tx: Transaction) -> int:
        sql = "SELECT sum(pg_total_relation_size(name::regclass)) FROM unnest(?::text[]) name"
        return int(tx.value(sql, self._tables(tx)))

    def backup(self, target: Path) -> None:
        """The copy is a SQLite store, which indexes and embeds its texts when it is first searched."""
        with closing(SQLite(target, None, target.parent, relaxed=False, cache_mb=64)) as copy:
            schema.migrate(copy)
            self.read(lambda source: copy.write_alone(lambda tx: transfer.copy(source, tx)))

    def wait(self, seen: object, timeout: float) -> object:
        deadline = time.monotonic() + timeout
        try:
            while True:
                heard = self._listener.catch_up()
                token = self.read(lambda tx: tx.value("SELECT count FROM transactions"))
                if token != seen or (left := deadline - time.monotonic()) <= 0:
                    return token
                self._listener.sleep(heard, min(left, POLL))
        except StoreError:
            if self.closed:
                return seen
            raise

    def scrub(self) -> None:
        """Free the old rows, and renew the planner's samples of them. VACUUM FULL would stop the swarm."""
        vacuum = f"VACUUM (ANALYZE, TRUNCATE false) {', '.join(self.read(self._tables))}"
        self._persist(lambda: self._run_alone(vacuum))

    def disconnect(self) -> None:
        if self._attempt and self._away_since is None:
            with suppress(Fault, StoreError):
                self._run_alone("DELETE FROM receipts WHERE writer = ?", self._id)
        self._listener.close()
        for pool in (self._readers, *self._writers.values()):
            pool.close()

    def _transact(self, batch: Sequence[Write[Any]]) -> None:
        """A COMMIT whose answer was lost may have worked. Once the lock is ours again, the receipt tells.

        `pg_xact_status` could not: after a crash, the id of a transaction that was lost is given out again.
        """
        first = self._attempt + 1

        def run(tx: PostgresTransaction, guesses: Guesses | None = None) -> None:
            self._waiting_since = None
            if self._attempt < first or self._receipt(tx) < first:
                tx.guesses = guesses
                tx.run(batch)

        try:
            for _ in range(_GUESSING_TRIES):
                with suppress(WrongGuess):
                    return self._under_lock(LOCKS, lambda tx: run(tx, self._guesses))
            return self._under_lock(LOCKS, run)
        except StoreError as error:
            if self._attempt >= first and self._away_since is not None:
                raise StoreError(f"{error} Then read, to see if the last write took effect.") from None
            raise

    def _receipt(self, tx: Transaction) -> int:
        return tx.value("SELECT attempt FROM receipts WHERE writer = ?", self._id) or 0

    def _under_lock(self, lock: int, work: Callable[[PostgresTransaction], T]) -> T:
        stall = STALL

        def attempt() -> T:
            nonlocal stall
            with self._begun(lock, stall) as tx:
                started = time.monotonic()
                try:
                    return work(tx)
                finally:
                    if time.monotonic() - started > stall * 0.9:
                        stall *= 2  # If the session was ended for it, the work may really take that long.

        return self._persist(attempt)

    @contextmanager
    def _begun(self, lock: int | None, stall: float = STALL) -> Iterator[PostgresTransaction]:
        """A transaction that has this lock, or with none, a snapshot to read."""
        if lock and self.read_only:
            raise Fault("read-only", "25006")
        with (self._writers[lock] if lock else self._readers).connection() as connection:
            tx = PostgresTransaction(self, connection, self._server.schema)
            try:
                self._begin(tx, lock, stall)
                yield tx
            except BaseException:
                connection.end("ROLLBACK")
                raise
            if not tx.wrote:
                connection.end("COMMIT")
                return
            if lock == LOCKS and self.migrated:  # A migration looks at the format, and needs no receipt.
                self._attempt += 1
                connection.queue(_SIGN, self._id, self._attempt, self._channel)
            connection.run("COMMIT")

    def _begin(self, tx: PostgresTransaction, lock: int | None, stall: float) -> None:
        if lock:
            tx.connection.queue("BEGIN ISOLATION LEVEL READ COMMITTED")
            tx.connection.queue(
                "SELECT set_config('idle_in_transaction_session_timeout', ?, true), "
                "set_config('lock_timeout', ?, true)",
                *(str(math.ceil(seconds * 1000)) for seconds in (stall, STALL)),
            )
            tx.lock(lock)
        else:
            tx.connection.queue("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        if self.migrated:
            tx.look_ahead(write=lock == LOCKS)
        if lock:
            tx.flush()

    def _persist(self, attempt: Callable[[], T]) -> T:
        """Try until it works. All threads share one patience, so a server that stays away costs one wait."""
        started, failures = time.monotonic(), 0
        while True:
            self._check_open()
            try:
                result = attempt()
            except Fault as fault:
                if fault.code == _LOCK_TIMEOUT:
                    self._hurry_holder(time.monotonic() - started)
                    continue
                # The first failure may be that of a connection from before the server came back.
                if not fault.may_pass or (self._is_given_up(started) and failures):
                    raise self._server.explain(fault) from None
                failures += 1
                time.sleep(min(0.02 * failures, 1.0))
            except Exception:
                self._away_since = None
                raise
            else:
                self._away_since = None
                return result

    def _is_given_up(self, started: float) -> bool:
        now = time.monotonic()
        since = self._away_since = self._away_since or now
        return now - since >= PATIENCE or now - started >= LOCK_PATIENCE + PATIENCE

    def _hurry_holder(self, waited: float) -> None:
        """The server's own timer misses a holder that froze halfway through sending or receiving."""
        self._away_since = None
        if waited > LOCK_PATIENCE:
            raise self._server.error("has been held by another process for too long. Stop that process")
        with suppress(Fault):
            self._run_alone(_END_STALLED, LOCKS, INDEX_LOCKS, self._server.schema, 2 * STALL)

    def _run_alone(self, sql: str, *parameters: Any) -> None:
        with self._readers.connection() as connection:
            connection.exchange()
            connection.run(sql, *parameters)

    def _tables(self, tx: Transaction) -> list[str]:
        sql = "SELECT quote_ident(relname) FROM pg_class WHERE relnamespace = ?::int::oid AND relkind = 'r'"
        return tx.column(sql, self._server.schema)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            raise self._server.explain(fault) from None
