"""One session with the server, in libpq's pipeline mode.

psycopg's own pipeline sends each statement as it comes. The server does not count a session that is
between two such statements as idle, so a worker that froze there would keep the writers' lock. Here
statements gather in the client, and leave together with the sync that restarts the server's timer.
"""

import operator
import selectors
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

import psycopg
from psycopg.adapt import Transformer
from psycopg.pq import DiagnosticField, ExecStatus, Format
from psycopg.pq.abc import PGresult

from ltm.db.database import Row
from ltm.db.postgres import dialect

_MAX_QUEUED = 500
_MAX_PREPARED = 500
_PLANNED = (b"SELECT", b"INSERT", b"UPDATE", b"DELETE", b"WITH")
_PASSING = ("08", "25P03", "25P04", "40001", "40P01", "55P03", "57P")
"""Codes for a lost connection, a time-out, a conflict, and a server that is stopping or starting."""


class Fault(Exception):
    """The server refused a statement, or could not be reached. `code` is the SQLSTATE."""

    def __init__(self, message: str, code: str = "08006") -> None:
        super().__init__(message.strip().partition("\n")[0].rstrip("."))
        self.code = code

    @property
    def may_pass(self) -> bool:
        return self.code.startswith(_PASSING)


class Connection:
    """For one thread at a time. Any fault closes it, which rolls its transaction back."""

    def __init__(self, session: psycopg.Connection[Any]) -> None:
        self._session = session
        self._pq = session.pgconn
        self._pq.enter_pipeline_mode()
        self._loader = Transformer(dialect.ADAPTERS)
        self._selector = selectors.DefaultSelector()
        self._socket = self._selector.register(self._pq.socket, selectors.EVENT_READ).fd
        self._queued: list[tuple[bytes, dialect.Signature, list[bytes | None], list[Row]]] = []
        self._owed: deque[list[Row]] = deque()
        self._names: dict[tuple[bytes, Sequence[int]], bytes | None] = {}

    @property
    def closed(self) -> bool:
        return self._session.closed

    def queue(self, sql: str, *parameters: Any) -> list[Row]:
        """Run a statement with the next exchange. The list that is returned gets its rows then."""
        rows: list[Row] = []
        signature = dialect.signature(tuple(map(type, parameters)))
        values = list(map(operator.call, signature.encoders, parameters))
        self._queued.append((dialect.translate(sql), signature, values, rows))
        if len(self._queued) >= _MAX_QUEUED:
            self.exchange()
        return rows

    def run(self, sql: str, *parameters: Any) -> list[Row]:
        rows = self.queue(sql, *parameters)
        self.exchange()
        return rows

    def end(self, command: Literal["COMMIT", "ROLLBACK"]) -> None:
        """End a transaction of which nothing is to be kept, without waiting for the answer."""
        begun = not any(sql.startswith(b"BEGIN") for sql, *_ in self._queued)
        self._queued.clear()
        if begun and not self.closed:
            self.queue(command)
            with suppress(Fault):
                self.exchange(wait=False)

    def exchange(self, wait: bool = True) -> None:
        """Send what is queued. With `wait`, this is one round trip."""
        try:
            if self._queued:
                self._send()
            if wait:
                self._receive()
        except BaseException as error:
            self.close()
            if isinstance(error, psycopg.OperationalError):
                raise Fault(str(error)) from None
            raise

    def hears(self, timeout: float) -> bool:
        """Wait for a notification, and say whether any came."""
        try:
            if self._selector.select(timeout):
                self._pq.consume_input()
            return bool([*iter(self._pq.notifies, None)])
        except psycopg.OperationalError as error:
            self.close()
            raise Fault(str(error)) from None

    def close(self) -> None:
        self._selector.close()
        self._session.close()

    def _send(self) -> None:
        for sql, (_, types, formats), values, rows in self._queued:
            if name := self._names.get((sql, types)) or self._prepared(sql, types):
                self._pq.send_query_prepared(name, values, formats, Format.BINARY)
            else:
                self._pq.send_query_params(sql, values, types, formats, Format.BINARY)
            self._owed.append(rows)
        self._queued.clear()
        if len(self._names) > _MAX_PREPARED:
            self._names.clear()
            self._pq.send_query_params(b"DEALLOCATE ALL", None)
            self._owed.append([])
        self._pq.pipeline_sync()
        self._owed.append([])
        if self._pq.flush():
            self._selector.modify(self._socket, selectors.EVENT_READ | selectors.EVENT_WRITE)
            while self._pq.flush():
                self._take_input()
            self._selector.modify(self._socket, selectors.EVENT_READ)

    def _prepared(self, sql: bytes, types: Sequence[int]) -> bytes | None:
        """A statement is prepared on its second use, as those with an instant written in have only one."""
        key = (sql, types)
        if key not in self._names:
            self._names[key] = None
        elif self._names[key] is None and sql.startswith(_PLANNED):
            self._names[key] = name = b"s%d" % sum(map(bool, self._names.values()))
            self._pq.send_prepare(name, sql, types)
            self._owed.append([])
        return self._names[key]

    def _receive(self) -> None:
        while self._owed:
            while self._pq.is_busy():
                self._take_input()
            if (result := self._pq.get_result()) is None:
                continue
            if result.status == ExecStatus.FATAL_ERROR:
                raise _fault_of(result)
            rows = self._owed.popleft()
            if result.ntuples:
                self._loader.set_pgresult(result)
                rows += self._loader.load_rows(0, result.ntuples, tuple)

    def _take_input(self) -> None:
        self._selector.select()
        self._pq.consume_input()


def _fault_of(result: PGresult) -> Fault:
    """Without the error's detail, which may quote a row."""
    message = result.error_field(DiagnosticField.MESSAGE_PRIMARY) or result.error_message
    code = result.error_field(DiagnosticField.SQLSTATE) or b"08006"
    return Fault(message.decode(errors="replace"), code.decode())
