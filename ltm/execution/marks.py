"""Named values that commit together with the work that they keep track of."""

from ltm.db.database import Transaction


def get(tx: Transaction, name: str) -> str | None:
    value: str | None = tx.value("SELECT value FROM marks WHERE name = ?", name)
    return value


def put(tx: Transaction, name: str, value: str) -> bool:
    """Set a mark, and say whether that changed it. Of all who put one value, one is told so."""
    if get(tx, name) == value:
        return False
    sql = "INSERT INTO marks VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
    tx.change(sql, name, value)
    return True
