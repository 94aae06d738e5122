"""What a tool loop adds to the desk: each of the model's replies, and what it was told in return."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

from brains.desk.fitting import size_of
from brains.desk.text import entry, quote
from brains.loop.calls import CallResult, spelt
from brains.models.base import Reply, Turn
from brains.tokens import Count, shorten

SMALL = 300
"""Characters up to which a result or an argument is not worth a pointer."""


@dataclass(frozen=True)
class Result:
    """The start of a tool's result. The model sees `keep` of its `length` characters."""

    call_block: int
    block: int
    text: str
    length: int
    keep: int
    quoted: bool

    @classmethod
    def of(cls, made: CallResult) -> "Result":
        text = made.result.text
        return cls(made.call.id, made.result.id, text[: made.keep], len(text), made.keep, made.quoted)

    def shown(self, readable: bool) -> str:
        text = shorten(self.text, self.keep, self.length)
        more = f"\nFor more: read_block(block={self.block}, offset={self.keep})"
        return (quote(text) if self.quoted else text) + more * (readable and self.keep < self.length)

    def pointer(self) -> str:
        return f"[Seen, and removed to make room. To see it again: read_block(block={self.block})]"


@dataclass(frozen=True)
class Round:
    """`note` follows the last result, or is a turn of its own if there is none.

    In a round that is `put_away`, long results are pointers. In one that is `brief`, so are long arguments.
    """

    reply: Reply
    results: list[Result] = field(default_factory=list)
    readable: bool = False
    note: str = ""
    put_away: bool = False
    brief: bool = False

    def turns(self) -> list[Turn]:
        texts = [
            r.pointer() if self.put_away and r.keep > SMALL else r.shown(self.readable) for r in self.results
        ]
        if not texts:
            return [self._own_turn(), Turn("user", self.note)]
        texts[-1] += f"\n\n{self.note}" * bool(self.note)
        calls = zip(self.reply.calls, texts, strict=True)
        return [self._own_turn(), *(Turn("tool", text, call_id=call.id) for call, text in calls)]

    def size(self, count: Count) -> int:
        """Reasoning that goes back to the provider takes room too, though we cannot read it."""
        own, *rest = self.turns()
        thought = 0 if own.native is None else self.reply.usage.output_tokens
        return max(size_of([own], count), thought) + size_of(rest, count)

    def transcript(self) -> str:
        own, *told = self.turns()
        lines = [entry("You wrote:", own.text)] if own.text.strip() else []
        for call, result, turn in zip(own.calls, self.results, told, strict=False):
            lines += [entry("You called:", spelt(call)), entry(f"Result, block {result.block}:", turn.text)]
        return "\n".join(lines)

    def _own_turn(self) -> Turn:
        calls = self.reply.calls
        if self.brief:
            pairs = zip(calls, self.results, strict=True)
            calls = tuple(replace(c, arguments=_brief(c.arguments, result.call_block)) for c, result in pairs)
        return Turn("assistant", self.reply.text, calls, native=None if self.put_away else self.reply.native)


def _brief(arguments: dict[str, Any], block: int) -> dict[str, Any]:
    pointer = f"[Removed to make room. The call had it in full: read_block(block={block})]"
    return {
        name: value if len(json.dumps(value, ensure_ascii=False)) <= SMALL else pointer
        for name, value in arguments.items()
    }
