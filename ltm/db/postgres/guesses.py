"""Going on without waiting for an answer that is nearly always the same.

Most of a step's queries ask whether something is so: that an id is taken, or that a cycle is still held.
Where a statement has long had one answer, a write is given that answer at once, and the statement travels
with the next ones. The server runs it in its place all the same. Nothing commits until every guess has been
compared with the true answer, so a wrong one only costs time: the transaction is run again.
"""

from dataclasses import dataclass

from ltm.db.database import Row

_YES_OR_NO: tuple[list[Row], ...] = ([(1,)], [])
"""No other answer is guessed, so a write never sees a text that was read for another."""

_FIRST_RUN, _GROWTH, _LONGEST_RUN = 16, 4, 4096
_MOST_STATEMENTS = 2000


class WrongGuess(Exception):
    """The transaction has gone on from a wrong answer, and must be rolled back."""


@dataclass(slots=True)
class _Run:
    """A statement has given this `answer` `length` times in a row. From `needed` on, it is guessed."""

    answer: list[Row] | None = None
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
        """Take in a statement's true answer, whether or not it was guessed."""
        if (run := self._runs.get(sql)) is None:
            if len(self._runs) >= _MOST_STATEMENTS:
                self._runs.clear()
            run = self._runs[sql] = _Run()
        if rows == run.answer:
            run.length += 1
            return
        # A run that has ended says how long one may last by chance, so the next must be much longer.
        run.needed = min(max(run.needed, _GROWTH * run.length), _LONGEST_RUN)
        run.answer, run.length = (list(rows), 1) if rows in _YES_OR_NO else (None, 0)
