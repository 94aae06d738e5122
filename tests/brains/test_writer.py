import threading

import pytest
import trio

from brains.durable.writer import Writer
from ltm import Conflict
from ltm.execution import inbox
from ltm.store import database_of


async def test_a_cancelled_write_ends_whole_and_a_failed_one_spoils_no_other(store):
    writer, inside, cancelled = Writer(database_of(store)), threading.Event(), threading.Event()

    def slow(tx):
        inbox.post(tx, "Ops:A", "first half")
        inside.set()
        assert cancelled.wait(60)
        inbox.post(tx, "Ops:A", "second half")

    def failing(tx):
        inbox.post(tx, "Ops:A", "dropped")
        raise Conflict("No.")

    async def fail():
        with pytest.raises(Conflict):
            await writer.write(failing)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(writer.write, slow)
        nursery.start_soon(fail)
        nursery.start_soon(writer.write, lambda tx: inbox.post(tx, "Ops:A", "beside"))
        await trio.to_thread.run_sync(inside.wait)
        nursery.cancel_scope.cancel()
        cancelled.set()
    await writer.write(lambda tx: inbox.post(tx, "Ops:A", "after"))
    assert {block.text for block in store.timeline.list()} == {"first half", "second half", "beside", "after"}
