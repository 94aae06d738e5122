"""Finding the cycle that keeps killing its process, or blocking it, among all that were lost with it.

A cycle that was lost twice at one point is a suspect, and is tried alone. Only such trials count against it.
"""

from functools import partial

import trio

from brains.durable.journal import Journal
from brains.durable.running import POLL
from brains.durable.tasks import Doing
from brains.durable.worker import Worker
from ltm.execution import losses

SUSPECT = 2
"""Losses of a cycle's worker, with no step between them, after which the cycle runs alone."""

TRIALS = 2
"""Losses while it ran alone, after which it is a dead letter."""

VERDICT = (
    f"its process died, or was blocked for longer than limits.lease, {SUSPECT + TRIALS} times at one point, "
    f"the last {TRIALS} with no other cycle at work. Look for a crash, a lack of memory, or blocking work "
    "that belongs in trio.to_thread.run_sync"
)


async def trial(
    worker: Worker,
    journal: Journal,
    lost: int,
    task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Keep other cycles back until this one has made a step, or only waits. It starts once it is alone."""
    cycle, writer = journal.outcome.cycle, worker.writer
    async with worker.running.solitude():
        await writer.write(partial(losses.begin_trial, cycle=cycle))
        try:
            task_status.started()
            since = trio.current_time()
            while not await writer.read(partial(losses.has_advanced, cycle=cycle)):
                doing = set((await journal.tasks.survey()).values())
                # Its wait may need another cycle. Each loss gives the rest of its tasks longer to fail first.
                had_time = Doing.WORKING not in doing or trio.current_time() > since + lost
                if had_time and doing & {Doing.ASKING, Doing.WAITING, Doing.PARKABLE}:
                    break
                await trio.sleep(POLL)
        finally:
            await writer.write(partial(losses.end_trial, cycle=cycle, worker=worker.id))
