"""The database, from trio."""

from collections.abc import Callable
from typing import Any, TypeVar

import trio
from outcome import Outcome

from ltm.db.database import Database, Transaction, Write

T = TypeVar("T")

BATCH = 1_024
"""The most writes in one transaction. All of their tasks wake together, so this bounds the loop's lag."""


class Writer:
    """Gathers the writes of many tasks into shared transactions, which run on a thread."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self._queue: list[tuple[Write[Any], trio.lowlevel.Task]] = []
        self._busy = False

    async def read(self, work: Callable[[Transaction], T]) -> T:
        return await trio.to_thread.run_sync(self.db.read, work)

    async def write(self, work: Callable[[Transaction], T]) -> T:
        """Commit `work`. This cannot be cancelled, so that a caller always learns what came of it."""
        write = Write(work)
        self._queue.append((write, trio.lowlevel.current_task()))
        if not self._busy:
            self._busy = True
            trio.lowlevel.current_trio_token().run_sync_soon(self._flush)
        await trio.lowlevel.wait_task_rescheduled(lambda _: trio.lowlevel.Abort.FAILED)
        return write.result()

    def _flush(self) -> None:
        batch, self._queue = self._queue[:BATCH], self._queue[BATCH:]
        token = trio.lowlevel.current_trio_token()

        def settle(outcome: Outcome[None]) -> None:
            for _, task in batch:
                trio.lowlevel.reschedule(task)
            self._busy = bool(self._queue)
            if self._busy:
                self._flush()
            outcome.unwrap()

        trio.lowlevel.start_thread_soon(
            lambda: self.db.write_all([write for write, _ in batch]),
            lambda outcome: token.run_sync_soon(settle, outcome),
        )
