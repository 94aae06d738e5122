"""A lineage as a tree. Each node is drawn in full once, as near to the start as it can be."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

from ltm import Block, Memory
from ltm.records import EdgeKind
from runtime.cli.display import Part, one_line
from runtime.reports.cycles import Cycle
from runtime.reports.lineage import LineageReport

Record = Memory | Cycle | Block

DEEPEST = 12
"""A branch that goes deeper is continued as a tree of its own, so that its lines still fit."""

TEXT_WIDTH = 80

_WORDS: dict[EdgeKind, tuple[str, str]] = {
    "saw": ("saw", "seen by"),
    "message": ("woken by", "woke"),
    "reply": ("got the reply", "a reply to"),
    "read": ("read", "read by"),
    "scratchpad": ("read the scratchpad of", "its scratchpad was read by"),
    "wrote": ("written by", "wrote"),
    "said": ("said by", "said"),
    "learned": ("learned from", "learned as"),
    "context": ("learned beside", "context for"),
    "copied": ("a copy of", "copied as"),
}
"""What leads to a child, going back and going forward."""

_LOOSE = ("read", "context")
"""The edges of which there are many, and that say least."""


class Tree:
    """`starts` has the records of the nodes at the start, which the lineage only names."""

    def __init__(self, found: LineageReport, starts: Iterable[Record], forward: bool) -> None:
        self._start = found.start
        self._forward = forward
        self._about = dict(map(_described, [*starts, *found.memories, *found.cycles, *found.turns]))
        self._children: dict[str, list[tuple[EdgeKind, str]]] = defaultdict(list)
        for edge in found.edges:
            parent, child = (edge.source, edge.target) if forward else (edge.target, edge.source)
            self._children[parent].append((edge.kind, child))
        self._parents = self._nearest_parents()
        self._roots = deque(found.start)

    def lines(self) -> Iterator[list[Part]]:
        while self._roots:
            root = self._roots.popleft()
            again = "" if root in self._start else ", continued"
            yield [(root, "bold"), again, f"  {self._about[root]}"]
            yield from self._branches(root, "", 1)

    def _branches(self, node: str, indent: str, depth: int) -> Iterator[list[Part]]:
        """What hangs by a loose edge is not mentioned a second time."""
        children = [
            (kind, child)
            for kind, child in self._children[node]
            if kind not in _LOOSE or self._parents[child] == node
        ]
        for number, (kind, child) in enumerate(children, 1):
            fork, stem = ("└─ ", "   ") if number == len(children) else ("├─ ", "│  ")
            line: list[Part] = [(f"{indent}{fork}{_WORDS[kind][self._forward]} ", "dim"), (child, "bold")]
            if self._parents[child] != node:
                yield [*line, ("  (drawn elsewhere)", "dim")]
            elif depth == DEEPEST and self._children[child]:
                self._roots.append(child)
                yield [*line, ("  (continued below)", "dim")]
            else:
                yield [*line, f"  {self._about[child]}"]
                yield from self._branches(child, indent + stem, depth + 1)

    def _nearest_parents(self) -> dict[str, str | None]:
        """Loose edges come last, so that a node hangs from a memory or a message if any leads to it."""
        parents: dict[str, str | None] = dict.fromkeys(self._start)
        direct, read = deque(self._start), deque[tuple[str, str]]()

        def adopt(parent: str, child: str) -> None:
            if child not in parents:
                parents[child] = parent
                direct.append(child)

        while direct or read:
            if not direct:
                adopt(*read.popleft())
                continue
            for kind, child in self._children[parent := direct.popleft()]:
                if kind in _LOOSE:
                    read.append((parent, child))
                else:
                    adopt(parent, child)
        return parents


def _described(record: Record) -> tuple[str, str]:
    """Its name in the edges, and what to say beside that."""
    if isinstance(record, Cycle):
        return f"cycle {record.id}", record.brain + (f" ({record.namespace})" if record.namespace else "")
    text = one_line(record.text, TEXT_WIDTH) or "(no text)"
    if isinstance(record, Memory):
        return str(record.id), text
    who = " -> ".join(filter(None, [record.speaker, record.recipient]))
    return f"block {record.id}", f"{one_line(who, TEXT_WIDTH)}: {text}"
