"""Waking brains by the clock. The store has each timer's last firing, so it fires once for the swarm."""

import heapq
import time
from collections.abc import Sequence
from datetime import datetime, timedelta

import trio

from brains.durable.writer import Writer
from ltm.db.database import Transaction
from ltm.db.keyvalue import KeyValue
from ltm.times import CLOCK_TOLERANCE, SECOND, from_micros, to_micros
from runtime.plan import WakePlan
from runtime.scheduling.wakeups import has_other_work, wake_up

LONGEST_SLEEP = 1.0
"""Seconds between looks at the clock, which may be set or may have stood still in a suspended machine."""

_LAST_FIRING = KeyValue("timer:", int)


class Timers:
    def __init__(self, writer: Writer, plans: Sequence[WakePlan]) -> None:
        self._writer = writer
        self._plans = [plan for plan in plans if plan.every or plan.at]
        self._queue = self._all_due()
        self._last_look = self._now()

    async def fire_due(self) -> None:
        now, due = self._now(), []
        if now < self._last_look - CLOCK_TOLERANCE:  # The clock was set back, so the queue's times are void.
            self._queue = self._all_due()
        self._last_look = now
        while self._queue and self._queue[0][0] <= now:
            due.append(heapq.heappop(self._queue)[1])
        if due:
            waits = await self._writer.write(lambda tx: [_fire(tx, self._plans[number]) for number in due])
            for number, wait in zip(due, waits, strict=True):
                heapq.heappush(self._queue, (now + wait, number))

    async def run(self, forever: bool) -> None:
        while self._queue:
            await trio.sleep(max(0.001, min((self._queue[0][0] - self._now()) / SECOND, LONGEST_SLEEP)))
            if forever or await self._writer.read(has_other_work):
                await self.fire_due()
            else:
                await trio.sleep(LONGEST_SLEEP)

    def _all_due(self) -> list[tuple[int, int]]:
        """A queue in which every timer is to be compared with the store at once."""
        return [(-(2**62), number) for number in range(len(self._plans))]

    def _now(self) -> int:
        clock = self._writer.db.clock
        return to_micros(clock()) if clock else time.time_ns() // 1000


def next_firing(plan: WakePlan, last: int) -> int:
    """An interval is real time, and a time of day is on the zone's clock, once for each date."""
    times = [last + round(plan.every * SECOND)] if plan.every else []
    today = from_micros(last).astimezone(plan.timezone).date()
    dates = (today, today + timedelta(days=1))
    daily = [to_micros(datetime.combine(date, at, plan.timezone)) for date in dates for at in plan.at]
    return min(times + [moment for moment in daily if moment > last])


def _fire(tx: Transaction, plan: WakePlan) -> int:
    """Fire if it is time, and return how long it is until the next. Missed firings count as one."""
    now, known = tx.clock_time, _LAST_FIRING.get(tx, plan.address)
    if known is not None and known > now + CLOCK_TOLERANCE:  # The clock was set back: begin afresh.
        known = None
    last = now if known is None else known
    due = next_firing(plan, last) if known is not None or not plan.every else now
    if due <= now:
        wake_up(tx, plan.address, "timer", "Your timer has fired.")
        last = due if next_firing(plan, due) > now else now
    _LAST_FIRING.put(tx, plan.address, last)
    return next_firing(plan, last) - now
