"""A desk as a record, and the prompt that it stands for.

The prompt is a pure function of the record, which is how a trace shows it again. What changes least
comes first, so that a provider's prompt cache hits.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from brains.desk.dates import dates_of, day_of, time_note, when_true
from brains.desk.text import Span, entry, excerpt, turn_heading, without_marks
from brains.models.base import Turn
from brains.tokens import shorten
from ltm import Block, Memory
from ltm.timeline.summaries import Summary
from ltm.times import from_micros
from rom import Snapshot

Section = Literal["rom", "ram", "recalled", "live rom", "today", "notices", "message", "task"]

SUMMARY_TITLE = "# Earlier in this conversation, as a model summarised it"

_TITLES: dict[Section, str] = {
    "rom": "# ROM",
    "ram": "# RAM",
    "recalled": "# Recalled",
    "live rom": "# ROM, live",
    "notices": "# Notices",
}


class Item(NamedTuple):
    """One text on the desk. `key` finds its length in `Desk.cuts`."""

    section: Section
    key: str
    heading: str
    text: str


@dataclass
class DeskContents:
    """`own` is the speakers whose turns are the model's.

    Of a recalled text that is in `passages`, only those are shown. `cuts` has the characters kept of what is
    cut.
    """

    instructions: str
    rom: Snapshot
    message: Block
    own: list[str]
    task: str = ""
    ram: list[Memory] = field(default_factory=list)
    held: list[str] = field(default_factory=list)
    recalled: list[Memory] = field(default_factory=list)
    recalled_turns: list[Block] = field(default_factory=list)
    evicted: list[str] = field(default_factory=list)
    window: list[Block] = field(default_factory=list)
    cuts: dict[str, int] = field(default_factory=dict)
    tokens: int = 0
    notes: dict[str, str] = field(default_factory=dict)
    """What the heading of the message, or of a turn, says beside its speaker."""
    passages: dict[str, list[Span]] = field(default_factory=dict, repr=False)
    now: int | None = None
    """When the cycle began, in microseconds. A desk that was recorded without it shows no dates."""
    earlier: list[Memory] = field(default_factory=list)
    """Values that the recalled memories had before, the latest first."""
    summaries: list[Summary] = field(default_factory=list)

    def is_whole(self, memory: Memory) -> bool:
        """Whether all of a memory in RAM, or of a recalled one, is shown."""
        key = key_of(memory)
        return key not in self.passages and self.cuts.get(key, len(memory.text)) >= len(memory.text)

    def items(self) -> Iterator[Item]:
        """Everything but the instructions, the summaries and the window, in the order of the prompt."""
        yield from self._rom("rom", [name for name in self.rom if name not in self.rom.changing])
        for memory in self.ram:
            note = " (held)" * (str(memory.id) in self.held)
            yield Item("ram", str(memory.id), memory.id.delimited + note, memory.text)
        for memory in self.recalled:
            dates = f" ({dates_of(memory)})" * (self.now is not None)
            yield self._recalled(memory, memory.id.delimited + dates)
            for value in self.earlier:
                if value.id.latest == memory.id.latest:
                    yield self._recalled(value, f"Before that ({when_true(value)}, and no longer)")
        for block in self.recalled_turns:
            when = self.notes.get(f"recalled {block.id}")
            yield self._recalled(block, turn_heading(block) + (f", said {when}" if when else ""))
        if self.evicted:
            yield Item("notices", "evicted", "Left RAM for lack of room:", ", ".join(self.evicted))
        yield from self._rom("live rom", [name for name in self.rom if name in self.rom.changing])
        if self.now is not None:
            yield Item("today", "today", f"# Today is {day_of(from_micros(self.now))} (UTC)", "")
        previous = next((block for block in reversed(self.window) if block.speaker not in self.own), None)
        heading = self._from(self.message, "message", previous or self.message)
        yield Item("message", "message", heading, self.message.text)
        if self.task:
            yield Item("task", "task", "# Your task", self.task)

    def sections(self) -> dict[str, str]:
        """The text of each part that is not empty, but for the window."""
        grouped: dict[Section, list[str]] = {}
        for item in self.items():
            lines = grouped.setdefault(
                item.section, [_TITLES[item.section]] if item.section in _TITLES else []
            )
            is_bare = item.section == "today"
            lines.append(item.heading if is_bare else entry(item.heading, item.text, self.cuts.get(item.key)))
        return {"instructions": self.instructions} | {
            name: "\n".join(lines) for name, lines in grouped.items()
        }

    def turn_of(self, block: Block, previous: Block | None) -> Turn:
        """`previous` is the window's last message before it. Only that decides whether it is dated."""
        keep = self.cuts.get(f"block {block.id}")
        if block.speaker in self.own:
            return Turn("assistant", shorten(block.text, keep))
        return Turn("user", entry(self._from(block, f"block {block.id}", previous), block.text, keep))

    def summary(self) -> str:
        """What stands before the window, for the turns that have left it. It is empty if nothing does."""
        parts = [entry(summary_heading(s), s.text, self.cuts.get(f"summary {s.id}")) for s in self.summaries]
        return "\n".join([SUMMARY_TITLE, *parts]) if parts else ""

    def window_turns(self) -> Iterator[Turn]:
        previous = None
        for block in self.window:
            yield self.turn_of(block, previous)
            previous = previous if block.speaker in self.own else block

    def turns(self) -> tuple[Turn, ...]:
        sections = self.sections()
        system = [sections.pop(name) for name in ("instructions", "rom") if name in sections]
        window = [Turn("user", self.summary())] * bool(self.summaries) + list(self.window_turns())
        return (Turn("system", "\n\n".join(system)), *window, Turn("user", "\n\n".join(sections.values())))

    def _recalled(self, item: Memory | Block, heading: str) -> Item:
        key = key_of(item)
        return Item("recalled", key, heading, excerpt(item.text, self.passages.get(key, ())))

    def _from(self, block: Block, key: str, previous: Block | None) -> str:
        notes = (self.notes.get(key), self.now is not None and time_note(block, previous))
        return f"# Message from {without_marks(block.speaker)}" + "".join(
            f" ({note})" for note in notes if note
        )

    def _rom(self, section: Section, names: list[str]) -> Iterator[Item]:
        for name in names:
            yield Item(section, f"rom {name}", name + " (stale)" * (name in self.rom.stale), self.rom[name])


def summary_heading(summary: Summary) -> str:
    return " to ".join(dict.fromkeys(day_of(from_micros(end)) for end in (summary.since, summary.until)))


def key_of(item: Memory | Block) -> str:
    """What `Desk.cuts` and `Desk.passages` know it by."""
    return str(item.id) if isinstance(item, Memory) else f"block {item.id}"
