"""Walking through memories one namespace at a time, in the order in which they were created."""

from ltm.db.database import Transaction
from ltm.db.row_rules import seen_by
from ltm.memory.memories import TABLES, Filter, View
from ltm.records import Memory
from ltm.times import AsOf


def namespaces(tx: Transaction, only: Filter, as_of: AsOf) -> list[str]:
    """The paths of those within reach that have a memory which passes the filter."""
    where, parameters = only.sql(View(tx, as_of))
    seen, paths = seen_by(tx.reach, "m.namespace") if tx.reach.home else ("m.namespace <> ''", [])
    return tx.column(
        f"SELECT DISTINCT m.namespace FROM {TABLES} WHERE {where} AND {seen}", *parameters, *paths
    )


def oldest_first(
    tx: Transaction, namespace: str, only: Filter, as_of: AsOf, limit: int = 2**62, offset: int = 0
) -> list[Memory]:
    """The versions that pass the filter, in exactly this namespace. A memory's own are in order too."""
    view = View(tx, as_of)
    where, parameters = only.sql(view)
    where = f"{where} AND m.namespace = ? ORDER BY m.id, v.version LIMIT ? OFFSET ?"
    return view.select(where, *parameters, namespace, limit, offset)
