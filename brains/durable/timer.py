"""A time limit that can be paused."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import trio


class Timer:
    """Enter `scope` to start it."""

    __slots__ = ("_left", "_pauses", "scope")

    def __init__(self, seconds: float | None) -> None:
        self.scope = trio.CancelScope(relative_deadline=math.inf if seconds is None else seconds)
        self._pauses = 0
        self._left = 0.0

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Time that does not count. Pauses may overlap."""
        if not self._pauses:
            self._left, self.scope.deadline = self.scope.deadline - trio.current_time(), math.inf
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self.scope.deadline = trio.current_time() + self._left


AROUND: ContextVar[tuple[Timer, ...]] = ContextVar("timers", default=())
"""The timers of the tools that the calling task is in."""


@contextmanager
def tool_timer(seconds: float) -> Iterator[None]:
    timer = Timer(seconds)
    reset = AROUND.set((*AROUND.get(), timer))
    try:
        with timer.scope:
            yield
    finally:
        AROUND.reset(reset)
