"""Making a desk fit a model's context."""

import json
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from brains.desk.dates import time_note
from brains.desk.layout import DeskContents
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

SUMMARY_SHARE = 0.25
"""The most that the running summary may take of what is left for it and the window."""


class Filled(NamedTuple):
    """A window's `turns` with their tokens, newest first, and the id of the newest turn `left_out`, or 0.

    `budget` is what the window might take, and `reserved` what it has left for the summary.
    """

    turns: list[tuple[Block, int]]
    left_out: int
    budget: int
    reserved: int


def room_in(model: Model, tools: Sequence[ToolSpec], schema: dict[str, Any] | None) -> int:
    """The tokens that are left for turns, beside the reply and the schemas."""
    schemas = [json.dumps(vars(tool)) for tool in tools] + ([json.dumps(schema)] if schema else [])
    return (
        model.context - model.max_tokens - sum(model.count_tokens(text) + TURN_OVERHEAD for text in schemas)
    )


def size_of(turns: Sequence[Turn], count: Count) -> int:
    calls = (call.name + json.dumps(call.arguments) for turn in turns for call in turn.calls)
    return sum(count(text) + TURN_OVERHEAD for text in (*(turn.text for turn in turns), *calls))


def fit(desk: DeskContents, room: int, working: bool, count: Count) -> int:
    """Cut the longest texts until all fit, and return the tokens that are left for the thread's past."""
    target = room - min(int(room * WORKING_SHARE), WORKING_MOST) * working
    _cut_longest(desk, target, count)
    desk.tokens = size_of(desk.turns(), count)
    if desk.tokens > room:
        raise Halt(
            "paused",
            f"its instructions, tools and headings are {desk.tokens - room:,} tokens too long for its model. "
            "Shorten them, give it fewer tools, or raise the model's `context`",
        )
    return max(target - desk.tokens, 0)


def _cut_longest(desk: DeskContents, target: int, count: Count) -> None:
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


def fill_window(
    desk: DeskContents, room: int, most: int, summary: int, past: Iterator[Block], count: Count
) -> Filled:
    """Give the window up to `most` tokens of the latest turns of `past`, and leave some for the `summary`."""
    reserved = min(summary, int(room * SUMMARY_SHARE))
    budget, date = min(most, room - reserved), count(LONGEST_DATE)
    most_of_one = budget // 2  # A character is at most four tokens, so a short turn need not be counted.
    window: list[tuple[Block, int]] = []
    # Two dates are not known yet: that of the window's first message, and the pause before the new one.
    left, later, left_out = budget - 2 * date, None, 0
    for block in past if budget > 0 else ():
        if len(block.text) * 4 > most_of_one and size_up_to(block.text, most_of_one, count) > most_of_one:
            desk.cuts[f"block {block.id}"] = fitting(block.text, most_of_one, quoted_size(count))
        size = count(desk.turn_of(block, block).text) + TURN_OVERHEAD
        if block.speaker not in desk.own:
            size, later = size + date * bool(later and time_note(later, block)), block
        if size > left:
            kept = _from_landmark(window)
            window, left_out = kept, [*window, (block, size)][len(kept)][0].id
            break
        window.append((block, size))
        left -= size
    desk.window = [block for block, _ in reversed(window)]
    desk.tokens += sum(size for _, size in window) + 2 * date * bool(window)
    return Filled(window, left_out, budget, reserved)


def _from_landmark(window: list[tuple[Block, int]]) -> list[tuple[Block, int]]:
    """Start a full window at a turn that the next cycles will choose too, so that their prompts share it."""
    oldest = range(len(window) - len(window) // 5 - 1, len(window)) if window else ()
    start = min(oldest, key=lambda index: zlib.crc32(b"%d" % window[index][0].id), default=-1)
    return window[: start + 1]
