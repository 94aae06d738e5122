"""What comes into a running swarm from outside: a model's malformed call, and another process's write."""

import json
import sys

import pytest
import trio

from tests.support.model_server import Call, Fail, ModelServer
from tests.support.swarms import said, swarm_of


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
async def test_a_malformed_call_is_told_to_the_model_and_its_cycle_can_be_resumed(location, provider):
    script = [Call("remember", '{"name": "Roof", "text": "cut sh'), Fail(401), "Sorry."]
    with ModelServer(script) as server:
        url = getattr(server, f"{provider}_url")
        config = {
            "models": {"default": {"provider": provider, "model": "m", "base_url": url, "api_key": "k"}},
            "input": [{"to": "Ops:A", "text": "go"}],
        }
        assert (await swarm_of(location, {"A": {}}, **config).run()).stopped
        with swarm_of(location, {"A": {}}, **config) as swarm:
            assert said(await swarm.run()) == ["Sorry."]
            assert swarm.store.list() == []
    _, told, resumed = server.requests
    assert resumed == told
    assert "JSON" in json.dumps(told["messages"][-1]) and "cut sh" not in json.dumps(told["messages"][:-1])


async def test_a_running_swarms_next_search_finds_what_another_process_wrote(location):
    script = (
        "import sys, ltm, brains.testing\n"
        "with ltm.LTM(sys.argv[1], embedder=brains.testing.WordEmbedder()) as store:\n"
        "    store.create('Far:Away:Gate', 'The gate is open.')"
    )

    async def think(cycle):
        before = await cycle.memory.search("gate")
        await trio.run_process([sys.executable, "-c", script, location])
        after = [await cycle.memory.search("gate", mode=mode) for mode in ("keyword", "vector")]
        await cycle.say(str([len(hits) for hits in (before, *after)]))

    swarm = swarm_of(location, {"A": think}, input=[{"to": "Ops:A", "text": "go"}])
    assert said(await swarm.run()) == ["[0, 1, 1]"]
