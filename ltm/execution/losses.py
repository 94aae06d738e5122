"""Counting how often a cycle has lost its worker without getting any further."""

from ltm.db.database import Transaction

_PROGRESS = "(SELECT count(*) FROM blocks WHERE cycle = cycles.id)"


def count(tx: Transaction) -> None:
    """One more loss for each cycle whose worker is gone. Progress since its last loss clears the count."""
    tx.change(
        f"UPDATE cycles SET losses = CASE WHEN progress = {_PROGRESS} THEN losses + 1 ELSE 1 END, "
        f"trials = CASE WHEN progress = {_PROGRESS} THEN trials ELSE 0 END, progress = {_PROGRESS} "
        "WHERE state = 'open' AND worker IS NOT NULL AND worker NOT IN (SELECT id FROM workers)"
    )


def of(tx: Transaction, cycle: int) -> tuple[int, int]:
    """The losses at the point where the cycle is now, and how many of them came while it ran alone."""
    row = tx.row(f"SELECT losses, trials FROM cycles WHERE id = ? AND progress = {_PROGRESS}", cycle)
    return (row[0], row[1]) if row else (0, 0)


def has_advanced(tx: Transaction, cycle: int) -> bool:
    return not of(tx, cycle)[0]


def begin_trial(tx: Transaction, cycle: int) -> None:
    """It is counted first, as a process that dies can count nothing."""
    tx.change("UPDATE cycles SET trials = trials + 1 WHERE id = ?", cycle)


def end_trial(tx: Transaction, cycle: int, worker: str) -> None:
    """The cycle has survived, unless it was taken from its worker meanwhile."""
    tx.change("UPDATE cycles SET trials = 0 WHERE id = ? AND worker = ?", cycle, worker)
