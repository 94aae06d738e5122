"""The stored format, and the migrations that lead to it."""

import uuid
from collections.abc import Callable
from importlib.resources import files

from ltm.backend.database import Database, Transaction
from ltm.errors import StoreError


def _create(tx: Transaction) -> None:
    for name in ("format-1.sql", f"format-1-{tx.db.dialect}.sql"):
        script = (files("ltm.backend") / "formats" / name).read_text(encoding="utf-8")
        for statement in script.format_map(tx.db.types).split(";\n"):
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


def _advance(tx: Transaction) -> None:
    version = format_of(tx)
    if version < len(MIGRATIONS):
        MIGRATIONS[version](tx)
        tx.change("UPDATE store_format SET version = ?", version + 1)
