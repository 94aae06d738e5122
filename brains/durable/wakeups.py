"""Hints between the cycles of one process. They only save time: without one, a later look finds the same."""

from collections.abc import Callable

import trio


class Wakeups:
    def __init__(self) -> None:
        self.wake: Callable[[str], object] = lambda address: None
        """Is told the address of each message that a cycle sends."""
        self.awaited: dict[int, trio.Event] = {}

    def nudge(self, request: int) -> None:
        """Have the cycle that waits on this request look again, if it is in this process."""
        if request in self.awaited:
            self.awaited[request].set()
