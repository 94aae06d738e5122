"""The trio tasks of one cycle: a lasting name for each, and what each is waiting for.

A task is named by who started it: "0.2" is the third task that was started by the first task that `think`
started. trio runs tasks in a random order, which would decide who is first at a semaphore or a queue. So
the tasks of a cycle begin in the order in which they were started, and get their steps' results one at a
time, each once the others have settled. The order of the results then decides all else.
"""

import math
import sys
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, cast

import trio
from trio.lowlevel import Task

LONGEST_SETTLING = 50
"""Looks after which a result is handed over anyway, as a task may spin without ever blocking."""


class Doing(Enum):
    WORKING = auto()
    """It sleeps, or waits for a thread, a socket or a step, and so will go on by itself."""
    QUEUEING = auto()
    """It waits for a lock, a semaphore or a limiter."""
    LISTENING = auto()
    """It waits for an event or a channel."""
    JOINING = auto()
    """It waits for the tasks of its nursery."""
    REPLAYING = auto()
    """It waits for its turn in the replay."""
    ASKING = auto()
    """It waits for a model or a search."""
    WAITING = auto()
    """It waits for another brain, a person or a time, and must stay in memory meanwhile."""
    PARKABLE = auto()
    """The same, but the store can do the waiting."""


_WAITS = {
    function.__code__: doing
    for doing, functions in {
        Doing.WORKING: (trio.sleep, trio.sleep_until, trio.to_thread.run_sync),
        Doing.QUEUEING: (trio.lowlevel.ParkingLot.park,),
        Doing.LISTENING: (
            trio.Event.wait,
            trio.Condition.wait,
            trio.MemoryReceiveChannel.receive,
            trio.MemorySendChannel.send,
            trio.sleep_forever,
        ),
        Doing.JOINING: (trio.Nursery.start,),
    }.items()
    for function in functions
}
_LEAVING_A_NURSERY = "NurseryManager.__aexit__"


@dataclass(slots=True, eq=False)
class Place:
    """Where a call is made from. `path` is None inside a step, whose work is never replayed.

    `deadline` is that of the time-out around the last call from here. `handling` is the exception that was
    being handled when this task was started.
    """

    tree: "TaskTree"
    path: str | None
    started: int = 0
    deadline: float = math.inf
    handling: BaseException | None = None
    will_time_out: bool = False
    """Whether the task is now blocked under a time-out of the brain's own."""


_PLACE: ContextVar[Place | None] = ContextVar("place", default=None)


