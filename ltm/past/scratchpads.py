"""What a scratchpad held at an instant. It has no history, so that is known only until it changes."""

from ltm.db.database import Transaction
from ltm.errors import NotFound

_SINCE = "(SELECT id FROM blocks WHERE committed_at <= ? ORDER BY id DESC LIMIT 1)"


def values_at(tx: Transaction, brain: str, at: int, key: str | None = None) -> dict[str, str]:
    """All of its values, or the one under `key`. Raises `NotFound` if any of those was written afterwards."""
    steps = "SELECT DISTINCT text FROM blocks WHERE speaker = ? AND thread IS NULL AND substr(text, 1, 8) = ?"
    later = [text.partition(" ") for text in tx.column(f"{steps} AND id > {_SINCE}", brain, "scratch.", at)]
    changed = {name for op, _, name in later if op in ("scratch.set", "scratch.delete")}
    found = tx.rows(
        "SELECT s.key, s.value, c.started_at FROM scratch s JOIN cycles c ON c.id = s.cycle "
        "WHERE s.namespace = ? AND s.brain = ?",
        *(tx.reach.home, brain),
    )
    changed |= {name for name, _, written in found if written > at}  # Its journal may have been pruned.
    if changed if key is None else key in changed:
        raise NotFound("The scratchpad has changed since.")
    return {name: value for name, value, _ in found}
