"""A step that waits for something in the store: a reply, a decision or a time.

It waits in memory while the cycle has other work. Once all of the cycle's tasks only wait, and each wait may
be long, the cycle is parked: the attempt ends, and a later one replays the journal up to the waits.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import trio

from brains.durable import timer
from brains.durable.halt import Halt
from brains.durable.journal import Journal, NewStep, StepResult
from brains.durable.tasks import Doing
from brains.durable.wakeups import Wakeups
from brains.errors import NoReply
from ltm.db.database import Transaction
from ltm.execution import parking

POLL = 0.25
"""Seconds between looks for what another process may have written."""

_IDLE = {Doing.PARKABLE, Doing.JOINING, Doing.LISTENING, Doing.QUEUEING}


class NotYet(NamedTuple):
    """`long` says whether the wait is worth parking for. It is over at the store's time `until`, if any."""

    long: bool = True
    until: int | None = None


@dataclass(frozen=True, eq=False)
class Wait:
    """`look` gives the result, raises `NoReply`, or says that it is too soon. It may `write`.

    Short waiting ends after `timeout` seconds, with `NoReply(overdue)`, and long waiting does not count.
    A nudge for `request` brings the next look forward. `again` commits first, if an earlier attempt may have
    given the wait up. `if_abandoned` commits if it ends with no result, and is told whether by `NoReply`.
    """

    what: str
    look: Callable[[Transaction], StepResult | NotYet]
    writes: bool = False
    timeout: float = math.inf
    overdue: str = ""
    request: int | None = None
    again: Callable[[Transaction], None] | None = None
    if_abandoned: Callable[[Transaction, bool], None] | None = None


class Parked(Halt):
    def __init__(self, waits: list[Wait]) -> None:
        super().__init__("parked", f"it waits for {' and '.join(dict.fromkeys(w.what for w in waits[:5]))}")
        self._waits = waits

    def commit(self, tx: Transaction, cycle: int) -> None:
        """What it waits for may have come since its last look. Then it is woken at once."""
        seen: list[StepResult | NotYet | None] = []
        for wait in self._waits:
            seen.append(None)
            with suppress(NoReply):
                seen[-1] = wait.look(tx)
        pending = [each for each in seen if isinstance(each, NotYet)]
        parking.park(tx, cycle, min((each.until for each in pending if each.until is not None), default=None))
        if len(pending) < len(seen):
            parking.wake(tx, cycle)


class Waiting:
    """The waits of one attempt."""

    def __init__(self, journal: Journal, wakeups: Wakeups, slots: trio.CapacityLimiter) -> None:
        self._journal = journal
        self._wakeups = wakeups
        self._slots = slots
        self._waits: list[Wait] = []

    async def step(self, op: str, arguments: Any, wait: Wait) -> Any:
        """The value that the wait ends with."""
        given_up = False

        async def produce(step: NewStep) -> StepResult:
            nonlocal given_up
            if wait.again:
                await self._journal.write(wait.again)
            try:
                with self._standing_by(wait):
                    return await self._until_over(wait, replayable="key" in step.data)
            except NoReply:
                given_up = True
                raise

        def abandon(tx: Transaction) -> dict[str, Any]:
            if wait.if_abandoned and not self._journal.halted:
                wait.if_abandoned(tx, given_up)
            return {}

        return (await self._journal.capture(op, arguments, produce, if_failed=abandon)).value

    async def _until_over(self, wait: Wait, replayable: bool) -> StepResult:
        journal, left, doing = self._journal, wait.timeout, Doing.WAITING
        while left > 0:
            nudged, since = self._wakeups.listen(wait.request), trio.current_time()
            with journal.tasks.declared(doing):
                seen = await (journal.write if wait.writes else journal.read)(wait.look)
            if isinstance(seen, StepResult):
                return seen
            with ExitStack() as pauses:
                for each in timer.AROUND.get() if seen.long else ():
                    pauses.enter_context(each.paused())
                # A time-out of trio's own lives in memory, so the cycle must stay there too.
                parkable = seen.long and replayable and trio.current_effective_deadline() == math.inf
                with journal.tasks.declared(doing := Doing.PARKABLE if parkable else Doing.WAITING):
                    if parkable and await self._is_idle():
                        raise Parked(list(self._waits))
                    with trio.move_on_after(min(POLL, left)):
                        await nudged.wait()
            if journal.halted:
                raise journal.halted
            left -= 0 if seen.long else trio.current_time() - since
        raise NoReply(wait.overdue)

    async def _is_idle(self) -> bool:
        doing = await self._journal.tasks.survey()
        blocked = (place for place, what in doing.items() if what in (Doing.LISTENING, Doing.QUEUEING))
        return _IDLE.issuperset(doing.values()) and not any(place.will_time_out for place in blocked)

    @contextmanager
    def _standing_by(self, wait: Wait) -> Iterator[None]:
        """Make room for one more cycle meanwhile, as the one that is to reply needs a slot."""
        self._slots.total_tokens += 1
        self._waits.append(wait)
        try:
            with self._journal.timer.paused():
                yield
        finally:
            self._slots.total_tokens -= 1
            self._waits.remove(wait)
            self._wakeups.forget(wait.request)
