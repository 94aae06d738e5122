"""Getting a replay going again when all of a cycle's tasks wait for each other.

That need not mean changed code. After sleeps of their own, tasks may reach a semaphore in another order,
or take other jobs from a queue. A time-out may fall elsewhere, and a failure may not come again. Each
remedy below is for one of those, and the mildest is tried first. A cycle is off its path only if none
applies and none of its tasks can move, so the verdict never depends on how long anything took.
"""

from collections.abc import Callable
from contextlib import suppress

import trio

from brains.durable.records import Record
from brains.durable.replay import Call, Replay, divergence
from brains.durable.tasks import Doing, Place, TaskTree

POLL = 0.01
LEAST_PATIENCE, MOST_PATIENCE = 1.0, 30.0
"""Seconds for which a task that sleeps or works may hold up one that is blocked, before the order gives way.

It is twice the time that passed there before, within these bounds. The task may be a watchdog's long sleep.
"""


async def watch(replay: Replay, tasks: TaskTree) -> None:
    """Runs beside a cycle for as long as it does."""
    handed_back, since = replay.handed_back, trio.current_time()
    while True:
        if not replay.waiting:
            replay.stirred = trio.Event()
            await replay.stirred.wait()
            since = trio.current_time()
        doing = await tasks.survey()
        if replay.handed_back is not handed_back:
            handed_back, since = replay.handed_back, trio.current_time()
        elif replay.waiting and _Stall(replay, doing).mend(trio.current_time() - since):
            continue
        await trio.sleep(POLL)


