"""A whole store as JSON Lines, which any back end can write and read.

The first line is `{"brains_export": FORMAT, "rows": N}`. Each other is `{TABLE: {COLUMN: VALUE}}`.
"""

import json
import math
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing
from typing import Any

from ltm.db import health, schema
from ltm.db.database import Database, Row, Transaction
from ltm.db.schema import Column, Table
from ltm.db.temporary import Temporary
from ltm.errors import Conflict, InvalidInput
from ltm.limits import checked_text
from ltm.records import Progress
from ltm.times import from_micros, to_micros

WHOLE, EXCERPT = "brains_export", "brains_cycles"
"""What a file's first line calls it. An excerpt has only some cycles, so its histories have gaps."""

_MAKERS = {WHOLE: "brains store export", EXCERPT: "brains replay --save"}


def dump(tx: Transaction, write: Callable[[str], object], progress: Progress, kind: str = WHOLE) -> int:
    """Write every row as a line, and return how many there were."""
    tables = schema.tables()
    total = sum(tx.value(f"SELECT count(*) FROM {name}") for name in tables)
    write(json.dumps({kind: schema.FORMAT, "rows": total}) + "\n")
    done = 0
    for name, table in tables.items():
        for row in _rows(tx, name, table):
            values = zip(table.columns, row, strict=True)
            record = {column.name: _written(column, value) for column, value in values}
            write(json.dumps({name: record}, separators=(",", ":")) + "\n")
            progress(done := done + 1, total)
    return int(total)


def load(db: Database, lines: Iterable[str], progress: Progress, kind: str = WHOLE) -> int:
    """Fill an empty store from an export of this format or an earlier one, and return its number of rows.

    The rows are read, checked and migrated in a temporary database, so the store waits for no slow input.
    """
    db.read(_refuse_unless_empty)
    records = _records(lines, kind)
    format, total = _header(next(records, (0, None))[1], kind)
    with closing(Temporary()) as staged:
        schema.migrate(staged, format)
        staged.write_alone(lambda tx: _stage(tx, format, records, total, progress))
        schema.migrate(staged)
        if kind == WHOLE and (faults := staged.read(health.contradictions)):
            raise InvalidInput(f"The export contradicts itself. {faults[0]}")
        db.write(lambda tx: staged.read(lambda source: copy(source, tx)))
    return total


def copy(source: Transaction, target: Transaction) -> None:
    """Fill an empty store with the contents of another, of the same format."""
    _refuse_unless_empty(target)
    for name, table in schema.tables(schema.format_of(source)).items():
        target.change_many(insertion(name, _names(table)), _rows(source, name, table))
        if table.numbered:
            target.db.resume_ids(target, name)


def insertion(table: str, columns: Collection[str]) -> str:
    """The statement that adds a row, with a parameter for each column."""
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"


def _refuse_unless_empty(tx: Transaction) -> None:
    if any(tx.row(f"SELECT 1 FROM {name} LIMIT 1") for name in schema.tables(schema.format_of(tx))):
        raise Conflict(
            f"The store {tx.db.name} is not empty. An export keeps its ids, so it needs a new one."
        )


def _stage(
    tx: Transaction, format: int, records: Iterable[tuple[int, Any]], total: int, progress: Progress
) -> None:
    tables, done = schema.tables(format), 0
    insertions = {name: insertion(name, _names(table)) for name, table in tables.items()}
    for line, record in records:
        name, row = _row(tables, line, record)
        try:
            tx.change(insertions[name], *row)
        except Exception as error:
            if tx.db.is_duplicate(error):
                raise InvalidInput(f"The row in line {line} repeats another's id.") from None
            raise
        progress(done := done + 1, total)
    if done != total:
        raise InvalidInput(
            f"The export has {done:,} rows of {total:,}. It was cut or edited: export it again."
        )


def _rows(tx: Transaction, name: str, table: Table) -> Iterator[Row]:
    columns = ", ".join(_names(table))
    return tx.stream(f"SELECT {columns} FROM {name} ORDER BY {', '.join(table.key) or columns}")


def _names(table: Table) -> list[str]:
    return [column.name for column in table.columns]


def _is_time(column: Column) -> bool:
    return column.name == "at" or column.name.endswith("_at")


def _written(column: Column, value: Any) -> Any:
    return from_micros(value).isoformat() if value is not None and _is_time(column) else value


def _records(lines: Iterable[str], kind: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError):
                raise InvalidInput(
                    f"Line {number} is not JSON. The file is cut short, or is not from `{_MAKERS[kind]}`."
                ) from None


def _header(header: Any, kind: str) -> tuple[int, int]:
    """The export's format, and the number of rows that it promises."""
    match (header.get(kind), header.get("rows")) if isinstance(header, dict) else None:
        case (int(format), int(rows)) if 1 <= format <= schema.FORMAT:
            return format, rows
        case (int(format), int()) if format > schema.FORMAT:
            raise InvalidInput(
                f"The export has format {format}, and this release reads up to {schema.FORMAT}. "
                "Upgrade brains-runtime to import it."
            )
    if kind == EXCERPT:
        raise InvalidInput("The file is not from `brains replay --save`. Name a store with --store.")
    raise InvalidInput(
        "The file is not from `brains store export`. For your own data, use `brains mem import`."
    )


def _row(tables: dict[str, Table], line: int, record: Any) -> tuple[str, Row]:
    match [*record.items()] if isinstance(record, dict) else None:
        case [(name, dict(values))] if name in tables and len(values) == len(tables[name].columns):
            try:
                return name, tuple(_read(column, values) for column in tables[name].columns)
            except InvalidInput as error:
                raise InvalidInput(f"Line {line}: {error}") from None
    raise InvalidInput(f"Line {line} is not a row of a store. Export it again.")


def _read(column: Column, values: dict[str, Any]) -> Any:
    match value := values.get(column.name, ...):
        case None if not column.required:
            return None
        case str() if _is_time(column):
            return to_micros(value)
        case str() if column.type is str and (column.name != "meta" or _is_object(value)):
            return checked_text(value, limit=len(value))
        case int() if (
            type(value) is int and column.type is not str and abs(value) < 2**63 and not _is_time(column)
        ):
            return value
        case float() if column.type is float and math.isfinite(value):
            return value
    raise InvalidInput(f"its {column.name} is missing or of the wrong type. Export it again.")


def _is_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
