"""Walking the trail back, to all that something may rest on."""

from collections.abc import Iterable

from ltm.db.database import Transaction
from ltm.execution import links
from ltm.execution.links import Link
from ltm.memory.lineage.graph import Graph, Kind, Node
from ltm.records import EdgeKind
from ltm.timeline.blocks import END


class Backward:
    """Adds to the `graph`, nearest first. Only what a cycle had seen by the time that it acted counts.

    Every turn of a window leads to another window. So those wait until nothing else leads on, and a graph
    with a limit has the memories, messages and replies first.
    """

    def __init__(self, tx: Transaction, graph: Graph) -> None:
        self.graph = graph
        self._tx = tx
        self._acted = dict.fromkeys(graph.ids("cycle"), END)
        self._cycles = set(self._acted)
        self._versions = set(graph.ids("version"))
        self._turns = set(graph.ids("block"))
        self._read: set[int] = set()
        self._followed: set[int] = set()

    def walk(self) -> "Backward":
        while self._turns or self._versions or self._cycles or self._read:
            if not (self._turns or self._versions or self._cycles):
                self._turns, self._read = self._read, set()
            self._follow_versions()
            self._follow_turns()
            self._follow_cycles()
        return self

    def _follow_versions(self) -> None:
        versions, self._versions = self._versions, set()
        self._add_cycles(links.from_writers(self._tx, versions), "version", "wrote")
        self._add_turns(links.from_turns_compacted(self._tx, versions), "version", "learned")
        self._add_versions(links.from_originals(self._tx, versions), "version", "copied")
        self._add_versions(links.from_versions_beside(self._tx, versions), "version", "context")
        for turn, version, _ in links.from_turns_beside(self._tx, versions):
            self.graph.admit(node := Node("block", turn))
            self.graph.join(node, Node("version", version), "context")
            self._read.add(turn)

    def _follow_turns(self) -> None:
        turns, self._turns = self._turns - self._followed, set()
        self._followed |= turns
        latest_first = reversed(links.places_of(self._tx, turns))
        said = [Link(place.cycle, place.turn, place.commit) for place in latest_first if place.cycle]
        self._add_cycles(said, "block", "said")

    def _follow_cycles(self) -> None:
        tx, cycles, self._cycles = self._tx, self._cycles, set()
        self._add_turns(links.from_messages(tx, cycles), "cycle", "message")
        self._add_versions(self._in_time(links.from_versions_shown(tx, cycles)), "cycle", "saw")
        self._add_shown(self._in_time(links.from_turns_shown(tx, cycles)))
        values = self._in_time(links.from_scratch_writers(tx, cycles))
        self._add_cycles([link._replace(commit=link.commit or END) for link in values], "cycle", "scratchpad")

    def _add_shown(self, shown: list[Link]) -> None:
        """A turn that is in many windows gets an edge only to the first reader that is found."""
        askers = {place.turn: place.asker for place in links.places_of(self._tx, {s.source for s in shown})}
        for link in reversed(shown):
            if askers[link.source] == link.target:
                self._add_turns([link], "cycle", "reply")
            elif (turn := Node("block", link.source)) not in self.graph.nodes:
                self.graph.admit(turn)
                self.graph.join(turn, Node("cycle", link.target), "read")
                self._read.add(link.source)

    def _in_time(self, seen: Iterable[Link]) -> list[Link]:
        return [link for link in seen if link.commit <= self._acted[link.target]]

    def _add_cycles(self, found: Iterable[Link], target: Kind, kind: EdgeKind) -> None:
        """A cycle that turns out to have acted later, too, is followed again."""
        for cycle, id, commit in found:
            if self.graph.admit(node := Node("cycle", cycle)):
                self.graph.join(node, Node(target, id), kind)
                if commit > self._acted.get(cycle, -1):
                    self._acted[cycle] = commit
                    self._cycles.add(cycle)

    def _add_versions(self, found: Iterable[Link], target: Kind, kind: EdgeKind) -> None:
        for version, id, _ in found:
            if (node := Node("version", version)) not in self.graph.nodes:
                self.graph.admit(node)
                self._versions.add(version)
            self.graph.join(node, Node(target, id), kind)

    def _add_turns(self, found: Iterable[Link], target: Kind, kind: EdgeKind) -> None:
        for turn, id, _ in found:
            self.graph.admit(node := Node("block", turn))
            self.graph.join(node, Node(target, id), kind)
            self._turns.add(turn)
