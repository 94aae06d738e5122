"""A transaction that makes a round trip only when a result is read."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, islice
from typing import Any

from ltm.db import schema
from ltm.db.database import LAST_COMMIT, Database, Row, Transaction, Write
from ltm.db.postgres.connection import Connection
from ltm.db.postgres.guesses import Guesses, WrongGuess
from ltm.db.postgres.server import INDEX_LOCKS

_CLOCK = "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint"
_HEAD = f"SELECT {_CLOCK}, c.* FROM (SELECT) one LEFT JOIN ({LAST_COMMIT}) c ON true"
_INSERT = re.compile(r"INSERT INTO (\w+) \((?!id\b)([^)]*)\) VALUES \((.*)", re.DOTALL)
_PLAIN_INSERT = re.compile(r"INSERT INTO \w+ \([^)]*\) VALUES (\([?, ]*\))")
_WIDTH = 16
_PAGE = 200
_MOST_UNCHECKED = 200


class PostgresTransaction(Transaction):
    """A fault in a change may come out of any later call, and ends the transaction.

    There are no sequences. Only the lock's holder adds rows, so it counts on from each table's highest
    id, as SQLite does, and need not wait to learn what the id was.
    """

    def __init__(self, db: Database, connection: Connection, schema_id: int) -> None:
        super().__init__(db)
        self.connection = connection
        self.wrote = False
        self._schema_id = schema_id
        self.repeatable = True
        """False once rows have been streamed, as they may have been passed on."""
        self.guesses: Guesses | None = None
        self._unchecked: list[tuple[str, list[Row], list[Row]]] = []
        """For each guess: the statement, the guess, and the list that gets the true answer."""
        self._misled = self._owes_rows = False
        self._opening: list[Row] | None = None
        self._highest: list[Row] = []
        self._ids: dict[str, int] = {}
        self._cursors = 0

    def lock(self, kind: int) -> None:
        """Have the statements that follow wait for this store's lock of that kind."""
        self.connection.queue(f"SELECT pg_advisory_xact_lock({kind}, {self._schema_id})")

    def hold_index(self) -> None:
        self.lock(INDEX_LOCKS)

    def look_ahead(self, write: bool) -> None:
        """Ask, along with the first statement, for what most transactions come to need."""
        self._opening = self.connection.queue(_HEAD)
        if write:
            self._highest = self.connection.queue(_highest_ids())

    def rows(self, sql: str, *parameters: Any) -> list[Row]:
        self.wrote = self.wrote or not sql.startswith("SELECT")
        sql, parameters = self._confined(sql, parameters)
        rows = self.connection.queue(sql, *parameters)
        guess = self.guesses.answer_to(sql) if self.guesses else None
        if guess is not None and len(self._unchecked) < _MOST_UNCHECKED:
            self._unchecked.append((sql, guess, rows))
            return list(guess)
        self.flush()
        if self.guesses:
            self.guesses.note(sql, rows)
        return rows

    def rows_later(self, sql: str, *parameters: Any) -> list[Row]:
        self._owes_rows = True
        sql, parameters = self._confined(sql, parameters)
        return self.connection.queue(sql, *parameters)

    def stream(self, sql: str, *parameters: Any) -> Iterator[Row]:
        self.repeatable = False
        self._cursors += 1
        cursor = f"stream_{self._cursors}"
        sql, parameters = self._confined(sql, parameters)
        self.connection.queue(f"DECLARE {cursor} NO SCROLL CURSOR FOR {sql}", *parameters)
        while page := self.connection.run(f"FETCH {_PAGE} FROM {cursor}"):
            yield from page

    def change(self, sql: str, *parameters: Any) -> None:
        self.changed = self.wrote = True
        if numbered := _with_id(sql):
            table, sql = numbered
            parameters = (self._next_id(table), *parameters)
        self.connection.queue(sql, *parameters)

    def change_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        """A plain INSERT takes its rows many to a statement."""
        self.changed, rest = True, iter(rows)
        wide = _widened(sql)
        while some := list(islice(rest, _WIDTH)):
            if wide and len(some) == _WIDTH:
                self.change(wide, *chain.from_iterable(some))
            else:
                for row in some:
                    self.change(sql, *row)

    def insert(self, sql: str, *parameters: Any) -> int:
        numbered = _with_id(sql)
        assert numbered is not None
        self.change(sql, *parameters)
        return self._ids[numbered[0]]

    def flush(self) -> None:
        self.connection.exchange()
        self._check_guesses()

    def run(self, writes: Sequence[Write[Any]]) -> None:
        """Raises `WrongGuess` in place of any result or error that rests on one."""
        try:
            super().run(writes)
            if self._unchecked or self._misled or self._owes_rows:
                self.flush()
        except Exception:
            try:  # If the answers cannot be had, the error is unproven, and the fault takes its place.
                if self._unchecked and not self.connection.closed:
                    self.connection.exchange()
            finally:
                self._check_guesses()
            raise

    def among(self, values: Iterable[int] | Iterable[str]) -> tuple[str, Any]:
        return "= ANY(?)", list(values)

    def wall_time(self) -> int:
        """The server's clock as the transaction began, which for a writer is when it got the lock."""
        return int(self._opened()[0] if self.db.migrated else self.value(f"SELECT {_CLOCK}"))

    def recount(self) -> None:
        """Look up the highest ids again before the next new row."""
        self._highest, self._ids = [], {}

    def _check_guesses(self) -> None:
        """After a wrong one it always raises, so a write that catches the error cannot hide it."""
        for sql, guess, rows in self._unchecked:
            assert self.guesses is not None
            self.guesses.note(sql, rows)
            if rows != guess:
                self._misled = True
                break
        self._unchecked.clear()
        if self._misled:
            raise WrongGuess

    def _last_commit(self) -> Row | None:
        commit = self._opened()[1:]
        return commit if commit[0] else None

    def _opened(self) -> Row:
        if self._opening is None:
            self._opening = self.connection.queue(_HEAD)
        if not self._opening:
            self.flush()
        return self._opening[0]

    def _next_id(self, table: str) -> int:
        if not self._ids:
            [highest] = self._highest or self.rows(_highest_ids())
            self._ids = dict(zip(_numbered_tables(), highest, strict=True))
        self._ids[table] += 1
        return self._ids[table]


@cache
def _numbered_tables() -> list[str]:
    return [name for name, table in schema.tables().items() if table.numbered]


@cache
def _highest_ids() -> str:
    return "SELECT " + ", ".join(f"(SELECT coalesce(max(id), 0) FROM {name})" for name in _numbered_tables())


@lru_cache(maxsize=256)
def _with_id(sql: str) -> tuple[str, str] | None:
    """For an INSERT that leaves out its table's id: the table, and the statement with the id first."""
    if (found := _INSERT.match(sql)) and found[1] in _numbered_tables():
        return found[1], f"INSERT INTO {found[1]} (id, {found[2]}) VALUES (?, {found[3]}"
    return None


@lru_cache(maxsize=256)
def _widened(sql: str) -> str | None:
    """For an INSERT of nothing but parameters that needs no id, the same with `_WIDTH` rows."""
    found = _PLAIN_INSERT.fullmatch(sql)
    return sql + f", {found[1]}" * (_WIDTH - 1) if found and not _with_id(sql) else None
