"""The title and the headings of a text, which say what a passage from the middle of it is about."""

import re
from bisect import bisect_left
from functools import cached_property

LONGEST = 200
"""Characters. A longer line is neither a title nor a heading."""

# One `#` also starts a comment in many languages, so it counts only with an empty line after it.
_HEADING_OR_FENCE = re.compile(
    rf"^(?:(?P<fence>```|~~~)|(?:#{{2,6}}|#(?=.*\n\r?\n)) +(?P<heading>.{{1,{LONGEST}}})$)", re.MULTILINE
)
_FIRST_LINE = re.compile(rf"\s*(?:#+ +)?(\w.{{0,{LONGEST}}})\n(?![a-z])\s*\S")


def title_of(text: str) -> str:
    """The first line, if it is short, and more follows that does not go on with its sentence."""
    found = _FIRST_LINE.match(text)
    return found[1].strip() if found else ""


class Outline:
    """Where the Markdown sections of a text start. Code blocks have no headings."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def headings(self) -> list[tuple[int, str]]:
        """Each heading, with the place of its line."""
        headings, in_code = [], False
        for found in _HEADING_OR_FENCE.finditer(self._text):
            if found["fence"]:
                in_code = not in_code
            elif not in_code:
                headings.append((found.start(), found["heading"].strip()))
        return headings

    @cached_property
    def _title(self) -> str:
        return title_of(self._text)

    @cached_property
    def _parts(self) -> list[tuple[int, str]]:
        """In a text that opens with a heading, that is the title only until the next one of its rank."""
        rank = self._rank(len(self._text) - len(self._text.lstrip()))
        return [(place, heading) for place, heading in self.headings if self._rank(place) <= rank]

    def _rank(self, place: int) -> int:
        marks = self._text[place : place + 6]
        return len(marks) - len(marks.lstrip("#"))

    def above(self, place: int) -> str:
        """What a passage that starts at `place` stands under, such as "Handbook > Leave"."""
        if place == 0:
            return ""
        path = [_last(self._parts, place) or self._title, _last(self.headings, place)]
        return " > ".join(dict.fromkeys(filter(None, path)))


def _last(headings: list[tuple[int, str]], place: int) -> str:
    passed = bisect_left(headings, (place + 1,))
    return headings[passed - 1][1] if passed else ""
