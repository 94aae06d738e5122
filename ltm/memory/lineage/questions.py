"""`why` and `impact`."""

from ltm.db.database import Transaction
from ltm.ids import MemId
from ltm.memory.lineage.backward import Backward
from ltm.memory.lineage.forward import Forward
from ltm.memory.lineage.graph import Graph, chosen
from ltm.namespaces import EVERYTHING, Reach
from ltm.records import Impact, Why


def why(
    tx: Transaction, id: MemId | str | None, cycle: int | None, block: int | None, limit: int | None
) -> Why:
    graph = Graph(chosen(tx, id, cycle, block)[-1:], limit)
    found = tx.within(reach_of(tx), lambda tx: Backward(tx, graph).walk().graph.records(tx))

    def sources(target: str | None, *kinds: str) -> list[str]:
        return [edge.source for edge in found.edges if edge.target == target and edge.kind in kinds]

    (start,) = found.start
    maker = start if cycle else next(iter(sources(start, "wrote", "said")), None)
    turns = {f"block {turn.id}": turn for turn in found.turns}
    asked = sources(maker, "message") or sources(start, "learned")
    seen = set(sources(maker, "saw"))
    return Why(
        *found,
        memory=graph.versions(tx)[graph.start[0].id] if id is not None else None,
        cycle=int(maker.removeprefix("cycle ")) if maker else None,
        message=turns[asked[-1]] if asked else None,
        saw=[memory for memory in found.memories if str(memory.id) in seen],
    )


def impact(
    tx: Transaction, id: MemId | str | None, cycle: int | None, block: int | None, limit: int | None
) -> Impact:
    graph = Graph(chosen(tx, id, cycle, block), limit)
    return Impact(*tx.within(reach_of(tx), lambda tx: Forward(tx, graph).walk().graph.records(tx)))


def reach_of(tx: Transaction) -> Reach:
    """The operator's namespace only says where to start. A caller that is bound to one stays in it."""
    return tx.reach if tx.reach.is_confined else EVERYTHING
