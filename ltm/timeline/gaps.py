"""The parts of a turn that are left out of it, because they told a memory that is now forgotten."""

from collections.abc import Iterable

MARK = "[…]"

Gap = tuple[int, int]
"""Where a part starts and stops, in characters."""


def dump(gaps: Iterable[Gap]) -> str:
    """As the column `hidden.gaps` has them. Two such texts can be joined with a space."""
    return " ".join(f"{start}-{stop}" for start, stop in gaps)


def load(stored: str) -> list[Gap]:
    return [(int(start), int(stop)) for start, stop in (gap.split("-") for gap in stored.split())]


def leave_out(text: str, gaps: Iterable[Gap]) -> str:
    """The text with a mark in place of each gap. Gaps that overlap get one."""
    kept: list[str] = []
    position = 0
    for start, stop in sorted(gaps):
        if start > position or not kept:
            kept.append(text[position:start])
        position = max(position, stop)
    return MARK.join([*kept, text[position:]]) if text else ""
