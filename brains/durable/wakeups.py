"""Hints between the cycles of one process. They only save time: without one, a later look finds the same."""

from collections.abc import Callable

import trio


class Wakeups:
    def __init__(self) -> None:
        self.wake: Callable[[str], object] = lambda address: None
        """Is told the address of each message that a cycle sends."""
        self._awaited: dict[int | None, trio.Event] = {}

    def listen(self, request: int | None) -> trio.Event:
        """An event that the request's next nudge sets. Call `forget` afterwards."""
        event = self._awaited[request] = trio.Event()
        return event

    def forget(self, request: int | None) -> None:
        self._awaited.pop(request, None)

    def nudge(self, request: int) -> None:
        """Have the cycle that waits on this request look again, if it is in this process."""
        if request in self._awaited:
            self._awaited[request].set()
