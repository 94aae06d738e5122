"""Handing a cycle the results of its committed steps, when it runs again.

Each task gets its own records, in order, for as long as its calls match them. Across tasks, results are
handed back in the order of the commits, so tasks that share a list or race each other end as they did.
A call that was cut off waits to be cancelled again, and then has its place in that order too.
A call that has no record waits until all records are handed back: a time-out or another task may yet
cancel it, as happened before. `stalls` says what is done if those waits cannot end.
"""

import math
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import trio

from brains.durable import keys
from brains.durable.records import Record
from brains.durable.tasks import Doing, Place


class Diverged(Exception):
    """The cycle does not do what its journal says that it did."""


@dataclass(slots=True, eq=False)
class Call:
    """A call that looks for its record. `fits` tells calls apart by their results, where `key` cannot.

    `deadline` is that of the brain's own time-out around it. Once `released`, it waits for no other record.
    """

    op: str
    arguments: Any
    key: str
    place: Place
    deadline: float
    unwinding: bool
    fits: Callable[[Any], bool] | None = None
    record: Record | None = None
    not_cut_off: list[Record] = field(default_factory=list)
    """Records that say that it was cut off, by something that has not come again."""
    cancelled: trio.Cancelled | None = None
    """What has cut it off again. It is raised when the record's turn comes."""
    released: bool = False
    verdict: Diverged | None = None
    woken: trio.Event = field(default_factory=trio.Event)

    @property
    def timed(self) -> bool:
        return self.deadline < math.inf

    @property
    def has_result(self) -> bool:
        return self.record is not None and (not self.record.cut_off or self.cancelled is not None)

    def accepts(self, record: Record) -> bool:
        return self.fits is None or bool(record.error) or self.fits(record.value)

    def matches(self, record: Record) -> bool:
        return record.key == self.key and self.accepts(record)


