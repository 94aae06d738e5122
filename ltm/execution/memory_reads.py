"""Which cycles were shown a version of a memory. The table `sights` has one row for each such read."""

from ltm.db.database import Transaction
from ltm.ids import MemId, key_of
from ltm.memory.memories import View
from ltm.records import Memory

_READS = "FROM sights WHERE memory = (SELECT id FROM memories WHERE key = ?) AND version = ?"


def count(tx: Transaction, version: MemId) -> int:
    return int(tx.value(f"SELECT count(*) {_READS}", key_of(version), version.version))


def latest_readers(tx: Transaction, version: MemId, limit: int) -> list[int]:
    """The last `limit` cycles that were shown the version."""
    return tx.column(
        f"SELECT cycle {_READS} ORDER BY cycle DESC LIMIT ?", key_of(version), version.version, limit
    )


def shown_to(tx: Transaction, cycle: int, limit: int) -> list[Memory]:
    """The versions that a cycle was shown, but for those that have been erased."""
    where = "(v.memory, v.version) IN (SELECT memory, version FROM sights WHERE cycle = ?)"
    return View(tx).select(f"{where} AND m.erased_at IS NULL ORDER BY v.id LIMIT ?", cycle, limit)
