"""The stored format, and the migrations that lead to it.

Format N is format N - 1, then `formats/format-N.sql`, then `formats/format-N-DIALECT.sql` if there is one.
Those scripts are the only description of the tables: `tables` runs them, and looks at what they made.
"""

import re
import uuid
from contextlib import closing
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from ltm.db.database import Database, Transaction
from ltm.db.temporary import Temporary
from ltm.errors import StoreError

FORMAT = 2
"""The format that this release writes. The scripts of a released format never change."""

_TYPES = {"INTEGER": int, "BIGINT": int, "TEXT": str, "DOUBLE PRECISION": float}


class Column(NamedTuple):
    name: str
    type: type
    required: bool


class Table(NamedTuple):
    """`key` names the primary key's columns. A table is `numbered` if the store gives each row an `id`."""

    columns: list[Column]
    key: list[str]
    numbered: bool


def migrate(db: Database, to: int = FORMAT) -> None:
    """Bring a database that nobody else uses to a format."""
    db.write(lambda tx: advance(tx, to))


def advance(tx: Transaction, to: int = FORMAT) -> None:
    """Run every migration that is missing, in this one transaction. An empty database misses them all."""
    found = format_of(tx)
    if found >= to:
        return
    for number in range(found + 1, to + 1):
        for name in (f"format-{number}.sql", f"format-{number}-{tx.db.dialect}.sql"):
            _run(tx, _script(name))
    if not found:
        tx.change("INSERT INTO store_format (version, store) VALUES (0, ?)", uuid.uuid4().hex)
    tx.change("UPDATE store_format SET version = ?", to)


def store_id(tx: Transaction) -> str:
    """The random id that a store was given when it was made."""
    return str(tx.value("SELECT store FROM store_format"))


def format_of(tx: Transaction) -> int:
    """The store's format, or 0 for an empty database."""
    version = tx.value("SELECT version FROM store_format") if tx.db.has_table(tx, "store_format") else 0
    if version > FORMAT:
        raise StoreError(
            f"The store {tx.db.name} has format {version}, and this release reads up to {FORMAT}. "
            "Upgrade brains-runtime to open it. It has not been changed."
        )
    return int(version)


@cache
def tables(format: int = FORMAT) -> dict[str, Table]:
    """The tables that hold a store's contents, which are those that the shared scripts create.

    Tables that only one back end's script creates, as for search, can be rebuilt from these.
    """
    shared = "".join(_script(f"format-{number}.sql") for number in range(1, format + 1))
    names = dict.fromkeys(re.findall(r"CREATE TABLE (\w+)", shared))
    del names["store_format"]
    with closing(Temporary()) as db:
        migrate(db, format)
        return db.read(lambda tx: {name: _table(tx, name) for name in names if db.has_table(tx, name)})


def _table(tx: Transaction, name: str) -> Table:
    found = tx.rows('SELECT name, type, "notnull", pk FROM pragma_table_info(?)', name)
    return Table(
        columns=[Column(name, _TYPES[kind], bool(required or key)) for name, kind, required, key in found],
        key=tx.column("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", name),
        numbered=found[0][:2] == ("id", "INTEGER"),
    )


def _run(tx: Transaction, script: str) -> None:
    script = re.sub(r"\{(\w+)\}", lambda placeholder: tx.db.types[placeholder[1]], script)
    for statement in re.split(r";$", script, flags=re.MULTILINE):
        if statement.strip():
            tx.change(statement)


def _script(name: str) -> str:
    """A script's statements, without the comments between them."""
    file = files("ltm.db") / "formats" / name
    text = file.read_text(encoding="utf-8") if file.is_file() else ""
    return re.sub(r"^ *--.*\n", "", text, flags=re.MULTILINE)
