"""What lasts between cycles and is not a memory: RAM lists, scratchpads, and ROM set at run time."""

import json
from typing import Any

from ltm.db.database import Transaction


def get_ram(tx: Transaction, brain: str) -> Any:
    text = tx.value("SELECT entries FROM ram WHERE brain = ?", brain)
    return None if text is None else json.loads(text)


def all_ram(tx: Transaction) -> dict[str, Any]:
    """What `get_ram` gives, for every brain that has any."""
    return {brain: json.loads(text) for brain, text in tx.rows("SELECT brain, entries FROM ram")}


def put_ram(tx: Transaction, brain: str, ram: Any) -> None:
    tx.change(
        "INSERT INTO ram (brain, entries) VALUES (?, ?) "
        "ON CONFLICT (brain) DO UPDATE SET entries = excluded.entries",
        *(brain, json.dumps(ram)),
    )


def get_scratch(tx: Transaction, brain: str, key: str) -> str | None:
    value: str | None = tx.value("SELECT value FROM scratch WHERE brain = ? AND key = ?", brain, key)
    return value


def scratch_keys(tx: Transaction, brain: str) -> list[str]:
    return tx.column("SELECT key FROM scratch WHERE brain = ? ORDER BY key", brain)


def put_scratch(tx: Transaction, brain: str, key: str, value: str | None, cycle: int) -> None:
    """None deletes."""
    tx.change("DELETE FROM scratch WHERE brain = ? AND key = ?", brain, key)
    if value is not None:
        tx.change(
            "INSERT INTO scratch (brain, key, cycle, value) VALUES (?, ?, ?, ?)", brain, key, cycle, value
        )


def get_rom(tx: Transaction) -> dict[tuple[str, str], str]:
    """Values by scope and name."""
    return {(scope, name): value for scope, name, value in tx.rows("SELECT scope, name, value FROM rom")}


def put_rom(tx: Transaction, scope: str, name: str, value: str | None) -> None:
    """None deletes."""
    tx.change("DELETE FROM rom WHERE scope = ? AND name = ?", scope, name)
    if value is not None:
        tx.change("INSERT INTO rom (scope, name, value) VALUES (?, ?, ?)", scope, name, value)
