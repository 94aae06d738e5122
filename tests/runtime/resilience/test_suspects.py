"""A cycle that keeps killing or blocking its process ends as a dead letter, and takes no other with it."""

import os
import signal
import time
from datetime import UTC, datetime

import trio

from ltm.execution import cycles
from ltm.store import database_of
from tests.support.crashing import PROCESSES
from tests.support.swarms import swarm_of


async def killer(cycle):
    await trio.sleep(0.05)
    os.kill(os.getpid(), signal.SIGKILL)


async def bystander(cycle):
    await trio.sleep(0.3)
    await cycle.say("Unharmed.")


async def asker(cycle):
    try:
        await cycle.request("Killer", "Well?")
    except Exception as error:
        await cycle.say(str(error))


async def climber(cycle):
    """Dies after each new step, so it always gets further."""
    began = datetime.now(UTC)
    for number in range(6):
        if (await cycle.memory.create(f"Step{number}", "Done.")).committed_at > began:
            os.kill(os.getpid(), signal.SIGKILL)
    await cycle.say("At the top.")


async def blocker(cycle):
    time.sleep(1.2)
    await cycle.say("Too late.")


BRAINS = {"Killer": killer, "Bystander": bystander, "Asker": asker, "Climber": climber, "Blocker": blocker}


def work(location, forever=False):
    swarm = swarm_of(location, BRAINS, limits={"lease": 0.4 if forever else 15})
    trio.run(lambda: swarm.run(forever=forever))


def deaths_until_done(location, *addresses):
    for address in addresses:
        swarm_of(location, BRAINS).send(address, "go")
    for deaths in range(12):
        process = PROCESSES.Process(target=work, args=(location,))
        process.start()
        process.join()
        if not process.exitcode:
            return deaths
    raise AssertionError("It never ends.")


def dead_letters(store):
    return database_of(store).read(cycles.dead_letters)


def said(store):
    return sorted(block.text for block in store.timeline.list() if block.recipient == "user")


def test_a_brain_that_kills_its_process_becomes_a_dead_letter_and_no_other_does(location, store):
    assert deaths_until_done(location, "Ops:Bystander", "Ops:Asker") == 4
    [letter] = dead_letters(store)
    assert letter.brain == "Ops:Killer" and "its process died" in letter.error
    assert said(store) == ["Ops:Killer failed, and the request is a dead letter.", "Unharmed."]


def test_a_cycle_that_gets_further_each_time_is_never_blamed(location, store):
    assert deaths_until_done(location, "Ops:Climber") == 6
    assert said(store) == ["At the top."]


def test_a_brain_that_blocks_past_its_lease_is_not_passed_around_for_ever(location, store):
    workers = [PROCESSES.Process(target=work, args=(location, True)) for _ in range(2)]
    for worker in workers:
        worker.start()
    try:
        while database_of(store).read(lambda tx: tx.value("SELECT count(*) FROM workers")) < 2:
            time.sleep(0.05)
        swarm_of(location, BRAINS).send("Ops:Blocker", "go")
        give_up = time.monotonic() + 60
        while not (dead_letters(store) or said(store)) and time.monotonic() < give_up:
            time.sleep(0.05)
    finally:
        for worker in workers:
            worker.kill()
            worker.join()
    assert said(store) == ["Too late."] or "limits.lease" in dead_letters(store)[0].error