class TaskTree:
    """The task that runs `think`, and all below it. Enter it in that task."""

    def __init__(self, time_limit: trio.CancelScope) -> None:
        self.time_limit = time_limit
        self.started = 0
        self._begun = 0
        self._moves = 0
        self._onlookers: set[Task] = set()
        self._declared: dict[Task, Doing] = {}
        self._task = trio.lowlevel.current_task()
        self._not_ours = sys.exception()

    def __enter__(self) -> None:
        trio.lowlevel.add_instrument(_STARTS)
        self._reset = _PLACE.set(Place(self, ""))

    def __exit__(self, *_: object) -> None:
        _PLACE.reset(self._reset)

    def here(self) -> Place:
        """Tasks from outside the cycle, should they be handed it, share one place."""
        place = _PLACE.get()
        return place if place is not None and place.tree is self else Place(self, "elsewhere")

    def handling(self, place: Place) -> BaseException | None:
        """The exception for which the caller is in an `except` or a `finally`."""
        error = sys.exception()
        return place.handling if error is None or error is self._not_ours else error

    @contextmanager
    def at(self, path: str | None) -> Iterator[None]:
        """Make calls from another place: a named one, for what any of the tasks may be the one to do."""
        reset = _PLACE.set(Place(self, path))
        try:
            yield
        finally:
            _PLACE.reset(reset)

    @contextmanager
    def declared(self, doing: Doing) -> Iterator[None]:
        """Say what the calling task waits for, where that cannot be seen from outside."""
        task = trio.lowlevel.current_task()
        before, self._declared[task] = self._declared.get(task), doing
        try:
            yield
        finally:
            if before:
                self._declared[task] = before
            else:
                del self._declared[task]

    async def settle(self) -> None:
        """Let every other task run until it is blocked. Like a write, this cannot be cancelled."""
        for _ in range(LONGEST_SETTLING):
            if await self._is_still():
                return

    async def survey(self) -> dict[Place, Doing]:
        """What each task is doing. If any has just run, others may be about to, which counts as work."""
        still = await self._is_still()
        return dict(self._walk(self._task)) | ({} if still else {Place(self, None): Doing.WORKING})

    def is_cancelling(self, task: Task | None = None) -> bool:
        """Whether a nursery is being cancelled, as it is when one of its tasks has failed."""
        return any(
            nursery.cancel_scope.cancel_called or any(map(self.is_cancelling, nursery.child_tasks))
            for nursery in (task or self._task).child_nurseries
        )

    def note_move(self, task: Task) -> None:
        self._moves += task not in self._onlookers

    def adopt(self, task: Task, parent: Place) -> None:
        place = Place(self, f"{parent.path}.{parent.started}".lstrip("."), handling=self.handling(parent))
        task.context.run(_PLACE.set, place)
        trio.lowlevel.add_instrument(_MOVES)
        task.coro = cast(Any, self._in_turn(self.started, task.coro))
        parent.started, self.started = parent.started + 1, self.started + 1

    async def _in_turn(self, ticket: int, work: Coroutine[Any, Any, Any]) -> Any:
        while self._begun != ticket:
            await trio.lowlevel.cancel_shielded_checkpoint()
        self._begun += 1
        return await work

    async def _is_still(self) -> bool:
        """A task that can run does so within two turns of trio's loop."""
        moves = self._moves
        self._onlookers.add(me := trio.lowlevel.current_task())
        for _ in range(2):
            await trio.lowlevel.cancel_shielded_checkpoint()
        self._onlookers.remove(me)
        return self._moves == moves

    def _walk(self, task: Task) -> Iterator[tuple[Place, Doing]]:
        place = task.context.get(_PLACE)
        if place is not None and place.tree is self:
            yield place, self._declared.get(task) or (Doing.WORKING if place.path is None else _doing(task))
        for nursery in task.child_nurseries:
            for child in nursery.child_tasks:
                if child.context.get(_PLACE) is not place:  # Or else it is a part of the step.
                    yield from self._walk(child)


def _doing(task: Task) -> Doing:
    """The outermost of trio's functions that a task is in says what it waits for."""
    for frame, _ in task.iter_await_frames():
        if frame.f_code in _WAITS:
            return _WAITS[frame.f_code]
        if frame.f_code.co_qualname == _LEAVING_A_NURSERY:
            return Doing.JOINING
    return Doing.WORKING


class _Moves(trio.abc.Instrument):
    """It costs every step of every task, so it comes only with the first cycle that has several."""

    def before_task_step(self, task: Task) -> None:
        if (place := task.context.get(_PLACE)) is not None and place.path is not None:
            place.tree.note_move(task)

    def after_task_step(self, task: Task) -> None:
        if (place := task.context.get(_PLACE)) is not None and task.coro.cr_frame is not None:
            place.will_time_out = trio.current_effective_deadline() < place.tree.time_limit.deadline


class _Starts(trio.abc.Instrument):
    def task_spawned(self, task: Task) -> None:
        parent = task.context.get(_PLACE)
        if parent is None:
            return
        owner = task.parent_nursery and task.parent_nursery.parent_task.context.get(_PLACE)
        if not owner or owner.tree is not parent.tree:  # Such as the task of a brain that this cycle woke.
            task.context.run(_PLACE.set, None)
        elif parent.path is not None:
            parent.tree.adopt(task, parent)


_MOVES, _STARTS = _Moves(), _Starts()
