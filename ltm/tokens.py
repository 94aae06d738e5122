"""HTTP tokens that are bound to a namespace. The store keeps only their digests."""

import hashlib
import secrets

from ltm.db.database import Transaction
from ltm.namespaces import checked_namespace

PREFIX = "ns-"


def issue(tx: Transaction, namespace: str, may_write: bool) -> str:
    token = PREFIX + secrets.token_urlsafe(24)
    tx.change(
        "INSERT INTO tokens (digest, namespace, may_write) VALUES (?, ?, ?)",
        *(_digest(token), checked_namespace(namespace), int(may_write)),
    )
    return token


def find(tx: Transaction, token: str) -> tuple[str, bool] | None:
    """The token's namespace, and whether it may write."""
    row = tx.row("SELECT namespace, may_write FROM tokens WHERE digest = ?", _digest(token))
    return None if row is None else (row[0], bool(row[1]))


def revoke(tx: Transaction, namespace: str) -> int:
    """End every token of this very namespace, and count them."""
    count = int(tx.value("SELECT count(*) FROM tokens WHERE namespace = ?", checked_namespace(namespace)))
    tx.change("DELETE FROM tokens WHERE namespace = ?", namespace)
    return count


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
