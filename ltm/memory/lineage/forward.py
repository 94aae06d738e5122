"""Walking the trail forward, to all that may rest on something."""

from collections.abc import Iterable

from ltm.db.database import Transaction
from ltm.execution import links, trail
from ltm.execution.links import Link, Place
from ltm.memory.lineage.graph import Graph, Kind, Node
from ltm.records import EdgeKind
from ltm.timeline.blocks import END


class Forward:
    """Adds to the `graph`, nearest first.

    `informed` has the commit from which each cycle had seen something of the graph. What it did before that
    cannot rest on it. For the cycles at the start, that commit is `since`.
    """

    def __init__(self, tx: Transaction, graph: Graph, since: int = 0) -> None:
        self.graph = graph
        self.informed = dict.fromkeys(graph.ids("cycle"), since)
        self._tx = tx
        self._readers: dict[tuple[str, str], trail.Readers] = {}
        self._cycles = set(self.informed)
        self._versions = graph.ids("version")
        self._turns = links.places_of(tx, graph.ids("block"))
        self._beside: list[tuple[Kind, list[Link]]] = []

    def walk(self) -> "Forward":
        """All the way, and also through the facts for which something of the graph was only context."""
        while self.walk_directly()._beside:
            beside, self._beside = self._beside, []
            for source, found in beside:
                self._add_versions(source, found, "context")
        return self

    def walk_directly(self) -> "Forward":
        """It stops at facts that the compactor took from other turns. `walk` goes on from there."""
        while self._turns or self._versions or self._cycles:
            self._follow_turns()
            self._follow_versions()
            self._follow_cycles()
        return self

    def _follow_turns(self) -> None:
        turns, self._turns = self._turns, []
        ids = [place.turn for place in turns]
        self._inform("block", links.to_takers(self._tx, ids), "message")
        self._add_versions("block", links.to_facts(self._tx, ids), "learned")
        self._put_off("block", links.to_facts_beside_turns(self._tx, ids))
        for place in turns:
            for cycle, commit in self._readers_of(place).take(place.turn).items():
                if cycle != place.cycle:
                    kind: EdgeKind = "reply" if cycle == place.asker else "read"
                    self._inform("block", [Link(place.turn, cycle, commit)], kind)

    def _follow_versions(self) -> None:
        versions, self._versions = self._versions, []
        self._inform("version", links.to_readers(self._tx, versions), "saw")
        self._add_versions("version", links.to_copies(self._tx, versions), "copied")
        self._put_off("version", links.to_facts_beside_versions(self._tx, versions))

    def _follow_cycles(self) -> None:
        cycles, self._cycles, informed = self._cycles, set(), self.informed
        written = links.to_versions_written(self._tx, cycles)
        self._add_versions(
            "cycle", [each for each in written if each.commit >= informed[each.source]], "wrote"
        )
        for place in links.turns_said(self._tx, cycles):
            if place.cycle and place.commit >= informed[place.cycle]:
                if (turn := Node("block", place.turn)) not in self.graph.nodes:
                    self.graph.admit(turn)
                    self._turns.append(place)
                self.graph.join(Node("cycle", place.cycle), turn, "said")
        values = links.to_scratch_readers(self._tx, cycles)
        later = [each for each in values if (each.commit or END) >= informed[each.source]]
        self._inform("cycle", later, "scratchpad")

    def _put_off(self, source: Kind, found: list[Link]) -> None:
        if found:
            self._beside.append((source, found))

    def _inform(self, source: Kind, found: Iterable[Link], kind: EdgeKind) -> None:
        """A cycle that turns out to have known earlier is followed again."""
        for id, cycle, commit in found:
            if self.graph.admit(node := Node("cycle", cycle)):
                self.graph.join(Node(source, id), node, kind)
                if commit < self.informed.get(cycle, commit + 1):
                    self.informed[cycle] = commit
                    self._cycles.add(cycle)

    def _add_versions(self, source: Kind, found: Iterable[Link], kind: EdgeKind) -> None:
        for id, version, _ in found:
            if (node := Node("version", version)) not in self.graph.nodes:
                self.graph.admit(node)
                self._versions.append(version)
            self.graph.join(Node(source, id), node, kind)

    def _readers_of(self, place: Place) -> trail.Readers:
        if (thread := (place.namespace, place.thread)) not in self._readers:
            self._readers[thread] = trail.Readers(self._tx, *thread)
        return self._readers[thread]
