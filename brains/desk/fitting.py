"""Making a desk fit a model's context."""

import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from brains.desk.dates import time_note
from brains.desk.layout import Desk
from brains.desk.text import entry, quoted_size
from brains.durable.halt import Halt
from brains.models.base import Model, ToolSpec, Turn
from brains.tokens import Count, equal_shares, fitting, size_up_to
from ltm import Block

TURN_OVERHEAD = 8
"""Tokens that a chat template may put around one turn."""

LONGEST_DATE = " (Wednesday 2026-12-30 23:59 UTC, 1000 days later)"

WORKING_SHARE = 0.3
WORKING_MOST = 32_000
"""The part of the room, and the most tokens, that a desk leaves for tool calls and their results."""


def room_in(model: Model, tools: Sequence[ToolSpec], schema: dict[str, Any] | None) -> int:
    """The tokens that are left for turns, beside the reply and the schemas."""
    schemas = [json.dumps(asdict(tool)) for tool in tools] + ([json.dumps(schema)] if schema else [])
    return (
        model.context - model.max_tokens - sum(model.count_tokens(text) + TURN_OVERHEAD for text in schemas)
    )


def size_of(turns: Sequence[Turn], count: Count) -> int:
    calls = (call.name + json.dumps(call.arguments) for turn in turns for call in turn.calls)
    return sum(count(text) + TURN_OVERHEAD for text in (*(turn.text for turn in turns), *calls))


def fit(desk: Desk, room: int, working: bool, window: int, past: Iterator[Block], count: Count) -> None:
    """Cut the longest texts until all fit, then fill what is left with the latest turns of `past`."""
    target = room - min(int(room * WORKING_SHARE), WORKING_MOST) * working
    _cut_longest(desk, target, count)
    desk.tokens = size_of(desk.turns(), count)
    if desk.tokens > room:
        raise Halt(
            "paused",
            f"its instructions, tools and headings are {desk.tokens - room:,} tokens too long for its model. "
            "Shorten them, give it fewer tools, or raise the model's `context`",
        )
    _fill_window(desk, min(window, target - desk.tokens), past, count)


def _cut_longest(desk: Desk, target: int, count: Count) -> None:
    items = list(desk.items())
    frame = sum(count(entry(item.heading, "")) + 2 for item in items) + 6 * len(
        {item.section for item in items}
    )
    left = target - count(desk.instructions) - frame - 2 * TURN_OVERHEAD
    quoted = quoted_size(count)
    sizes = [size_up_to(item.text[: desk.cuts.get(item.key)], target, quoted) for item in items]
    for item, size, share in zip(items, sizes, equal_shares(sizes, left), strict=True):
        if size > share:
            desk.cuts[item.key] = fitting(item.text, share, quoted)


def _fill_window(desk: Desk, budget: int, past: Iterator[Block], count: Count) -> None:
    """Room is kept for two dates: that of the window's first message, and the pause before the new one."""
    window: list[tuple[Block, int]] = []
    date = count(LONGEST_DATE)
    left, later = budget - 2 * date, None
    for block in past if budget > 0 else ():
        if size_up_to(block.text, budget // 2, count) > budget // 2:
            desk.cuts[f"block {block.id}"] = fitting(block.text, budget // 2, quoted_size(count))
        size = size_of([desk.turn_of(block, block)], count)
        if block.speaker not in desk.own:
            size, later = size + date * bool(later and time_note(later, block)), block
        if size > left:
            window = _from_landmark(window)
            break
        window.append((block, size))
        left -= size
    desk.window = [block for block, _ in reversed(window)]
    desk.tokens += sum(size for _, size in window) + 2 * date * bool(window)


def _from_landmark(window: list[tuple[Block, int]]) -> list[tuple[Block, int]]:
    """Start a full window at a turn that the next cycles will choose too, so that their prompts share it."""
    oldest = range(len(window) - len(window) // 5 - 1, len(window)) if window else ()
    start = min(oldest, key=lambda index: zlib.crc32(b"%d" % window[index][0].id), default=-1)
    return window[: start + 1]
