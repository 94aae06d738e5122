"""Walking through memories one namespace at a time, in the order in which they were created."""

from dataclasses import replace
from typing import Any

from ltm.db.database import Transaction
from ltm.db.row_rules import seen_by
from ltm.memory.memories import TABLES, Filter, View, agent_key
from ltm.records import Memory
from ltm.times import AsOf


def namespaces(tx: Transaction, only: Filter, as_of: AsOf) -> list[str]:
    """The paths of those within reach that have a memory which passes the filter."""
    where, parameters = _sql(only, View(tx, as_of))
    seen, paths = seen_by(tx.reach, "m.namespace") if tx.reach.home else ("m.namespace <> ''", [])
    return tx.column(
        f"SELECT DISTINCT m.namespace FROM {TABLES} WHERE {where} AND {seen}", *parameters, *paths
    )


def oldest_first(
    tx: Transaction, namespace: str, only: Filter, as_of: AsOf, limit: int = 2**62, offset: int = 0
) -> list[Memory]:
    """The versions that pass the filter, in exactly this namespace. A memory's own are in order too."""
    view = View(tx, as_of)
    where, parameters = _sql(only, view)
    column = "m.namespace || ''" if only.meta else "m.namespace"  # Then the index of labels is the better.
    where = f"{where} AND {column} = ? ORDER BY m.id + 0, v.version LIMIT ? OFFSET ?"
    return view.select(where, *parameters, namespace, limit, offset)


def recent_writers(tx: Transaction, versions: int) -> list[tuple[str, str, str]]:
    """The namespaces, agents and authors that occur together in the last so many versions."""
    last = tx.value("SELECT max(id) FROM versions") or 0
    return tx.rows(
        f"SELECT DISTINCT m.namespace, m.agent, v.author FROM {TABLES} WHERE v.id > ?", last - versions
    )


def _sql(only: Filter, view: View) -> tuple[str, list[Any]]:
    """The agent is tested so that no index serves it, as one agent may have every memory of the store."""
    where, parameters = replace(only, agent=None).sql(view)
    if only.agent is None:
        return where, parameters
    return f"{where} AND m.agent_key = ?", [*parameters, agent_key(only.agent)]
