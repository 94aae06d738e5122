"""The OpenTelemetry context of a message, by which any worker can go on with the trace that it is part of."""

import json

from ltm.db.database import Transaction


def put(tx: Transaction, message: int, headers: dict[str, str]) -> None:
    """`headers` are those of W3C Trace Context."""
    tx.change("UPDATE blocks SET trace_context = ? WHERE id = ?", json.dumps(headers), message)


def find(tx: Transaction, message: int, root: int | None) -> dict[str, str]:
    """The message's own, or else that of the cycle that began its chain. It is empty if neither has one."""
    stored = tx.value("SELECT trace_context FROM blocks WHERE id = ?", message)
    if stored is None and root is not None:
        sql = "SELECT b.trace_context FROM cycles c JOIN blocks b ON b.id = c.message WHERE c.id = ?"
        stored = tx.value(sql, root)
    return dict(json.loads(stored or "{}"))
