"""How text enters a prompt. Only our own lines start at the margin, so that no text can pose as one."""

import re
from collections.abc import Sequence
from itertools import accumulate

from brains.tokens import Count, shorten
from ltm import Block, Memory
from ltm.ids import EOT
from ltm.outline import Outline

Span = tuple[int, int]

PAGE_CHARACTERS = 8_000

_LINE_BREAK = re.compile("\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")


def quote(text: str) -> str:
    return "> " + (text if text.isprintable() else _LINE_BREAK.sub("\n> ", text))


def quoted_size(count: Count) -> Count:
    return lambda text: count(quote(text))


def entry(heading: str, text: str, keep: int | None = None) -> str:
    return f"{_LINE_BREAK.sub(' ', heading)}\n{quote(shorten(text, keep))}"


def excerpt(text: str, spans: Sequence[Span]) -> str:
    """Some passages of a text, each under a line that says where it stands. Without any, the whole text."""
    if not spans:
        return text
    outline, lines = Outline(text), []
    for start, stop in spans:
        under = f", under {heading}" if (heading := outline.above(start)) else ""
        lines += [
            f"[passage: characters {start:,} to {stop:,} of {len(text):,}{under}]",
            text[start:stop].strip(),
        ]
    return "\n".join(lines)


def hit_entry(heading: str, text: str, keep: int | None, spans: Sequence[Span]) -> str:
    """All of a text of up to `keep` characters. Of a longer one, its best passage, and others that fit."""
    if keep is None or len(text) <= keep or not spans:
        return entry(heading, text, keep)
    sizes = accumulate(stop - start for start, stop in spans)
    return entry(heading, excerpt(text, spans[: max(sum(size <= keep for size in sizes), 1)]))


def memory_entry(memory: Memory, note: str, keep: int | None, spans: Sequence[Span] = ()) -> str:
    return hit_entry(f"{memory.id.delimited} ({note})", memory.text, keep, spans)


def turn_heading(block: Block) -> str:
    return f"Block {block.id}, {block.at:%Y-%m-%d}, from {without_marks(block.speaker)}"


def page_of(block: Block, offset: int) -> str:
    start = min(max(offset, 0), len(block.text))
    end = min(start + PAGE_CHARACTERS, len(block.text))
    return entry(
        f"{turn_heading(block)}, characters {start} to {end} of {len(block.text)}", block.text[start:end]
    )


def without_marks(text: str) -> str:
    """The text without the control characters that stand around an id in a prompt."""
    return text.replace(EOT, "")
