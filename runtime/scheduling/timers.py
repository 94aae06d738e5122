"""Waking brains by the clock. The store has each timer's last firing, so it fires once for the swarm."""

import heapq
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial

import trio

from brains.host import Host
from ltm.backend import SECOND, Transaction, from_micros, inbox, marks, to_micros
from runtime.plan import WakePlan

LONGEST_SLEEP = 1.0
"""Seconds between looks at the clock, which may be set or may have stood still in a suspended machine."""


class Timers:
    def __init__(self, host: Host, plans: Sequence[WakePlan]) -> None:
        self._host = host
        self._plans = [plan for plan in plans if plan.every or plan.at]
        self._queue = [(-(2**62), number) for number in range(len(self._plans))]

    async def fire_due(self) -> None:
        now, due = self._now(), []
        while self._queue and self._queue[0][0] <= now:
            due.append(heapq.heappop(self._queue)[1])
        if due:
            times = await self._host.writer.write(
                lambda tx: [_fire(tx, self._plans[number]) for number in due]
            )
            for number, time in zip(due, times, strict=True):
                heapq.heappush(self._queue, (time, number))

    async def run(self) -> None:
        while self._queue:
            await trio.sleep(max(0.001, min((self._queue[0][0] - self._now()) / SECOND, LONGEST_SLEEP)))
            await self.fire_due()

    def _now(self) -> int:
        clock = self._host.writer.db.clock or partial(datetime.now, None)
        return to_micros(clock())


def next_firing(plan: WakePlan, last: int) -> int:
    """An interval is real time, and a time of day is on the zone's clock, once for each date."""
    times = [last + round(plan.every * SECOND)] if plan.every else []
    today = from_micros(last).astimezone(plan.timezone).date()
    daily = (
        to_micros(datetime.combine(today + timedelta(days), time, plan.timezone))
        for days in (0, 1)
        for time in plan.at
    )
    return min(times + [time for time in daily if time > last])


def _fire(tx: Transaction, plan: WakePlan) -> int:
    """Fire if it is time, and return when it next will be. Missed firings count as one."""
    mark, now = f"timer:{plan.address}", tx.now
    known = marks.get(tx, mark)
    last, block = map(int, known.split()) if known else (now, 0)
    due = next_firing(plan, last) if known or not plan.every else now
    if due <= now:
        if not inbox.is_waiting(tx, plan.address, block):
            block = inbox.post(tx, plan.address, "Your timer has fired.", sender="timer", kind="system").id
        last = due if next_firing(plan, due) > now else now
    marks.put(tx, mark, f"{last} {block}")
    return next_firing(plan, last)
