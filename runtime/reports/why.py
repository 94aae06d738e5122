"""Where a version of a memory came from, and where it went."""

from dataclasses import dataclass

from ltm import Block, MemId, Memory, NotFound
from ltm.db.database import Transaction
from ltm.execution import cycles
from ltm.ids import as_id
from ltm.memory import memories
from ltm.timeline import blocks
from runtime.reports.cycles import Cycle, cycle_of

SIGHTS_SHOWN = 50


@dataclass(frozen=True)
class Why:
    """The `cycle` that wrote a version, the turn that was its `source`, and the cycles that it was shown to.

    The compactor's versions have a source and no cycle, and those of a person or an import have neither.
    `seen` counts the later cycles that were shown it, and `seen_by` has the last 50.
    """

    memory: Memory
    cycle: Cycle | None
    source: Block | None
    seen: int
    seen_by: list[Cycle]


def why(tx: Transaction, id: MemId | str) -> Why:
    row, memory = _version(tx, as_id(id))
    cycle = None if memory.cycle is None else cycle_of(tx, cycles.get(tx, memory.cycle))
    sights = "FROM sights WHERE memory = ? AND version = ?"
    where = f"id IN (SELECT cycle {sights} ORDER BY cycle DESC LIMIT ?) ORDER BY id"
    seen_by = [cycle_of(tx, each) for each in cycles.select(tx, where, row, memory.version, SIGHTS_SHOWN)]
    seen = tx.value(f"SELECT count(*) {sights}", row, memory.version)
    return Why(memory, cycle, cycle.message if cycle else _mentioned_in(tx, row, memory), seen, seen_by)


def _version(tx: Transaction, id: MemId) -> tuple[int, Memory]:
    """Even of a memory that is gone, as the operator still has its history."""
    head = memories.head_of(tx, id, live=False)
    number = id.version if id.version and id.version > 0 else (head.id.version or 0) + (id.version or 0)
    if not 1 <= number <= (head.id.version or 0):
        raise NotFound(f"There is no version {id}. The latest is {head.id}.")
    return head.row, memories.version(tx, head.id.with_version(number))


def _mentioned_in(tx: Transaction, row: int, memory: Memory) -> Block | None:
    sql = "SELECT block FROM events WHERE memory = ? AND commit_number = ? AND block IS NOT NULL"
    block = tx.value(sql, row, memory.commit)
    return None if block is None else blocks.get(tx, block)
