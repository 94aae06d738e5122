"""Which brains have run on a store, so that commands can know their addresses without a config."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from brains.directory import Directory, Listing
from brains.role import Role
from ltm.db.database import Transaction
from ltm.db.keyvalue import KeyValue
from ltm.execution import workers

_ROLES: KeyValue[dict[str, Any]] = KeyValue("role:", json.loads, json.dumps)
_LATEST = KeyValue("latest:", str)
"""Under the key `run`, the last run to bring roles."""


class RosterEntry(NamedTuple):
    """`role` has only its address and its replicas: a store is never a reason to import a class."""

    role: Listing
    class_name: str
    ram_budget: int
    model: str | None


def publish(tx: Transaction, roles: Iterable[Role], run: str) -> None:
    _LATEST.put(tx, "run", run)
    for role in roles:
        entry = {"replicas": role.replicas, "class": role.kind.__name__, "ram": role.settings.ram.tokens}
        _ROLES.put(tx, role.address, entry | {"model": role.model, "run": run})


def entries(tx: Transaction) -> list[RosterEntry]:
    return [_entry(address, stored) for address, stored in _ROLES.items(tx).items()]


def directory_of(tx: Transaction) -> Directory[Listing]:
    return Directory(entry.role for entry in entries(tx))


def present(tx: Transaction) -> Directory[Listing]:
    """The roles of the latest run. The others have left the config, or belong to another."""
    latest, found = _LATEST.get(tx, "run"), _ROLES.items(tx).items()
    return Directory(
        _entry(address, stored).role for address, stored in found if latest in (None, stored.get("run"))
    )


def serving(tx: Transaction) -> Directory[Listing]:
    """The roles that a worker has brought to the run that is under way."""
    runs = {process.run for process in workers.processes(tx)}
    found = _ROLES.items(tx).items()
    return Directory(_entry(address, stored).role for address, stored in found if stored.get("run") in runs)


def _entry(address: str, stored: dict[str, Any]) -> RosterEntry:
    agent, name = address.split(":")
    role = Listing(agent, name, replicas=stored["replicas"])
    return RosterEntry(role, stored["class"], stored["ram"], stored.get("model"))