class _Stall:
    def __init__(self, replay: Replay, doing: dict[Place, Doing]) -> None:
        self._replay = replay
        self._doing = doing
        self._places = {place.path: place for place in doing if place.path is not None}
        self._calls = list(replay.waiting)
        self._new = [call for call in self._calls if call.record is None]
        self._strayed = [call for call in self._new if replay.queues[call.place.path]]
        self._states = set(doing.values())

    def mend(self, waited: float) -> bool:
        """Returns whether anything was done."""
        if sum(doing is Doing.REPLAYING for doing in self._doing.values()) > len(self._calls):
            return False  # One has been woken.
        moving = bool(self._states & {Doing.WORKING, Doing.ASKING})
        if moving and not self._is_held_up(waited):
            return False
        if self._trade(self._has_left) or self._pass_by_what_ended():
            return True
        if any(map(self._awaits_its_time_out, self._calls)):
            return False
        if self._pass_by_optional() or self._give_up_the_order() or self._stop_awaiting_cancellation():
            return True
        if Doing.QUEUEING in self._states and self._let_one_go():
            return True
        if self._make_up_for_a_loan():
            return True
        if any(call.timed for call in self._new):
            return False
        if self._pass_by_next() or self._trade(lambda path: True):
            return True
        is_tangled = self._replay.lent or self._states & {Doing.LISTENING, Doing.WAITING, Doing.PARKABLE}
        if is_tangled and self._let_one_go():
            return True
        return not moving and self._condemn()

    def _is_held_up(self, waited: float) -> bool:
        """Whether the next record's task is blocked, and those that move have had time to free it."""
        due, before = self._replay.next_due, self._replay.handed_back
        if due is None:
            return waited > LEAST_PATIENCE
        owner = self._nearest(due.task)
        blocked = (Doing.QUEUEING, Doing.LISTENING) + (Doing.REPLAYING,) * (due.task in self._places)
        took = (due.block.committed_at - before.block.committed_at).total_seconds() if before else 0
        patience = min(max(2 * took, LEAST_PATIENCE), MOST_PATIENCE)
        return (due.cut_off or (owner is not None and self._doing[owner] in blocked)) and waited > patience

    def _trade(self, is_free: Callable[[str], bool]) -> bool:
        """A task now does what another did, as workers at one queue may. The two exchange their names."""
        heads = [
            (path, queue[0]) for path, queue in self._replay.queues.items() if path is not None and queue
        ]
        for call in self._new:
            if call.place.tree.started == 0 or (call.timed and call.deadline == call.place.deadline):
                continue
            for path, head in heads:
                if path != call.place.path and call.matches(head) and is_free(path):
                    other = self._places.get(path)
                    if other:
                        other.path = call.place.path
                    call.place.path = path
                    return self._wake(call, *(each for each in self._new if each.place is other))
        return False

    def _pass_by_what_ended(self) -> bool:
        """The next record's task was cut off sooner this time."""
        due = self._replay.next_due
        return due is not None and due.task is not None and self._has_ended(due.task) and self._pass_by_next()

    def _pass_by_next(self) -> bool:
        due = self._replay.next_due
        if due is None or not due.optional or self._replay.is_claimed(due):
            return False
        self._replay.set_aside(due)
        return True

    def _pass_by_optional(self) -> bool:
        """A task has skipped steps, for a time-out that came sooner or a failure that did not come."""
        for call in self._strayed:
            if (head := self._replay.queues[call.place.path][0]).optional:
                self._replay.set_aside(head)
                return self._wake(call)
        return False

    def _give_up_the_order(self) -> bool:
        """A task that has a result holds what the next record's task needs."""
        ready = {call.record: call for call in self._calls if call.has_result}
        with suppress(StopIteration):
            call = next(ready[record] for record in self._replay.due if record in ready)
            return self._release(call)
        return False

    def _stop_awaiting_cancellation(self) -> bool:
        """What cut a call off before has not come again."""
        for call in self._calls:
            if call.record is not None:
                self._replay.disown(call, call.record)
                return self._wake(call)
        return False

    def _let_one_go(self) -> bool:
        """A task without a record holds what the next record's task needs.

        If any task has a record of its call, it may be doing that task's job, so it gets that result.
        """
        for call in self._new:
            if record := self._recorded_anywhere(call):
                self._replay.claim(call, record)
                self._replay.lent[call.key] += 1
                return self._release(call)
        return any(map(self._release, sorted(self._new, key=lambda call: call in self._strayed)))

    def _make_up_for_a_loan(self) -> bool:
        """Another task got this call's record, and had the same call to make. So there is one more to do."""
        for call in self._new:
            if self._replay.lent[call.key] and not self._recorded_anywhere(call):
                self._replay.lent[call.key] -= 1
                return self._release(call)
        return False

    def _release(self, call: Call) -> bool:
        call.released = True
        return self._wake(call)

    def _condemn(self) -> bool:
        call = min(self._new, key=lambda call: (not call.unwinding, call not in self._strayed))
        own = self._replay.queues[call.place.path]
        record = own[0] if own else self._replay.next_due
        assert record is not None
        call.verdict = divergence(record, f"called {call.op}")
        return self._wake(call)

    def _awaits_its_time_out(self, call: Call) -> bool:
        was_timed_out = call.record is not None and call.record.cut_off and call.record.timed
        return call.timed and not call.cancelled and (was_timed_out or call in self._strayed)

    def _recorded_anywhere(self, call: Call) -> Record | None:
        records = (record for queue in self._replay.queues.values() for record in queue)
        return next((record for record in records if not record.cut_off and call.matches(record)), None)

    def _has_left(self, path: str) -> bool:
        """Whether the task of this name will not come for its next record."""
        if (place := self._places.get(path)) is None:
            return self._has_ended(path)
        return self._doing[place] is Doing.LISTENING or any(call.place is place for call in self._strayed)

    def _has_ended(self, path: str) -> bool:
        ancestor = self._nearest(path)
        if ancestor is None or ancestor.path == path or path.isalpha():
            return False
        return int(path.removeprefix(ancestor.path or "").lstrip(".").partition(".")[0]) < ancestor.started

    def _nearest(self, path: str | None) -> Place | None:
        """The task of this name, or else the one that started it or is yet to."""
        while path and path not in self._places:
            path = path.rpartition(".")[0]
        return None if path is None else self._places.get(path)

    def _wake(self, *calls: Call) -> bool:
        for call in calls:
            self._replay.wake(call)
        return True
