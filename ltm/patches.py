"""Unified diffs. `difflib` is quadratic, so a long text is first cut at the lines that each side has once."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from difflib import Match, SequenceMatcher
from itertools import pairwise

_MOST_PAIRS = 1_000_000
"""Of lines, for one call of `difflib`. Of a longer stretch, only the start and the end are matched."""


def patch(old: list[str], new: list[str], before: str, after: str) -> str:
    lines = []
    for hunk in _Matcher(None, old, new).get_grouped_opcodes():
        (_, first_old, _, first_new, _), (_, _, last_old, _, last_new) = hunk[0], hunk[-1]
        lines.append(f"@@ -{_range(first_old, last_old)} +{_range(first_new, last_new)} @@")
        for change, old_start, old_stop, new_start, new_stop in hunk:
            lines += [(" " if change == "equal" else "-") + line for line in old[old_start:old_stop]]
            lines += [f"+{line}" for line in new[new_start:new_stop] if change != "equal"]
    return "\n".join([f"--- {before}", f"+++ {after}", *lines]) if lines else ""


def matching_blocks(old: list[str], new: list[str]) -> list[Match]:
    """The stretches that both have, in order, as `patch` finds them."""
    return _Matcher(None, old, new).get_matching_blocks()


class _Matcher(SequenceMatcher[str]):
    a: list[str]
    b: list[str]

    def get_matching_blocks(self) -> list[Match]:
        blocks = [Match(0, 0, 0)]
        for block in _matches(self.a, self.b):
            last = blocks[-1]
            if (last.a + last.size, last.b + last.size) == block[:2]:
                blocks[-1] = last._replace(size=last.size + block.size)
            elif block.size:
                blocks.append(block)
        return [*blocks, Match(len(self.a), len(self.b), 0)]


def _matches(old: list[str], new: list[str]) -> Iterator[Match]:
    anchors = _anchors(old, new) if len(old) * len(new) > _MOST_PAIRS else []
    for (i, j), (next_i, next_j) in pairwise([(-1, -1), *anchors, (len(old), len(new))]):
        for block in _between(old[i + 1 : next_i], new[j + 1 : next_j]):
            yield Match(i + 1 + block.a, j + 1 + block.b, block.size)
        yield Match(next_i, next_j, int(next_i < len(old)))


def _between(old: list[str], new: list[str]) -> list[Match]:
    if len(old) * len(new) <= _MOST_PAIRS:
        return SequenceMatcher(None, old, new).get_matching_blocks() if old and new else []
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    return [Match(0, 0, start), Match(len(old) - end, len(new) - end, end)]


def _shared_start(old: list[str], new: list[str]) -> int:
    shorter = min(len(old), len(new))
    return next((n for n in range(shorter) if old[n] != new[n]), shorter)


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The places of the most lines that each side has once, and in the same order."""
    in_old, in_new, places = Counter(old), Counter(new), {line: j for j, line in enumerate(new)}
    pairs = [(i, places[line]) for i, line in enumerate(old) if in_old[line] == in_new[line] == 1]
    ends: list[tuple[int, int]] = []
    earlier = {}
    for pair in pairs:
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        earlier[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    chain = ends[-1:]
    while chain and (previous := earlier[chain[-1]]):
        chain.append(previous)
    return chain[::-1]


def _range(start: int, stop: int) -> str:
    return str(stop) if stop - start == 1 else f"{start + (stop > start)},{stop - start}"