class Replay:
    """`last` is the highest number that any step has."""

    def __init__(self, records: Sequence[Record] = (), last: int = 0) -> None:
        self.last = last
        self.queues: defaultdict[str | None, deque[Record]] = defaultdict(deque)
        """Each task's records that are not claimed yet."""
        self.lent: Counter[str] = Counter()
        """By key, how many records went to another task than their own."""
        self.waiting: dict[Call, None] = {}
        self.handed_back: Record | None = None
        self.stirred = trio.Event()
        self._anyones: defaultdict[str, list[Record]] = defaultdict(list)
        self._due: OrderedDict[Record, Call | None] = OrderedDict()
        self._unclaimed = Counter(record.key for record in records)
        self._has_format_1 = any(record.task is None for record in records)
        self._abandoned = False
        for record in records:
            is_anyones = record.floating or record.task is None
            (self._anyones[record.key] if is_anyones else self.queues[record.task]).append(record)
            if not record.floating:
                self._due[record] = None

    def __bool__(self) -> bool:
        return bool(self._unclaimed)

    @property
    def due(self) -> Iterable[Record]:
        """The results that are still to be handed back, in order."""
        return self._due.keys()

    @property
    def next_due(self) -> Record | None:
        return next(iter(self._due), None)

    def has(self, op: str, arguments: Any) -> bool:
        """Whether any task has a record of this call."""
        if self._has_format_1 and self._unclaimed[keys.format_1_key_of(op, arguments)]:
            return True
        return bool(self) and self._unclaimed[keys.key_of(op, arguments)] > 0

    def pass_format_1(self, ops: Container[str]) -> bool:
        """Give up the next records of format 1, as long as they are of these ops. Says whether any follow."""
        while (record := self.next_due) and record.task is None and record.op in ops:
            self._anyones[record.key].remove(record)
            self._unclaimed[record.key] -= 1
            self._tick_off(record)
        return record is not None and record.task is None

    async def take(self, call: Call) -> Record | None:
        """The call's record, or None once it is sure to be new work. Raises `Diverged`.

        A call that has a result is not cancelled, as it was not before. One that was cut off waits to be.
        """
        while not self._abandoned:
            if call.record is None and (found := self._find(call)):
                self.claim(call, found)
            if call.record is None and (call.released or not self._due):
                break
            if call.record and call.has_result and (call.released or self._is_turn_of(call.record)):
                if call.place.tree.started:
                    await call.place.tree.settle()
                self.handed_back = call.record
                self._tick_off(call.record)
                if call.cancelled:
                    raise call.cancelled
                return call.record
            await self._wait(call)
        return None

    def check_used(self) -> None:
        if missed := next((record for record in self._due if not record.optional), None):
            raise divergence(missed, "ended")

    def claim(self, call: Call, record: Record) -> None:
        is_anyones = record.floating or record.task is None
        (self._anyones[record.key] if is_anyones else self.queues[record.task]).remove(record)
        self._unclaimed[record.key] -= 1
        call.record = record
        if record in self._due:
            self._due[record] = call

    def set_aside(self, record: Record) -> None:
        """Stop waiting for a record. Should its call still come, that gets the result and has no effect."""
        self.queues[record.task].remove(record)
        if not record.error:
            record.floating = True
            self._anyones[record.key].append(record)
        self._tick_off(record)

    def disown(self, call: Call, record: Record) -> None:
        """The call is not cut off as this record of it says, so it is new work."""
        call.not_cut_off.append(record)
        call.record = None
        self._tick_off(record)

    def is_claimed(self, record: Record) -> bool:
        return self._due[record] is not None

    def wake(self, call: Call) -> None:
        self.waiting.pop(call, None)
        call.woken.set()

    def abandon(self) -> None:
        """The attempt is over, so no call is to wait any longer."""
        self._abandoned = True
        for call in list(self.waiting):
            self.wake(call)

    def _find(self, call: Call) -> Record | None:
        if self._has_format_1:
            old = self._anyones.get(keys.format_1_key_of(call.op, call.arguments), ())
            if found := next(filter(call.accepts, old), None):
                return found
        own = self.queues[call.place.path]
        while own and own[0].cut_off and own[0].key != call.key:
            self._tick_off(own.popleft())  # This time the task was cut off sooner.
        if own and call.matches(own[0]):
            still_in_time = call.place.deadline < math.inf and call.deadline in (
                call.place.deadline,
                -math.inf,
            )
            return None if own[0].late and still_in_time else own[0]
        if call.deadline == -math.inf:  # It is cancelled, as a new step would be, and must use up no record.
            return None
        floating = list(filter(call.accepts, self._anyones.get(call.key, ())))
        return min(floating, key=lambda record: record.task != call.place.path, default=None)

    def _is_turn_of(self, record: Record) -> bool:
        return record.floating or record is self.next_due

    def _tick_off(self, record: Record) -> None:
        if record not in self._due:
            return
        del self._due[record]
        for call in [self._due[self.next_due]] if self.next_due else list(self.waiting):
            if call is not None:
                self.wake(call)

    async def _wait(self, call: Call) -> None:
        call.woken, self.waiting[call] = trio.Event(), None
        self.stirred.set()
        try:
            with call.place.tree.declared(Doing.REPLAYING), trio.CancelScope(shield=call.has_result):
                await call.woken.wait()
        except trio.Cancelled as cancelled:
            if call.record is None or not call.record.cut_off:
                raise
            call.cancelled = cancelled
        finally:
            self.waiting.pop(call, None)
        if call.verdict:
            raise call.verdict


def divergence(record: Record, did: str) -> Diverged:
    differently = " with other arguments" * (did == f"called {record.op}")
    return Diverged(
        "it took another path when it ran again: "
        f"step {record.number} was {record.op}, but this time it {did}{differently}"
    )


NO_REPLAY = Replay()
"""With no records it is never asked for any, so all new cycles share it."""
