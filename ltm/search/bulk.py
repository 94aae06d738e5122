"""Many rows to a call of the driver.

SQLite's lets go of the GIL for each row. Beside a busy thread it would then wait for it each time, and
hold up every writer if it was writing.
"""

import json
from collections.abc import Sequence
from itertools import chain
from typing import Any

from ltm.db.database import Row, Transaction

_ROWS = 500
"""Few enough for the driver to keep the statement prepared."""


def select(tx: Transaction, columns: Sequence[str], source: str, *parameters: Any) -> list[Row]:
    """Rows of numbers and text, in the order of their first column, which must tell them apart."""
    if tx.db.dialect != "sqlite":
        return tx.rows(f"SELECT {', '.join(columns)} FROM {source} ORDER BY 1", *parameters)
    arrays = ", ".join(f"json_group_array({column})" for column in columns)
    (row,) = tx.rows(f"SELECT {arrays} FROM {source}", *parameters)
    return sorted(zip(*map(json.loads, row), strict=True))


def insert(tx: Transaction, into: str, rows: Sequence[Row]) -> None:
    for start in range(0, len(rows), _ROWS):
        some = rows[start : start + _ROWS]
        values = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
        tx.change(f"INSERT INTO {into} VALUES {values}", *chain.from_iterable(some))
