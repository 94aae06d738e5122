import pytest

from ltm.execution import state
from ltm.store import database_of
from runtime.shared_rom import SharedROM


@pytest.fixture
def worker(store):
    return lambda: SharedROM(None, database_of(store).write, lambda scope: scope, ())


def look(store):
    return database_of(store).read(state.get_rom)


async def test_a_value_that_another_worker_puts_back_is_taken_over(store, worker):
    here, there = worker(), worker()
    there.set("mode", "day")
    here.adopt(look(store))
    here.set("mode", "night")
    here.set("note", "brief")
    there.set("mode", "day")
    there.unset("note")

    here.adopt(look(store))

    assert await here.snapshot() == {"mode": "day"}


async def test_a_look_from_before_a_set_does_not_undo_it(store, worker):
    here = worker()
    here.set("mode", "day")
    old = look(store)
    here.set("mode", "night")

    here.adopt(old)

    assert await here.snapshot() == {"mode": "night"}
