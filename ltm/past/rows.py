"""Whole rows, to be taken from one database to another."""

from collections.abc import Iterable
from typing import Any

from ltm.db import schema
from ltm.db.database import Transaction
from ltm.db.transfer import insertion

Fields = dict[str, Any]


def select(tx: Transaction, table: str, where: str, *parameters: Any) -> list[Fields]:
    names = [column.name for column in schema.tables()[table].columns]
    found = tx.rows(f"SELECT {', '.join(names)} FROM {table} WHERE {where}", *parameters)
    return [dict(zip(names, row, strict=True)) for row in found]


def having(
    tx: Transaction, table: str, column: str, values: Iterable[int] | Iterable[str], more: str = ""
) -> list[Fields]:
    """The rows whose column has any of the values. `more` goes on with the WHERE clause."""
    among, wanted = tx.among(values)
    return select(tx, table, f"{column} {among} {more}", wanted)


def put(tx: Transaction, table: str, rows: Iterable[Fields]) -> None:
    """Add rows with the ids that they have, unless they are there already."""
    for row in rows:
        tx.change(f"{insertion(table, row)} ON CONFLICT DO NOTHING", *row.values())


def add(tx: Transaction, table: str, row: Fields) -> int:
    """Add a row under a new id, and return that."""
    row = {name: value for name, value in row.items() if name != "id"}
    return tx.insert(insertion(table, row), *row.values())
