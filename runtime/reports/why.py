"""Where a version of a memory came from, and where it went."""

from dataclasses import dataclass

from ltm import Block, MemId, Memory, NotFound
from ltm.db.database import Transaction
from ltm.execution import cycles, memory_reads
from ltm.ids import as_id
from ltm.memory import memories, names, tiers
from ltm.timeline import blocks
from runtime.reports.cycles import Cycle, cycle_of

READERS_SHOWN = 50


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
    memory = _version(tx, names.resolve(tx, as_id(id)))
    cycle = _writer(tx, memory)
    source = cycle.message if cycle else _mentioned_in(tx, memory)
    seen_by = [cycle_of(tx, each) for each in memory_reads.latest_readers(tx, memory.id, READERS_SHOWN)]
    return Why(memory, cycle, source, memory_reads.count(tx, memory.id), seen_by)


def _version(tx: Transaction, id: MemId) -> Memory:
    """Even of a memory that is gone, as the operator still has its history."""
    head = memories.head_of(tx, id, live=False)
    number = id.version if id.version and id.version > 0 else (head.id.version or 0) + (id.version or 0)
    if not 1 <= number <= (head.id.version or 0):
        raise NotFound(f"There is no version {id}. The latest is {head.id}.")
    return memories.version(tx, head.id.with_version(number))


def _writer(tx: Transaction, memory: Memory) -> Cycle | None:
    """None too if that cycle is another namespace's."""
    try:
        return None if memory.cycle is None else cycle_of(tx, cycles.get(tx, memory.cycle))
    except NotFound:
        return None


def _mentioned_in(tx: Transaction, memory: Memory) -> Block | None:
    block = tiers.mentioned_in(tx, memory)
    return None if block is None else next(iter(blocks.get_many(tx, [block])), None)
