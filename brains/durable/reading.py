"""A read that may be slow, as a step."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import trio

from brains.durable.journal import Journal, StepResult

T = TypeVar("T")


async def read_step(
    journal: Journal, op: str, arguments: Any, read: Callable[[], T], given: str | None = None
) -> T:
    """It runs on a thread of its own, and not among the writes."""

    async def produce(_: object) -> StepResult:
        with journal.paused():
            return StepResult(await trio.to_thread.run_sync(read, abandon_on_cancel=True), op)

    return cast(T, (await journal.capture(op, arguments, produce, given=given)).value)
