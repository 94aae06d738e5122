"""Keeping a conversation in order: one recipient's messages in one named thread are handled one at a time.

A lane has at most one message that may be taken, and none while an unfinished cycle holds the lane.
"""

from ltm.db.database import Transaction
from ltm.execution.journal import digest, dump
from ltm.records import Block


def lane_of(message: Block) -> str:
    return digest(dump([message.namespace, message.recipient, message.thread]))


def holder(tx: Transaction, lane: str) -> tuple[int, str] | None:
    """The number and state of the open or parked cycle in this lane."""
    return tx.row("SELECT id, state FROM cycles WHERE lane = ? AND finished_at IS NULL", lane)


def advance(tx: Transaction, lane: str | None) -> None:
    """Let the lane's oldest message be taken, if it is its turn."""
    sql = "SELECT blocked, recipient, block FROM inbox WHERE lane = ? ORDER BY blocked, block LIMIT 1"
    if lane is not None and (first := tx.row(sql, lane)) and first[0] and not holder(tx, lane):
        tx.change("UPDATE inbox SET blocked = 0 WHERE recipient = ? AND block = ?", *first[1:])
