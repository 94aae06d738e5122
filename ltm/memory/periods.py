"""From what was stated about one memory to what was true when.

The result depends on when each statement was made. Only among those of one instant does it matter which came
to the store first. Times are microseconds, and None is an open end.
"""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Statement(NamedTuple):
    """That the `text` of a version is true. `number` counts them as they came to the store.

    `said` is the writer's own date for it if it is `dated`, and otherwise the store's.
    """

    number: int
    version: int
    text: str
    said: int
    dated: bool = False
    start: int | None = None
    end: int | None = None
    corrects: bool = False

    @property
    def place(self) -> int:
        """The first instant at which it is known to have been true."""
        if self.start is not None:
            return self.start
        return self.said if self.end is None else min(self.said, self.end - 1)


@dataclass
class Period:
    """The time for which one text was true: from `start`, and up to but not at `end`."""

    statements: list[Statement]
    start: int | None
    end: int | None

    @property
    def text(self) -> str:
        return self.statements[0].text

    @property
    def version(self) -> int:
        return max(statement.version for statement in self.statements)

    @property
    def is_empty(self) -> bool:
        return self.start is not None and self.end is not None and self.start >= self.end


def periods_of(statements: Iterable[Statement]) -> list[Period]:
    """In order, and without overlap. The last is the memory's present value."""
    standing: list[Statement] = []
    for statement in sorted(statements, key=lambda statement: (statement.said, statement.number)):
        standing = _corrected(standing, statement) if statement.corrects else [*standing, statement]
    return _arranged(standing)


def _corrected(standing: list[Statement], correction: Statement) -> list[Statement]:
    """A correction takes the place of what was the last value when it was made, and of its dates."""
    if not standing:
        return [correction]
    period = _arranged(standing)[-1]
    wrong = {statement.number for statement in period.statements}
    if correction.start is None and correction.end is None:
        return [
            old._replace(version=correction.version, text=correction.text) if old.number in wrong else old
            for old in standing
        ]
    right = correction._replace(end=period.end if correction.end is None else correction.end)
    if correction.dated and right.start is not None and right.end is not None and right.start >= right.end:
        right = correction  # Somebody said this, and cannot be asked for other dates. The old end gives way.
    if right.start is None:
        first = period.statements[0]
        right = right._replace(start=first.start, said=first.said, dated=first.dated)
    return [*(old for old in standing if old.number not in wrong), right]


def _arranged(standing: list[Statement]) -> list[Period]:
    """`standing` is in the order in which they were made."""
    overruled = _overruled(standing)
    periods: list[Period] = []
    for statement in sorted((s for s in standing if s not in overruled), key=lambda s: s.place):
        last, start = periods[-1] if periods else None, statement.place
        if last and (last.end is None or start < last.end):
            if last.text == statement.text:
                last.statements.append(statement)
                last.end = last.end if statement.end is None else statement.end
                continue
            last.end = start
        is_known = last or statement.start is not None or (statement.dated and start == statement.said)
        periods.append(Period([statement], start if is_known else None, statement.end))
    if periods and (first := periods[0].statements[0]).start is not None:
        # "I live in Leeds", and later "I moved in March": Leeds was true until March.
        before = [statement for statement in standing[: standing.index(first)] if statement in overruled]
        if before and before[-1].text != first.text:
            periods.insert(0, Period(before[-1:], None, first.start))
    return periods


def _overruled(standing: list[Statement]) -> set[Statement]:
    """Those without a start, where a later statement says that something else was already true by then."""
    starts = sorted((s.start, index) for index, s in enumerate(standing) if s.start is not None)
    found = set()
    for index, statement in enumerate(standing):
        if statement.start is None and (begun := bisect_right(starts, (statement.place, len(standing)))):
            rival = standing[later := starts[begun - 1][1]]
            lasts = rival.end is None or statement.place < rival.end
            if later > index and lasts and rival.text != statement.text:
                found.add(statement)
    return found
