"""Why a swarm does no work is in its store, for another process to show."""

from brains.models.base import ModelRefused
from brains.testing import ScriptedModel
from tests.support.cli import brains
from tests.support.swarms import swarm_of


async def test_status_says_why_a_run_stopped_or_a_brain_paused_until_the_next_run(location):
    model = ScriptedModel("One.", ModelRefused("The key is wrong."), "Two.")
    keys = {"A": {"tools": [], "limits": {"brain": {"requests": 1}}}}

    async def status_after_run(*recipients):
        for to in recipients:
            swarm.send(to, "Hello")
        await swarm.run()
        return " ".join(brains("status", "--store", location).out.split())

    with swarm_of(location, keys, model=model) as swarm:
        paused = await status_after_run("Ops:A", "Ops:A")
        assert "Ops:A paused: it reached limits.brain.requests, which is 1." in paused
        stopped = await status_after_run()
        assert "Stopped: the model 'default' was refused. The key is wrong." in stopped
        assert "paused" not in stopped
        assert "Stopped" not in await status_after_run()
