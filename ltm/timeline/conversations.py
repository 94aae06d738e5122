"""Finding the threads in which people have lately spoken."""

from ltm.db.database import Transaction
from ltm.db.matching import holding
from ltm.limits import checked_text
from ltm.records import Block
from ltm.timeline import blocks

RECENT_MESSAGES = 5_000


def latest(tx: Transaction, limit: int, matching: str = "") -> list[Block]:
    """The last message from a person in each thread, newest first, out of the `RECENT_MESSAGES` that match.

    `matching` is part of a message, or of the name of its thread, namespace, speaker or recipient.
    """
    holds, pattern = holding(tx, checked_text(matching))
    names = "b.thread || ' ' || b.namespace || ' ' || b.speaker || ' ' || COALESCE(b.recipient, '')"
    recent = (
        "SELECT b.id, b.namespace, b.thread FROM blocks b WHERE b.kind = 'user' AND b.cycle IS NULL "
        f"AND b.thread IS NOT NULL AND (({names}) {holds} OR b.text {holds}) AND {blocks.IN_SIGHT} "
        "ORDER BY b.id DESC LIMIT ?"
    )
    last = f"SELECT max(id) FROM ({recent}) recent GROUP BY namespace, thread ORDER BY 1 DESC LIMIT ?"
    return blocks.get_many(tx, tx.column(last, pattern, pattern, RECENT_MESSAGES, limit))
