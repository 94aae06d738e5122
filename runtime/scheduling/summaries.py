"""Running summarizers while threads are due."""

from collections.abc import Callable, Sequence
from functools import partial

import trio

from brains.durable.halt import Halt
from brains.factory import Factory
from brains.role import Role
from brains.summarizer import Summarizer
from ltm.db.database import Transaction
from ltm.execution import summaries_due

AT_ONCE = 4
"""Threads in one worker, so that summaries leave most of a model's slots to cycles."""


class Summaries:
    def __init__(
        self,
        roles: Sequence[Role],
        factory: Factory,
        nursery: trio.Nursery,
        on_rest: Callable[[], None],
        on_stop: Callable[[str], None],
    ) -> None:
        self._roles = {role.address: role for role in roles if role.settings.summary}
        self._factory = factory
        self._nursery = nursery
        self._on_rest = on_rest
        self._on_stop = on_stop
        self._running = 0

    @property
    def busy(self) -> bool:
        return self._running > 0

    def count_ready(self, tx: Transaction) -> int:
        if not summaries_due.any_wait(tx):
            return 0
        return len(summaries_due.ready(tx, list(self._roles), AT_ONCE))

    def start(self, ready: int) -> None:
        for _ in range(min(ready, AT_ONCE - self._running)):
            self._running += 1
            self._nursery.start_soon(self._run, name="summarizer")

    async def _run(self) -> None:
        factory, worker = self._factory, self._factory.worker
        claim = partial(summaries_due.claim, worker=worker.id, roles=list(self._roles))
        try:
            if (due := await worker.writer.write(claim)) and (role := self._roles.get(due.role)):
                gate = factory.gates[role.settings.compactor_model or role.model]
                await Summarizer(worker, gate, role, factory.fade_after, due).catch_up()
        except Halt as halt:  # The thread stays claimed, and so waits for the next run.
            if halt.ending == "stopped":
                self._on_stop(halt.reason)
            else:
                worker.observer.noticed(f"A summary waits for the next run: {halt.reason}")
        finally:
            self._running -= 1
            self._on_rest()
