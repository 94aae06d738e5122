"""What lasts between cycles and is not a memory: RAM lists, scratchpads, and ROM set at run time.

A brain has a RAM list and a scratchpad in each namespace. These are the ones of the transaction's own.
"""

import json
from typing import Any, cast

from ltm.db.database import Transaction

_OWN = "namespace = ? AND brain = ?"


def get_ram(tx: Transaction, brain: str) -> Any:
    text = tx.value(f"SELECT entries FROM ram WHERE {_OWN}", tx.reach.home, brain)
    return None if text is None else json.loads(text)


def all_ram(tx: Transaction) -> dict[str, Any]:
    """What `get_ram` gives, for every brain that has any."""
    rows = tx.rows("SELECT brain, entries FROM ram WHERE namespace = ?", tx.reach.home)
    return {brain: json.loads(text) for brain, text in rows}


def put_ram(tx: Transaction, brain: str, ram: Any) -> None:
    tx.change(
        "INSERT INTO ram (namespace, brain, entries) VALUES (?, ?, ?) "
        "ON CONFLICT (namespace, brain) DO UPDATE SET entries = excluded.entries",
        *(tx.reach.home, brain, json.dumps(ram)),
    )


def get_scratch(tx: Transaction, brain: str, key: str, cycle: int) -> str | None:
    """It is recorded whose value the cycle was given."""
    sql = f"SELECT value, cycle FROM scratch WHERE {_OWN} AND key = ?"
    value, writer = tx.row(sql, tx.reach.home, brain, key) or (None, cycle)
    if writer != cycle:
        tx.change(
            "INSERT INTO scratch_reads (writer, cycle, commit_number) VALUES (?, ?, ?) "
            "ON CONFLICT DO NOTHING",
            *(writer, cycle, tx.stamp().number),
        )
    return cast(str | None, value)


def scratch_keys(tx: Transaction, brain: str) -> list[str]:
    return tx.column(f"SELECT key FROM scratch WHERE {_OWN} ORDER BY key", tx.reach.home, brain)


def put_scratch(tx: Transaction, brain: str, key: str, value: str | None, cycle: int) -> None:
    """None deletes."""
    tx.change(f"DELETE FROM scratch WHERE {_OWN} AND key = ?", tx.reach.home, brain, key)
    if value is not None:
        tx.change(
            "INSERT INTO scratch (namespace, brain, key, cycle, value) VALUES (?, ?, ?, ?, ?)",
            *(tx.reach.home, brain, key, cycle, value),
        )


def get_rom(tx: Transaction) -> dict[tuple[str, str], str]:
    """Values by scope and name."""
    return {(scope, name): value for scope, name, value in tx.rows("SELECT scope, name, value FROM rom")}


def put_rom(tx: Transaction, scope: str, name: str, value: str | None) -> None:
    """None deletes."""
    tx.change("DELETE FROM rom WHERE scope = ? AND name = ?", scope, name)
    if value is not None:
        tx.change("INSERT INTO rom (scope, name, value) VALUES (?, ?, ?)", scope, name, value)
