"""Which brains have run on a store, so that commands can know their addresses without a config."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from brains.brain import Brain
from brains.host import Directory
from brains.role import Role
from ltm.db.database import Transaction
from ltm.execution import marks

_PREFIX = "role:"


class Entry(NamedTuple):
    """`role` has only its address and its replicas: a store is never a reason to import a class."""

    role: Role
    class_name: str
    ram_budget: int


def publish(tx: Transaction, roles: Iterable[Role]) -> None:
    for role in roles:
        entry = {"replicas": role.replicas, "class": role.kind.__name__, "ram": role.settings.ram.tokens}
        marks.put(tx, _PREFIX + role.address, json.dumps(entry))


def entries(tx: Transaction) -> list[Entry]:
    rows = tx.rows(
        "SELECT name, value FROM marks WHERE name > ? AND name < ? ORDER BY name", _PREFIX, "role;"
    )
    return [_entry(name.removeprefix(_PREFIX), json.loads(value)) for name, value in rows]


def directory_of(tx: Transaction) -> Directory:
    return Directory(entry.role for entry in entries(tx))


def _entry(address: str, stored: dict[str, Any]) -> Entry:
    agent, name = address.split(":")
    role = Role(agent, name, Brain, replicas=stored["replicas"])  # type: ignore[type-abstract]
    return Entry(role, stored["class"], stored["ram"])
