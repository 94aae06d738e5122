"""What the store returns, and the names of the choices that it takes."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from ltm import patches
from ltm.ids import MemId
from ltm.outline import Outline

Tier = Literal["fading", "salient", "gone"]
BlockKind = Literal["user", "assistant", "cognition", "tool_call", "tool_result", "system"]
EdgeKind = Literal[
    "saw", "message", "reply", "read", "scratchpad", "wrote", "said", "learned", "context", "copied"
]
Mode = Literal["hybrid", "keyword", "vector"]

Progress = Callable[[int, int], None]
"""Told how much is done, and of what total."""

Item = TypeVar("Item")


@dataclass(frozen=True, slots=True)
class Memory:
    """One version of a memory. `tier` and `expires_at` are as they stood at the instant of the read.

    So are `valid_from` and `valid_until`, which say when it was true in the world. None is not known, or
    not yet. The two are equal if it was never true.
    """

    id: MemId
    text: str
    meta: dict[str, Any] = field(hash=False)
    tier: Tier
    expires_at: datetime | None
    keyword: str | None
    author: str
    cycle: int | None
    commit: int
    committed_at: datetime
    namespace: str | None = None
    valid_from: datetime | None = field(default=None, repr=False)
    valid_until: datetime | None = field(default=None, repr=False)

    @property
    def version(self) -> int:
        assert self.id.version is not None
        return self.id.version

    @property
    def links(self) -> list[MemId]:
        return MemId.find_all(self.text)


def period_of(memory: Memory, spelt: Callable[[datetime], str]) -> str:
    """When a version was true, in words. It is empty for one without dates."""
    if memory.valid_from and memory.valid_from == memory.valid_until:
        return "never true"
    ends = {"from": memory.valid_from, "until": memory.valid_until}
    known = [f"{word} {spelt(moment)}" for word, moment in ends.items() if moment]
    return " ".join(["true", *known]) if known else ""


@dataclass(frozen=True, slots=True)
class Event:
    """Something that happened to a memory, and the tier that it left it in.

    `block` is the turn that caused it. Nobody writes an `expire`, so that has no `commit`.
    """

    id: MemId
    kind: Literal["mention", "pin", "forget", "unforget", "expire", "erase"]
    cause: str
    tier: Tier
    expires_at: datetime | None
    author: str
    cycle: int | None
    block: int | None
    commit: int | None
    committed_at: datetime


@dataclass(frozen=True, slots=True)
class Difference:
    """A memory before and after. On a side where it is not live, it is None."""

    before: Memory | None
    after: Memory | None

    @property
    def id(self) -> MemId:
        either = self.before or self.after
        assert either is not None
        return either.id.latest

    @property
    def patch(self) -> str:
        """A unified diff of the text, and of the meta if that differs."""
        sides = (self.before, self.after)
        before, after = (str(side.id) if side else "(none)" for side in sides)
        old, new = (side.text.split("\n") if side else [] for side in sides)
        if self.before and self.after:
            metas = [f"(meta) {json.dumps(m.meta, ensure_ascii=False)}" for m in (self.before, self.after)]
            if metas[0] != metas[1]:
                old, new = [*old, metas[0]], [*new, metas[1]]
        return patches.patch(old, new, before, after)


@dataclass(frozen=True, slots=True)
class Reversal:
    """What a revert undoes, and the writes of others that keep it from going further.

    `dependents` has the memories that it leaves live, though they may rest on those writes. `said` has what
    was said to people because of them, which nothing can undo.
    """

    undone: list[Difference]
    contested: list[Memory | Event]
    dependents: list[Memory] = field(default_factory=list, compare=False)
    said: "list[Block]" = field(default_factory=list, compare=False)


@dataclass(frozen=True, slots=True)
class Block:
    """One entry of the timeline. A turn has a `thread`; the other steps of a cycle have none."""

    id: int
    thread: str | None
    parent: int | None
    kind: BlockKind
    speaker: str
    recipient: str | None
    text: str
    at: datetime
    cycle: int | None
    step: int | None
    git: str | None
    commit: int
    committed_at: datetime
    namespace: str | None = None


@dataclass(frozen=True, slots=True)
class Edge:
    """Something went from `source` to `target`. Each is a version's id, or is spelt `cycle 7` or `block 9`.

    A cycle `saw` a version, took a turn as its `message`, got one as a `reply`, `read` one in its window or
    by a search, or read what another left in a `scratchpad`. It `wrote` a version, and `said` or sent a
    turn. A version was `copied` from an earlier one, or `learned` from a turn by the compactor, which had
    other turns and versions as `context`.
    """

    source: str
    target: str
    kind: EdgeKind


@dataclass(frozen=True, slots=True)
class Lineage:
    """The versions, cycles and turns that the trail leads to from `start`, oldest first, and their `edges`.

    It is not `complete` if a limit left cycles out.
    """

    start: list[str]
    memories: list[Memory]
    cycles: list[int]
    turns: list[Block]
    edges: list[Edge]
    complete: bool


@dataclass(frozen=True, slots=True)
class Why(Lineage):
    """All that a `memory`, a turn or a cycle may rest on.

    The nearest of that are the `cycle` that made it, its `message`, and the versions that it `saw` by then.
    What the compactor wrote has no cycle, and the turn that it came from as its message.
    """

    memory: Memory | None
    cycle: int | None
    message: Block | None
    saw: list[Memory]


@dataclass(frozen=True, slots=True)
class Impact(Lineage):
    """All that may rest on a version, a turn or a cycle."""

    @property
    def said(self) -> list[Block]:
        """The turns that were said to people. Each one's `thread` and `namespace` tell to whom."""
        return [turn for turn in self.turns if turn.recipient == "user"]


