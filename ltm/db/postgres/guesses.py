"""Going on without waiting for an answer that is nearly always the same.

Most of a step's queries ask whether something is so: that an id is taken, or that a cycle is still held.
Where a statement has long had one answer, a write is given that answer at once, and the statement travels
with the next ones. The server runs it in its place all the same. Nothing commits until every guess has been
compared with the true answer, so a wrong one only costs time: the transaction is run again without guesses.
"""

from dataclasses import dataclass

from ltm.db.database import Row

_YES_OR_NO: tuple[list[Row], ...] = ([(1,)], [])
"""No other answer is guessed, so a write never sees a text that was read for another."""

_FIRST_RUN, _GROWTH, _LONGEST_RUN = 8, 8, 32_768
_MOST_STATEMENTS = 2000


class WrongGuess(Exception):
    """The transaction has gone on from a wrong answer, and must be rolled back."""


@dataclass(slots=True)
class _Run:
    """A statement has given this `answer` `length` times in a row. From `needed` on, it is guessed."""

    answer: list[Row]
    length: int = 0
    needed: int = _FIRST_RUN


class Guesses:
    """What the statements of one process's writes have answered. For one thread at a time."""

    def __init__(self) -> None:
        self._runs: dict[str, _Run] = {}

    def answer_to(self, sql: str) -> list[Row] | None:
        run = self._runs.get(sql)
        return run.answer if run and run.length >= run.needed else None

    def note(self, sql: str, rows: list[Row]) -> None:
        """The server has answered a statement that was not guessed."""
        run = self._runs.get(sql)
        if run and rows == run.answer:
            run.length += 1
        elif rows in _YES_OR_NO:
            if len(self._runs) >= _MOST_STATEMENTS:
                self._runs.clear()
            self._runs[sql] = _Run(list(rows), 1, run.needed if run else _FIRST_RUN)
        elif run:
            run.length = 0

    def doubt(self, sql: str) -> None:
        """After each wrong guess a statement needs a longer run, so few transactions are wasted on it."""
        if (run := self._runs.get(sql)) and run.length:
            run.length, run.needed = 0, min(run.needed * _GROWTH, _LONGEST_RUN)
