"""The stored format, and the migrations that lead to it."""

import re
import uuid
from collections.abc import Callable
from importlib.resources import files
from typing import NamedTuple

from ltm.db.database import Database, Transaction
from ltm.errors import StoreError

_TYPES = {"{id}": int, "BIGINT": int, "TEXT": str, "DOUBLE PRECISION": float}
_COLUMN = re.compile(rf"(\w+) ({'|'.join(map(re.escape, _TYPES))})( NOT NULL| PRIMARY KEY)?")


class Column(NamedTuple):
    name: str
    type: type
    required: bool


def _script(name: str) -> str:
    return (files("ltm.db") / "formats" / name).read_text(encoding="utf-8")


def _create(tx: Transaction) -> None:
    for name in ("format-1.sql", f"format-1-{tx.db.dialect}.sql"):
        for statement in _script(name).format_map(tx.db.types).split(";\n"):
            if statement.strip():
                tx.change(statement)
    tx.change("INSERT INTO store_format (version, store) VALUES (0, ?)", uuid.uuid4().hex)


MIGRATIONS: list[Callable[[Transaction], None]] = [_create]
"""Entry n turns format n into format n + 1. A released entry, or a file that it reads, never changes."""


def migrate(db: Database) -> None:
    """Bring the store to the current format. Each migration commits with its own record."""
    while db.read(format_of) < len(MIGRATIONS):
        db.write(_advance)


def format_of(tx: Transaction) -> int:
    version = tx.value("SELECT version FROM store_format") if tx.db.has_table(tx, "store_format") else 0
    if version > len(MIGRATIONS):
        raise StoreError(
            f"The store {tx.db.name} has format {version}, and this release reads up to {len(MIGRATIONS)}. "
            "Upgrade brains-runtime to open it. It has not been changed."
        )
    return int(version)


def tables() -> dict[str, list[Column]]:
    """The tables that hold a store's contents: all but its identity and what search derives."""
    return {
        table: [
            Column(name, _TYPES[kind], kind == "{id}" or bool(required))
            for name, kind, required in _COLUMN.findall(body)
        ]
        for table, body in re.findall(r"CREATE TABLE (\w+) \((.*?);\n", _script("format-1.sql"), re.DOTALL)
        if table != "store_format"
    }


def _advance(tx: Transaction) -> None:
    version = format_of(tx)
    if version < len(MIGRATIONS):
        MIGRATIONS[version](tx)
        tx.change("UPDATE store_format SET version = ?", version + 1)
