"""Undoing what later writes did to a memory's rows, in a copy that has its history only up to an instant."""

from collections.abc import Iterable

from ltm.db.database import Transaction

HISTORY = ("versions", "events", "statements", "periods")
"""The tables whose rows go with a memory. Each row has the time at which it was `committed_at`."""


def rewind(tx: Transaction, memories: Iterable[int], at: int) -> None:
    """Each of these memories must have a version, and no row of `HISTORY` from after `at`."""
    among, ids = tx.among(memories)
    for table in ("versions", "periods"):
        tx.change(f"UPDATE {table} SET replaced_at = NULL WHERE replaced_at > ? AND memory {among}", at, ids)
    is_fact = "EXISTS (SELECT 1 FROM events WHERE memory = m.id AND kind = 'mention')"
    tx.change(
        "UPDATE memories AS m SET version = (SELECT MAX(version) FROM versions WHERE memory = m.id), "
        "expires_at = (SELECT expires_at FROM events WHERE memory = m.id ORDER BY id DESC LIMIT 1), "
        f"keyword = CASE WHEN {is_fact} THEN keyword END, "
        f"keyword_key = CASE WHEN {is_fact} THEN keyword_key END, "
        f"dated_at = CASE WHEN dated_at <= ? THEN dated_at END WHERE id {among}",
        *(at, ids),
    )
    latest = "(SELECT version FROM memories WHERE id = statements.memory)"
    tx.change(f"UPDATE statements SET withdrawn = NULL WHERE withdrawn > {latest} AND memory {among}", ids)
