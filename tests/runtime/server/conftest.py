import pytest
import trio

from brains.testing import ScriptedModel
from tests.support.serving import client_of, served
from tests.support.swarms import swarm_of


async def file(cycle):
    name, text = cycle.message.text.split(": ")
    await cycle.memory.mention(name, text)


@pytest.fixture
def swarm(location):
    """Cycles 1 and 2 have filed and corrected a fact, 3 is a dead letter, and 4 has answered from it."""
    brains = {"Scribe": file, "Guide": {"instructions": "Answer briefly.", "tools": []}}
    model = ScriptedModel("Try the shed.", "Still the shed.")
    with swarm_of(location, brains, model=model) as swarm:
        for text in ("Key: The spare key is under the mat.", "Key: The spare key is in the shed.", "No name"):
            swarm.send("Ops:Scribe", text)
        trio.run(swarm.run)
        swarm.send("Ops:Guide", "Where is the spare key?")
        trio.run(swarm.run)
        yield swarm


@pytest.fixture
def url(store):
    with served(store) as url:
        yield url


@pytest.fixture
def api(url):
    with client_of(url) as client:
        yield client


@pytest.fixture
def swarm_api(swarm):
    with served(swarm.store) as url, client_of(url) as client:
        yield client