@dataclass(frozen=True, slots=True)
class Hit(Generic[Item]):
    """A search result. `why` holds the parts that add up to `score`.

    A long text matches by its passages. `spans` has the start and stop of up to three, best first, and is
    empty where the whole text matched.
    """

    item: Item
    score: float
    why: dict[str, float] = field(hash=False)
    spans: tuple[tuple[int, int], ...] = field(default=(), repr=False, compare=False)

    @property
    def span(self) -> tuple[int, int]:
        """Where the best passage starts and stops in the item's text."""
        return self.spans[0] if self.spans else (0, len(self._text))

    @property
    def passage(self) -> str:
        """The text that matched best, which is all of a short text."""
        return self._text[slice(*self.span)]

    @property
    def heading(self) -> str:
        """The title and the heading that the passage stands under, if any, as in "Handbook > Leave"."""
        return Outline(self._text).above(self.span[0])

    @property
    def _text(self) -> str:
        return self.item.text if isinstance(self.item, Memory | Block) else ""


class Hits(list[Hit[Item]]):
    """Results, best first. `pending` counts the texts that were not yet embedded."""

    def __init__(self, hits: Iterable[Hit[Item]] = (), pending: int = 0) -> None:
        super().__init__(hits)
        self.pending = pending


class Erasure(list[MemId]):
    """What an erasure removes. The list itself has the other memories to look through, which it leaves.

    Those came from the same turns and cycles, or are `repeating` the text, as far as their words show.
    """

    def __init__(
        self,
        others: Iterable[MemId] = (),
        *,
        repeating: Iterable[MemId] = (),
        memories: Iterable[MemId] = (),
        turns: Iterable[int] = (),
        cycles: Iterable[int] = (),
        scratch: int = 0,
        dead_letters: Iterable[int] = (),
    ) -> None:
        super().__init__(others)
        self.repeating = list(repeating)
        self.memories = list(memories)
        """The memories that lose their text."""
        self.turns = list(turns)
        """The ids of the turns that lose their text."""
        self.cycles = list(cycles)
        """The cycles that lose their journals."""
        self.scratch = scratch
        """How many values go from scratchpads."""
        self.dead_letters = list(dead_letters)
        """The ids of the messages, waiting or being handled, that become dead letters."""
