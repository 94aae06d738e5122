"""The attempts that are running in this process: stopping them all, and running one alone."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NoReturn

import trio

from brains.durable.journal import Journal
from brains.durable.tasks import Doing

POLL = 0.02


class Running:
    def __init__(self) -> None:
        self._journals: set[Journal] = set()
        self._guarded = False
        self._solitude = trio.Lock()

    async def guard(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> NoReturn:
        """Be cancelled in the attempts' place, and then interrupt them.

        So an attempt can tell the end of the run, which must leave no mark, from a time-out of its own.
        """
        self._guarded = True
        try:
            task_status.started()
            await trio.sleep_forever()
        finally:
            for journal in self._journals:
                journal.interrupt()

    async def enter(self, journal: Journal, alone: bool = False) -> None:
        """Wait while another runs alone. Call `leave` afterwards."""
        if self._solitude.locked() and not alone:
            async with self._solitude:
                pass
        await trio.lowlevel.checkpoint_if_cancelled()
        journal.timer.scope.shield = self._guarded
        self._journals.add(journal)

    def leave(self, journal: Journal) -> None:
        self._journals.remove(journal)

    @asynccontextmanager
    async def solitude(self) -> AsyncIterator[None]:
        """Let no attempt begin, and wait until those that run have ended or wait for something outside."""
        async with self._solitude:
            await trio.sleep(POLL)
            while not all([await _waits_outside(journal) for journal in list(self._journals)]):
                await trio.sleep(POLL)
            yield


async def _waits_outside(journal: Journal) -> bool:
    return bool({Doing.WAITING, Doing.PARKABLE} & set((await journal.tasks.survey()).values()))
