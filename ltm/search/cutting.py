"""Cutting a text into passages that an embedder can read whole."""

import math
import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from ltm.outline import Outline

MOST_TOKENS = 256
"""No passage is longer, whatever the embedder could read: several must fit in a prompt."""

_SHORTEST_SECTION, _SHORTEST_PARAGRAPH = 40, 300
"""Characters. A shorter one, such as a heading alone, stays with the next."""
_LONGEST_TOKEN = 6
"""Characters, as an average over a passage."""

_PARAGRAPH = re.compile(r"\n\s*\n")
_BREAKS = [
    re.compile(end)
    for end in (r"""[.!?؟।]["'”’)\]]*\s+(?![a-z])|[。！？]|\n""", r"[.,;:،]\s+|[，、；]", r"\s+")
]
"""Where a paragraph may be cut, from best to worst: after a sentence, a clause or a word."""

_TOKEN = r"\s{0,8}+(?>[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|[0-9]{1,2}|[\u0370-\u0e7f]{1,2}|.)"


def estimated_fit(text: str, tokens: int) -> int:
    """How many characters make up that many tokens, for an embedder whose tokenizer we do not have."""
    found = _tokens(tokens).match(text)
    return found.end() if found else len(text)


class Ruler(NamedTuple):
    """How long a passage may be. `fit(text, n)` says how many characters the first `n` tokens cover."""

    tokens: int = MOST_TOKENS
    fit: Callable[[str, int], int] = estimated_fit

    def lead(self, context: str) -> str:
        """What the embedder reads before a passage: its context, cut so as to leave it half of the room."""
        return context.encode()[: self.tokens // 2].decode(errors="ignore")


def spans(text: str, ruler: Ruler, lead_at: Callable[[int], str]) -> Iterator[tuple[int, int]]:
    """Where each passage starts and stops. `lead_at(start)` is read before it, and so takes up room."""

    def room(start: int, stop: int) -> int:
        lead, ahead = lead_at(start), text[start : min(stop, start + ruler.tokens * _LONGEST_TOKEN)]
        if len((lead + ahead).encode()) <= ruler.tokens:
            return len(ahead)
        return max(ruler.fit(lead + ahead, ruler.tokens) - len(lead), 1)

    if room(0, len(text)) == len(text):
        yield 0, len(text)
        return
    for start, stop in _sections(text):
        while start < stop:
            cut = _end(text, start, start + room(start, stop), stop)
            yield start, cut
            start = cut


def _sections(text: str) -> Iterator[tuple[int, int]]:
    starts = [0]
    for place, _ in Outline(text).headings:
        if place - starts[-1] >= _SHORTEST_SECTION:
            starts.append(place)
    return pairwise([*starts, len(text)])


def _end(text: str, start: int, latest: int, stop: int) -> int:
    """A passage ends with its paragraph, unless that is short. Longer paragraphs are cut into even parts."""
    if found := _PARAGRAPH.search(text, start + _SHORTEST_PARAGRAPH, latest):
        return found.end()
    if latest == stop:
        return stop
    ideal = start + (stop - start) // math.ceil((stop - start) / (latest - start))
    for kind in _BREAKS:
        if ends := [found.end() for found in kind.finditer(text, start + (latest - start) // 3, latest)]:
            return min(ends, key=lambda end: abs(end - ideal))
    return latest


@cache
def _tokens(count: int) -> re.Pattern[str]:
    return re.compile(f"(?:{_TOKEN}){{{count}}}", re.DOTALL)
