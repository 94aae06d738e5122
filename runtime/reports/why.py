"""Where a version of a memory came from, and where it went."""

from typing import Any

from ltm import MemId, Memory, NotFound
from ltm.backend import Transaction, as_id, blocks, cycles, memories
from runtime.documents import document
from runtime.reports.status import cycle_document

SIGHTS_SHOWN = 50


def why(tx: Transaction, id: MemId | str, limit: int = SIGHTS_SHOWN) -> dict[str, Any]:
    """The `memory`, the `cycle` that wrote it, the turn that was its `source`, and who has seen it.

    The compactor's versions have a source and no cycle, and those of a person or an import have neither.
    `seen` counts the later cycles that were shown this version, and `seen_by` has the last `limit` of them.
    """
    row, memory = _version(tx, as_id(id))
    cycle = None if memory.cycle is None else cycles.get(tx, memory.cycle)
    source = cycle.message if cycle else _mentioned_in(tx, row, memory)
    sights = "FROM sights WHERE memory = ? AND version = ?"
    seen_by = cycles.select(
        tx,
        f"id IN (SELECT cycle {sights} ORDER BY cycle DESC LIMIT ?) ORDER BY id",
        row,
        memory.version,
        limit,
    )
    return {
        "memory": document(memory),
        "cycle": cycle and cycle_document(tx, cycle),
        "source": source and document(blocks.get(tx, source)),
        "seen": tx.value(f"SELECT count(*) {sights}", row, memory.version),
        "seen_by": [cycle_document(tx, witness) for witness in seen_by],
    }


def _version(tx: Transaction, id: MemId) -> tuple[int, Memory]:
    """Even of a memory that is gone, as the operator still has its history."""
    head = memories.head_of(tx, id, live=False)
    number = id.version if id.version and id.version > 0 else (head.id.version or 0) + (id.version or 0)
    if not 1 <= number <= (head.id.version or 0):
        raise NotFound(f"There is no version {id}. The latest is {head.id}.")
    return head.row, memories.version(tx, head.id.at(number))


def _mentioned_in(tx: Transaction, row: int, memory: Memory) -> int | None:
    sql = "SELECT block FROM events WHERE memory = ? AND commit_number = ? AND block IS NOT NULL"
    block: int | None = tx.value(sql, row, memory.commit)
    return block
