"""What changed between two texts, word by word, in any script."""

from collections.abc import Iterator
from difflib import Match
from typing import Literal, NamedTuple

from apsw.unicode import word_next_break

from ltm import patches

_MOST_EDITS = 200
"""Up to so many words or lines removed and added, the fewest are found. That takes their square in time."""

_LEAST_KEPT = 4
"""Fewer characters than this between two changes are not worth a break in them."""


class WordRun(NamedTuple):
    kind: Literal["kept", "removed", "added"]
    text: str


def word_changes(old: str, new: str) -> list[WordRun]:
    """The kept and removed runs spell `old`, and the kept and added ones `new`."""
    runs: list[WordRun] = []
    removed = added = ""
    for kept, gone, come in _pieces(old, new):
        if len(kept) < _LEAST_KEPT and (removed or added) and (gone or come):
            removed, added = removed + kept + gone, added + kept + come
        else:
            runs += [WordRun("removed", removed), WordRun("added", added), WordRun("kept", kept)]
            removed, added = gone, come
    return [run for run in [*runs, WordRun("removed", removed), WordRun("added", added)] if run.text]


def _pieces(old: str, new: str) -> Iterator[tuple[str, str, str]]:
    """Like `_compared`, first by lines, which is quick, and then by the words of the lines that differ."""
    waiting = ""
    for lines, old_lines, new_lines in _compared(old.splitlines(True), new.splitlines(True)):
        waiting += lines
        for kept, removed, added in _compared(_words(old_lines), _words(new_lines)):
            waiting += kept
            if removed or added:
                yield waiting, removed, added
                waiting = ""
    yield waiting, "", ""


def _compared(old: list[str], new: list[str]) -> Iterator[tuple[str, str, str]]:
    """Each stretch that is kept, with what is removed and added after it."""
    matches = _fewest_edits(old, new) if old and new else []
    if matches is None:
        matches = patches.matching_blocks(old, new)
    last = Match(0, 0, 0)
    for match in [*matches, Match(len(old), len(new), 0)]:
        i, j = last.a + last.size, last.b + last.size
        yield "".join(old[last.a : i]), "".join(old[i : match.a]), "".join(new[j : match.b])
        last = match


def _fewest_edits(old: list[str], new: list[str]) -> list[Match] | None:
    """What stays, by Myers's algorithm, or None if it takes more than `_MOST_EDITS`.

    A diagonal is a place in `old` less one in `new`. Each has the furthest place in `old` that so many edits
    reach on it, and the matches on the way there, as a linked list.
    """
    furthest: dict[int, tuple[int, _Trail]] = {1: (0, None)}
    for edits in range(_MOST_EDITS + 1):
        for diagonal in range(-edits, edits + 1, 2):
            removing, adding = furthest.get(diagonal - 1, (-2, None)), furthest.get(diagonal + 1, (-2, None))
            start, trail = adding if adding[0] > removing[0] else (removing[0] + 1, removing[1])
            at, stop = start, min(len(old), len(new) + diagonal)
            while at < stop and old[at] == new[at - diagonal]:
                at += 1
            if at > start:
                trail = (Match(start, start - diagonal, at - start), trail)
            if at >= len(old) and at - diagonal >= len(new):
                return list(_unlinked(trail))[::-1]
            furthest[diagonal] = (at, trail)
    return None


_Trail = tuple[Match, "_Trail"] | None


def _unlinked(trail: _Trail) -> Iterator[Match]:
    while trail:
        match, trail = trail
        yield match


def _words(text: str) -> list[str]:
    """The words, and all that is between them, as Unicode divides a text."""
    found, start = [], 0
    while start < len(text):
        stop = word_next_break(text, start)
        found.append(text[start:stop])
        start = stop
    return found
