"""A whole store as JSON Lines, which any back end can write and read.

The first line is `{"brains_export": FORMAT, "rows": N}`. Each other is `{TABLE: {COLUMN: VALUE}}`.
"""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from typing import Any

from ltm.db import health, schema
from ltm.db.database import Row, Transaction
from ltm.db.schema import Column
from ltm.errors import Conflict, InvalidInput
from ltm.limits import checked_text
from ltm.records import Progress
from ltm.times import from_micros, to_micros

_HEADER = "brains_export"
_CHUNK = 200


def dump(tx: Transaction, write: Callable[[str], object], progress: Progress) -> int:
    """Write every row as a line, and return how many there were."""
    tables = schema.tables()
    total = sum(tx.value(f"SELECT count(*) FROM {table}") for table in tables)
    write(json.dumps({_HEADER: schema.format_of(tx), "rows": total}) + "\n")
    done = 0
    for table, columns in tables.items():
        for row in tx.stream(f"SELECT {_names(columns)} FROM {table} ORDER BY 1, 2"):
            record = {
                column.name: _written(column, value) for column, value in zip(columns, row, strict=True)
            }
            write(json.dumps({table: record}, separators=(",", ":")) + "\n")
            progress(done := done + 1, total)
    return int(total)


def load(tx: Transaction, lines: Iterable[str], progress: Progress) -> int:
    """Fill an empty store from an export, and return the number of rows. Use `Database.write_alone`."""
    tables = schema.tables()
    if any(tx.row(f"SELECT 1 FROM {table} LIMIT 1") for table in tables):
        raise Conflict(
            f"The store {tx.db.name} is not empty. An export keeps its ids, so it needs a new one."
        )
    records = _records(lines)
    total, done = _promised(next(records, (0, None))[1]), 0
    for table, rows in groupby((_row(tables, *record) for record in records), key=lambda row: row[1]):
        while chunk := list(islice(rows, _CHUNK)):
            _insert(tx, table, tables[table], chunk)
            progress(done := done + len(chunk), total)
    if done != total:
        raise InvalidInput(
            f"The export has {done:,} rows of {total:,}. It was cut or edited: export it again."
        )
    for table, columns in tables.items():
        if columns[0].type is int and columns[0].name in ("id", "number"):
            tx.db.resume_ids(tx, table)
    if faults := health.contradictions(tx):
        raise InvalidInput(f"The export contradicts itself. {faults[0]}")
    return total


def _names(columns: list[Column]) -> str:
    return ", ".join(column.name for column in columns)


def _is_time(column: Column) -> bool:
    return column.name == "at" or column.name.endswith("_at")


def _written(column: Column, value: Any) -> Any:
    return from_micros(value).isoformat() if value is not None and _is_time(column) else value


def _records(lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError):
                raise InvalidInput(
                    f"Line {number} is not JSON. The file is cut short, or is not from `brains store export`."
                ) from None


def _promised(header: Any) -> int:
    match header:
        case {"brains_export": int(version), "rows": int(rows)} if version == len(schema.MIGRATIONS):
            return rows
        case {"brains_export": int(version), "rows": int()}:
            raise InvalidInput(f"The export has format {version}. Import it with the release that wrote it.")
    raise InvalidInput(
        "The file is not from `brains store export`. For your own data, use `brains mem import`."
    )


def _row(tables: dict[str, list[Column]], line: int, record: Any) -> tuple[int, str, Row]:
    match [*record.items()] if isinstance(record, dict) else None:
        case [(table, dict(values))] if table in tables and len(values) == len(tables[table]):
            try:
                return line, table, tuple(_read(column, values) for column in tables[table])
            except InvalidInput as error:
                raise InvalidInput(f"Line {line}: {error}") from None
    raise InvalidInput(f"Line {line} is not a row of a store. Export it again.")


def _read(column: Column, values: dict[str, Any]) -> Any:
    match value := values.get(column.name, ...):
        case None if not column.required:
            return None
        case str() if _is_time(column):
            return to_micros(value)
        case str() if column.type is str:
            return checked_text(value, limit=len(value))
        case int() if (
            type(value) is int and column.type is not str and abs(value) < 2**63 and not _is_time(column)
        ):
            return value
        case float() if column.type is float and math.isfinite(value):
            return value
    raise InvalidInput(f"its {column.name} is missing or of the wrong type. Export it again.")


def _insert(tx: Transaction, table: str, columns: list[Column], chunk: list[tuple[int, str, Row]]) -> None:
    sql = f"INSERT INTO {table} ({_names(columns)}) VALUES ({', '.join('?' * len(columns))})"
    try:
        tx.change_many(sql, [row for _, _, row in chunk])
        tx.flush()
    except Exception as error:
        if tx.db.is_duplicate(error):
            raise InvalidInput(
                f"A row in lines {chunk[0][0]} to {chunk[-1][0]} repeats another's id."
            ) from None
        raise
