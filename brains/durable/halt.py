"""Ending a cycle from inside one of its steps."""

from typing import Literal

import trio

Ending = Literal["done", "dead", "paused", "stopped", "lost", "parked"]
"""dead: its message is a dead letter. paused: its brain can do no more in this run. stopped: nor can
any other. lost: another worker has it now. A paused or stopped cycle is resumed by the next run.
parked: it waits in the store, for a person, a time or another parked cycle."""


class Halt(BaseException):
    """Not an `Exception`, so that a brain's own error handling lets it pass."""

    def __init__(self, ending: Ending, reason: str) -> None:
        super().__init__(reason)
        self.ending = ending
        self.reason = reason


def over_limit(ending: Ending, key: str, limit: float) -> Halt:
    return Halt(ending, f"it reached limits.{key}, which is {limit:,.10g}")


def first_of(error: BaseException) -> BaseException:
    """The error itself, out of the groups that nurseries wrap it in."""
    return first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def is_fault(error: BaseException) -> bool:
    """Whether a user's code has failed. That includes `SystemExit`, and asyncio's `CancelledError`."""
    if isinstance(error, BaseExceptionGroup):
        return all(map(is_fault, error.exceptions))
    return not isinstance(error, Halt | trio.Cancelled | KeyboardInterrupt | GeneratorExit)
