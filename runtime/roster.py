"""Which brains have run on a store, so that commands can know their addresses without a config."""

import json
from collections.abc import Iterable

from brains.brain import Brain
from brains.host import Directory
from brains.role import Role
from ltm.backend import Transaction, marks

_PREFIX = "role:"


def publish(tx: Transaction, roles: Iterable[Role]) -> None:
    for role in roles:
        entry = {"replicas": role.replicas, "class": role.kind.__name__, "ram": role.settings.ram.tokens}
        marks.put(tx, _PREFIX + role.address, json.dumps(entry))


def entries(tx: Transaction) -> dict[str, dict[str, object]]:
    """For each role's address: its `replicas`, the name of its `class`, and its `ram` budget."""
    rows = tx.rows(
        "SELECT name, value FROM marks WHERE name > ? AND name < ? ORDER BY name", _PREFIX, "role;"
    )
    return {name.removeprefix(_PREFIX): json.loads(value) for name, value in rows}


def directory_of(tx: Transaction) -> Directory:
    roles = []
    for address, entry in entries(tx).items():
        agent, name = address.split(":")
        replicas = entry["replicas"] if isinstance(entry["replicas"], int) else None
        roles.append(Role(agent, name, Brain, replicas=replicas))  # type: ignore[type-abstract]
    return Directory(roles)
