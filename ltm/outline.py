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

    def above(self, place: int) -> str:
        """What a passage that starts at `place` stands under, such as "Handbook > Leave"."""
        if place == 0:
            return ""
        passed = bisect_left(self.headings, (place + 1,))
        section = self.headings[passed - 1][1] if passed else ""
        return " > ".join(dict.fromkeys(filter(None, [self._title, section])))
