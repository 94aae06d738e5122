"""Telling the store what holds this worker up."""

from contextlib import suppress

import trio

from brains.durable.worker import Worker
from ltm import StoreError
from ltm.execution import blockers
from ltm.execution.blockers import Kind, Reasons

LONGEST_REASON = 500


class Blockers:
    """Notes are written in the background, so that whoever makes one need not wait, and cannot fail."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._noted: Reasons = {}
        self._written: Reasons = {}
        self._changed = trio.Event()

    def note(self, kind: Kind, subject: str, reason: str | None) -> None:
        """Without a reason, the blocker is over."""
        if reason is None:
            self._noted.pop((kind, subject), None)
        else:
            self._noted[kind, subject] = self._worker.redact(reason)[:LONGEST_REASON]
        self._changed.set()

    async def run(self) -> None:
        try:
            while True:
                await self._changed.wait()
                self._changed = trio.Event()
                await self._write()
        finally:
            await self._write()  # A write cannot be cancelled, so why the run ended is kept too.

    async def _write(self) -> None:
        if (noted := dict(self._noted)) != self._written:
            with suppress(StoreError):  # The run's own writes report that.
                await self._worker.writer.write(lambda tx: blockers.replace(tx, self._worker.id, noted))
                self._written = noted
