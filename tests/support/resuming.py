"""Cutting a cycle off, and resuming it."""

import trio

from brains.models import Model, Reply, Request, Turn
from tests.support.swarms import swarm_of

COUNT = "Ops:Shared:Count"
SEEDED = {"memories": {COUNT: "0"}}


async def cut_off(swarm, reached):
    """Cancel the run once `reached` is set."""
    async with trio.open_nursery() as nursery:
        nursery.start_soon(swarm.run)
        await reached.wait()
        nursery.cancel_scope.cancel()


async def twice(location, first, second=None, **config):
    """Run `first(cycle)` and cut it off at its end. Then resume it as `second`, and return the summary."""
    reached = trio.Event()

    async def hang(cycle):
        await first(cycle)
        reached.set()
        await trio.sleep_forever()

    swarm = swarm_of(location, {"A": hang}, **SEEDED, **config)
    swarm.send("Ops:A", "go")
    await cut_off(swarm, reached)
    return await swarm_of(location, {"A": second or first}, **SEEDED, **config).run()


def question(text):
    return Request((Turn("user", text),))


class Stalling(Model):
    """Streams until it is cut off, unless it is asked to be quick."""

    async def request(self, request, on_text):
        while request.turns[-1].text != "quick":
            await on_text("so far ")
            await trio.sleep(0.02)
        return Reply("won")
