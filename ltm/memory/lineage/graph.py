"""The part of the trail that a walk has found, and its records."""

from typing import Literal, NamedTuple

from ltm.db.database import Transaction
from ltm.errors import InvalidInput
from ltm.execution import cycles, links
from ltm.ids import MemId, as_id
from ltm.limits import checked_count
from ltm.memory import memories, names
from ltm.memory.memories import View
from ltm.records import Block, Edge, EdgeKind, Memory
from ltm.timeline import blocks

Kind = Literal["version", "cycle", "block"]


class Node(NamedTuple):
    """A version, a cycle or a turn, by the id of its row."""

    kind: Kind
    id: int


class Records(NamedTuple):
    """A graph as callers get it. The nodes that it began with are named in `start`, and not listed."""

    start: list[str]
    memories: list[Memory]
    cycles: list[int]
    turns: list[Block]
    edges: list[Edge]
    complete: bool


class Graph:
    """It takes up to `limit` cycles beside those that it starts from, and is then no longer `complete`."""

    def __init__(self, start: list[Node], limit: int | None = None) -> None:
        self.start = start
        self.nodes = set(start)
        self.complete = True
        self._edges: dict[tuple[Node, Node], EdgeKind] = {}
        self._room = checked_count(limit, "limit")

    def admit(self, node: Node) -> bool:
        """Add a node, unless there is no room for it."""
        if node.kind == "cycle" and node not in self.nodes:
            if not self._room:
                self.complete = False
                return False
            self._room -= 1
        self.nodes.add(node)
        return True

    def join(self, source: Node, target: Node, kind: EdgeKind) -> None:
        self._edges.setdefault((source, target), kind)

    def ids(self, kind: Kind) -> list[int]:
        return sorted(node.id for node in self.nodes if node.kind == kind)

    def targets(self, *kinds: EdgeKind) -> set[Node]:
        return {target for (_, target), kind in self._edges.items() if kind in kinds}

    def versions(self, tx: Transaction) -> dict[int, Memory]:
        among, rows = tx.among(self.ids("version"))
        return View(tx).by_row(f"v.id {among} ORDER BY v.id", rows)

    def records(self, tx: Transaction) -> Records:
        versions, start = self.versions(tx), set(self.start)

        def name(node: Node) -> str:
            return str(versions[node.id].id) if node.kind == "version" else f"{node.kind} {node.id}"

        def found(kind: Kind) -> list[int]:
            return [id for id in self.ids(kind) if (kind, id) not in start]

        return Records(
            [name(node) for node in self.start],
            [versions[row] for row in found("version")],
            found("cycle"),
            blocks.get_many(tx, found("block")),
            [Edge(name(source), name(target), kind) for (source, target), kind in self._edges.items()],
            self.complete,
        )


def chosen(tx: Transaction, id: MemId | str | None, cycle: int | None, block: int | None) -> list[Node]:
    """Where a caller wants a walk to start. An id without a version stands for them all, oldest first."""
    if [id, cycle, block].count(None) != 2:
        raise InvalidInput("Say where to start, with just one of these: a memory's id, a cycle or a block.")
    if id is not None:
        return [Node("version", row) for row in _version_rows(tx, names.resolve(tx, as_id(id)))]
    if cycle is not None:
        return [Node("cycle", cycles.get(tx, checked_count(cycle, "cycle")).id)]
    found = blocks.get(tx, checked_count(block, "block"))
    if not links.places_of(tx, [found.id]):
        raise InvalidInput(f"Block {found.id} is a step of cycle {found.cycle}, not a turn. Give that cycle.")
    return [Node("block", found.id)]


def _version_rows(tx: Transaction, id: MemId) -> list[int]:
    """Even of a memory that is gone, as its history stays."""
    head, number = memories.head_of(tx, id, live=False), names.numbered(tx, id).version
    sql = "SELECT id FROM versions WHERE memory = ? AND version BETWEEN ? AND ? ORDER BY version"
    return tx.column(sql, head.row, number or 1, number or head.id.version)
