"""Many rows to a call of the driver.

SQLite's lets go of the GIL for each row. Beside a busy thread it would then wait for it each time, and
hold up every writer if it was writing.
"""

import json
from collections.abc import Sequence
from itertools import chain
from typing import Any

from ltm.backend.database import Transaction

_ROWS = 500
"""Few enough for the driver to keep the statement prepared."""


def select(tx: Transaction, columns: str, source: str, *parameters: Any) -> Sequence[Sequence[Any]]:
    """Rows of numbers and text, in the order of their first column, which must tell them apart."""
    if tx.db.dialect != "sqlite":
        return tx.rows(f"SELECT {columns} FROM {source} ORDER BY 1", *parameters)
    sql = f"SELECT json_group_array(json_array({columns})) FROM {source}"
    return sorted(json.loads(tx.value(sql, *parameters)))


def insert(tx: Transaction, into: str, rows: Sequence[Sequence[Any]]) -> None:
    for start in range(0, len(rows), _ROWS):
        some = rows[start : start + _ROWS]
        values = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
        tx.change(f"INSERT INTO {into} VALUES {values}", *chain.from_iterable(some))
