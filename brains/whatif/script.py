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
        return next((record for record in ahead if not (record.floating or record.cut_off)), None)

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
        """Wait for the records before this one, or with None for all, unless no task is coming for them.

        One that was cut off waits for as long as another task may yet cancel it.
        """
        if not tasks.started or (record and record.floating):
            return None
        place = self._places[record] if record else len(self._records)
        ticket, may_be_cancelled = (place, id(trio.lowlevel.current_task())), not record or record.cut_off
        since, patience = trio.current_time(), self._patience(record)
        try:
            with trio.CancelScope(shield=not may_be_cancelled), tasks.declared(Doing.REPLAYING):
                while True:
                    woken = self._waiting[ticket] = trio.Event()
                    await tasks.settle()
                    is_first = min(self._waiting) == ticket
                    if not may_be_cancelled and self._places.get(self.next or record, place) >= place:  # type: ignore[arg-type]
                        return None
                    if is_first and (trio.current_time() - since > patience or await _are_stuck(tasks)):
                        return await trio.lowlevel.checkpoint_if_cancelled()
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
