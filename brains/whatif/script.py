"""Matching a replay's calls with the recorded steps, and keeping its tasks in their recorded order."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import trio

from brains.durable import keys
from brains.durable.records import Record
from brains.durable.stalls import LEAST_PATIENCE, MOST_PATIENCE, POLL
from brains.durable.tasks import Doing, TaskTree


class Script:
    """The replay has passed the records before `place`. `on_skip` hears of each that it passed unused."""

    def __init__(self, records: Sequence[Record], on_skip: Callable[[Record], None]) -> None:
        self.place = 0
        self.used: set[Record] = set()
        self._records = records
        self._on_skip = on_skip
        self._places = {record: place for place, record in enumerate(records)}
        self._unclaimed: dict[str, list[Record]] = defaultdict(list)
        self._has_format_1 = any(record.task is None for record in records)
        self._waiting: dict[tuple[int, int], trio.Event] = {}
        for record in records:
            self._unclaimed[record.key].append(record)

    @property
    def previous(self) -> Record | None:
        return self._records[self.place - 1] if self.place else None

    @property
    def next(self) -> Record | None:
        """The first record ahead that unchanged code is sure to come for."""
        ahead = (self._records[place] for place in range(self.place, len(self._records)))
        return next((record for record in ahead if not record.floating), None)

    @property
    def is_over(self) -> bool:
        return all(record.floating or record.cut_off for record in self._records[self.place :])

    def claim(self, op: str, arguments: Any, task: str, fits: Callable[[Any], bool] | None) -> Record | None:
        """A record of the same call, and if it can be, of the same task."""
        key = keys.key_of(op, arguments)
        if self._has_format_1 and not self._unclaimed[key]:
            key = keys.format_1_key_of(op, arguments)
        alike = (record for record in self._unclaimed[key] if not fits or record.error or fits(record.value))
        if first := next(alike, None):
            if (first.task or "") != task:
                first = next((record for record in alike if record.task == task), first)
            self._unclaimed[key].remove(first)
        return first

    def reach(self, record: Record) -> None:
        """The replay has come to this record."""
        self.used.add(record)
        if record.floating or (place := self._places.get(record, -1)) < self.place:
            return
        for passed in self._records[self.place : place]:
            if passed not in self.used and not (passed.error or passed.floating):
                self._on_skip(passed)
        self.place = place + 1

    async def await_turn(self, record: Record | None, tasks: TaskTree) -> None:
        """Wait for the records before this one, or with None for all, unless no task is coming for them."""
        place = self._places[record] if record else len(self._records)

        def has_come() -> bool:
            return (ahead := self.next) is None or self._places[ahead] >= place

        if tasks.started and not (record and record.floating):
            with trio.CancelScope(shield=True):
                await self._wait(place, has_come, self._patience(record), tasks)
        if record:
            self.reach(record)

    async def await_cancellation(self, record: Record, tasks: TaskTree) -> None:
        """For a call that was cut off. It returns if neither a time-out nor another task does that again."""
        try:
            if record.timed and (deadline := trio.current_effective_deadline()) < math.inf:
                await trio.sleep_until(deadline + LEAST_PATIENCE)
            elif tasks.started:
                await self._wait(self._places[record], lambda: False, self._patience(record), tasks)
            await trio.lowlevel.checkpoint_if_cancelled()
        except trio.Cancelled:
            await self.await_turn(record, tasks)
            raise
        self.reach(record)

    async def _wait(self, place: int, has_come: Callable[[], bool], patience: float, tasks: TaskTree) -> None:
        """Of the tasks that wait, only the one with the earliest place may give up."""
        ticket, since = (place, id(trio.lowlevel.current_task())), trio.current_time()
        try:
            with tasks.declared(Doing.REPLAYING):
                while True:
                    woken = self._waiting[ticket] = trio.Event()
                    await tasks.settle()
                    is_first = min(self._waiting) == ticket
                    if has_come():
                        return
                    if is_first and (trio.current_time() - since > patience or await _are_stuck(tasks)):
                        return
                    with trio.move_on_after(POLL if is_first else math.inf):
                        await woken.wait()
        finally:
            del self._waiting[ticket]
            if self._waiting:
                self._waiting[min(self._waiting)].set()

    def _patience(self, record: Record | None) -> float:
        """As long as it took before, as another task may be sleeping that long."""
        before = self.previous or self._records[0] if self._records else None
        took = (
            (record.block.committed_at - before.block.committed_at).total_seconds()
            if record and before
            else 0
        )
        return min(took + LEAST_PATIENCE, MOST_PATIENCE)


async def _are_stuck(tasks: TaskTree) -> bool:
    return {Doing.WORKING, Doing.ASKING}.isdisjoint((await tasks.survey()).values())
