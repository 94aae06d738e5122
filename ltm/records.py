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
    """One version of a memory. Its `id` includes the version, and `text` and `meta` never change.

    - `tier` is "fading" until `expires_at`, "salient" or "gone". `keyword` is the one it was mentioned under.
    - `author` wrote it, in `cycle` if that was a brain. `commit` and `committed_at` say when.
    - `namespace` is None if it is shared.
    - `valid_from` and `valid_until` say when it was true in the world. None is not known, or not yet. The two
      are equal if it was never true.

    The tier and the period are as they stood at the instant of the read.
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
        """The number of this version, from 1."""
        assert self.id.version is not None
        return self.id.version

    @property
    def links(self) -> list[MemId]:
        """The ids that the text links to, in order."""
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
    """Something that happened to the memory `id`, and the `tier` and `expires_at` that it left it with.

    `cause` says why, in words such as "said again". `author` did it, in `cycle` if that was a brain, and
    `block` is the turn that led to it. Nobody writes an "expire", so that has no `commit`.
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
    """A memory `before` and `after` some writes. On a side where it is not live, it is None."""

    before: Memory | None
    after: Memory | None

    @property
    def id(self) -> MemId:
        """The memory's id, without a version."""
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
    """What `LTM.revert` did, or with `preview` would do.

    - `undone` has each memory before and after the revert.
    - `contested` has the later writes of others that kept it from going further.
    - `dependents` has the memories that it leaves live, though they may depend on the reverted writes.
    - `said` has what was said to people because of those writes, which nothing can undo.
    """

    undone: list[Difference]
    contested: list[Memory | Event]
    dependents: list[Memory] = field(default_factory=list, compare=False)
    said: "list[Block]" = field(default_factory=list, compare=False)


@dataclass(frozen=True, slots=True)
class Block:
    """One entry of the timeline. A turn has a `thread`. The other steps of a cycle have none.

    - `speaker` said `text`, to `recipient` if it is a message. `parent` is the block that it follows.
    - `at` is when it was said. `commit` and `committed_at` say when it was stored.
    - `cycle` and `step` say where a brain made it, and `git` is the workspace's Git commit at the time.
    - `namespace` is None if it is shared.
    """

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
    """What `LTM.why` returns: all that a `memory`, a turn or a cycle may depend on.

    The nearest causes are the `cycle` that made it, that cycle's `message`, and the versions that it `saw` by
    then. What the compactor wrote has no cycle, and the turn that it came from as its message.

    `memories`, `cycles` and `turns` have everything that leads to `start`, at any depth and oldest first, and
    `edges` says how. It is not `complete` if a limit left cycles out.
    """

    memory: Memory | None
    cycle: int | None
    message: Block | None
    saw: list[Memory]


@dataclass(frozen=True, slots=True)
class Impact(Lineage):
    """What `LTM.impact` returns: all that may depend on a version, a turn or a cycle.

    `memories`, `cycles` and `turns` have everything that `start` leads to, at any depth and oldest first, and
    `edges` says how. It is not `complete` if a limit left cycles out.
    """

    @property
    def said(self) -> list[Block]:
        """The turns that were said to people. Each one's `thread` and `namespace` tell to whom."""
        return [turn for turn in self.turns if turn.recipient == "user"]


@dataclass(frozen=True, slots=True)
class Hit(Generic[Item]):
    """A search result: the memory or turn `item`, and its `score`. `why` has the parts that add up to that.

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
    """A list of search results, best first. `pending` counts the texts that were not yet embedded."""

    def __init__(self, hits: Iterable[Hit[Item]] = (), pending: int = 0) -> None:
        super().__init__(hits)
        self.pending = pending


class Erasure(list[MemId]):
    """What an erasure removed, or with `preview` would remove.

    `memories`, `turns`, `cycles`, `scratch` and `dead_letters` say what went.

    It is also a list: of other memories that it left, and that a person should look through. They came from
    the same turns and cycles, or they repeat the text. `repeating` has those whose words show that they do.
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
