"""What was unfinished at a fork's moment. It is the first store's to do, so the fork holds it back."""

from ltm.db.database import Transaction
from ltm.execution import cycles
from ltm.execution.inbox import Origin, Waiting

REASON = "it was unfinished when the store was forked, and the first store may have handled it"


def waiting(tx: Transaction, block: int, cycle: int) -> list[Waiting]:
    """The messages up to this block that no cycle up to this one had taken."""
    rows = tx.rows(
        "SELECT b.id, COALESCE(b.recipient, w.brain), w.hops, w.root, w.conversation, w.lane FROM ("
        "SELECT block, recipient AS brain, hops, root, conversation, lane FROM inbox UNION ALL "
        "SELECT message, brain, hops, root, conversation, lane FROM cycles WHERE id > ?"
        ") w JOIN blocks b ON b.id = w.block WHERE b.id <= ? AND b.text <> '' "
        "AND NOT EXISTS (SELECT 1 FROM cycles c WHERE c.message = b.id AND c.id <= ?) ORDER BY b.id",
        *(cycle, block, cycle),
    )
    return [*{row[0]: Waiting(row[0], row[1], Origin(*row[2:5]), lane=row[5]) for row in rows}.values()]


def cut_off(tx: Transaction, commit: int) -> list[int]:
    """The cycles that have not ended, and those not erased that did anything after this commit."""
    later = " UNION ".join(
        f"SELECT cycle FROM {table} WHERE cycle IS NOT NULL AND commit_number > {commit}"
        for table in ("blocks", "versions", "events", "sights", "readings")
    )
    return tx.column(
        "SELECT c.id FROM cycles c JOIN blocks b ON b.id = c.message "
        f"WHERE c.state IN ('open', 'parked', 'retried') OR (b.text <> '' AND c.id IN ({later}))"
    )


def hold_back(tx: Transaction, messages: list[Waiting], cut: list[int]) -> int:
    """Make dead letters of them, which a person may retry, and say how many."""
    unbegun = [
        cycles.begin(tx, "", m.recipient, m.block, m.origin, lane=m.lane, state="dead").id for m in messages
    ]
    among, wanted = tx.among(unbegun)  # With no snapshot to go on from, a retry gets its ROM and RAM afresh.
    tx.change(f"UPDATE cycles SET snapshot = NULL WHERE id {among}", wanted)
    among, wanted = tx.among(cut + unbegun)
    tx.change(
        "UPDATE cycles SET state = 'dead', error = ?, finished_at = ?, worker = NULL, wake_at = NULL "
        f"WHERE id {among}",
        *(REASON, tx.now, wanted),
    )
    return int(tx.value(f"SELECT count(*) FROM cycles WHERE id {among}", wanted))
