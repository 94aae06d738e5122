"""Where something came from and where it went, with each cycle's record in place of its number."""

from dataclasses import dataclass

from ltm import LTM, Block, Edge, MemId, Memory, records
from ltm.db.database import Transaction
from ltm.execution import memory_reads
from ltm.memory.lineage import questions
from ltm.store import transactions_of
from runtime.reports.cycles import Cycle, cycles_of

READERS_SHOWN = 50


@dataclass(frozen=True)
class LineageReport:
    """A graph, as flat lists. A node is named as `Ops:Shared:Plan:3`, `cycle 7` or `block 9`.

    The lists leave out the nodes in `start`. It is not `complete` if the limit left cycles out.
    """

    start: list[str]
    memories: list[Memory]
    cycles: list[Cycle]
    turns: list[Block]
    edges: list[Edge]
    complete: bool


@dataclass(frozen=True)
class ImpactReport(LineageReport):
    """All that may rest on the `start`. `said` has those of the `turns` that were said to people."""

    said: list[Block]


@dataclass(frozen=True)
class Origins(LineageReport):
    """All that the `start` may rest on: its `cycle`, its message as `source`, what it `saw`, and so on."""

    cycle: Cycle | None
    source: Block | None
    saw: list[Memory]


@dataclass(frozen=True)
class Why(Origins):
    """The `cycle` that wrote a version, the turn that was its `source`, and all else that it may rest on.

    The compactor's versions have a source and no cycle, and those of a person or an import have neither.
    `seen` counts the later cycles that were shown it, and `seen_by` has the last 50.
    """

    memory: Memory
    seen: int
    seen_by: list[Cycle]


def why(store: LTM, id: MemId | str, limit: int | None = None) -> Why:
    def read(tx: Transaction) -> Why:
        found = questions.why(tx, id, None, None, limit)
        assert found.memory is not None
        version = found.memory.id
        seen_by = cycles_of(tx, memory_reads.latest_readers(tx, version, READERS_SHOWN))
        seen = memory_reads.count(tx, version)
        return Why(**vars(_origins(tx, found)), memory=found.memory, seen=seen, seen_by=seen_by)

    return transactions_of(store).read(read)


def origins(store: LTM, cycle: int | None, block: int | None, limit: int | None) -> Origins:
    return transactions_of(store).read(lambda tx: _origins(tx, questions.why(tx, None, cycle, block, limit)))


def impact(
    store: LTM,
    id: MemId | str | None = None,
    cycle: int | None = None,
    block: int | None = None,
    limit: int | None = None,
) -> ImpactReport:
    def read(tx: Transaction) -> ImpactReport:
        found = questions.impact(tx, id, cycle, block, limit)
        return ImpactReport(**vars(_lineage(tx, found)), said=found.said)

    return transactions_of(store).read(read)


def _origins(tx: Transaction, found: records.Why) -> Origins:
    cycle = next(iter(_cycles(tx, [found.cycle] if found.cycle else [])), None)
    return Origins(**vars(_lineage(tx, found)), cycle=cycle, source=found.message, saw=found.saw)


def _cycles(tx: Transaction, ids: list[int]) -> list[Cycle]:
    return tx.within(questions.reach_of(tx), lambda tx: cycles_of(tx, ids))


def _lineage(tx: Transaction, found: records.Lineage) -> LineageReport:
    cycles = _cycles(tx, found.cycles)
    return LineageReport(found.start, found.memories, cycles, found.turns, found.edges, found.complete)
