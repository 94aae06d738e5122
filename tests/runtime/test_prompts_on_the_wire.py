"""What a model server really receives."""

import json

import pytest
import trio

from tests.support.model_server import Call, ModelServer, Say
from tests.support.swarms import said, swarm_of

PLAN = "Ops:Shared:Plan"
HOLDER = {"ram": {"hold": [PLAN]}}


@pytest.fixture(params=["openai", "anthropic"])
def served(request, location):
    """`served(script, brains, **config)` gives a server and a swarm that uses it."""
    made = []

    def serve(script, brains, **config):
        server = ModelServer(script).__enter__()
        url = getattr(server, f"{request.param}_url")
        model = {"provider": request.param, "model": "m", "base_url": url, "api_key": "k"}
        swarm = swarm_of(
            location, brains, models={"default": model}, memories={PLAN: "Paint it red."}, **config
        )
        made.append((server, swarm.__enter__()))
        return server, swarm

    yield serve
    for server, swarm in made:
        swarm.close()
        server.__exit__(None, None, None)


def text_of(body):
    """Every string in a body, in order."""
    if isinstance(body, dict):
        return text_of([value for key, value in body.items() if key != "tools"])
    return "\n".join(map(text_of, body)) if isinstance(body, list) else str(body)


async def test_ram_and_rom_are_in_every_request(served):
    script = [Call("search", {"query": "paint"}), "one", "two"]
    server, swarm = served(script, {"A": HOLDER}, rom={"rules": "Be brief.", "now": {"clock": "UTC"}})
    swarm.send("Ops:A", "first")
    swarm.send("Ops:A", "second")
    assert said(await swarm.run()) == ["one", "two"]
    assert len(server.requests) == 3
    for text in map(text_of, server.requests):
        assert f"\x04{PLAN}:1\x04 (held)\n> Paint it red." in text
        assert "rules\n> Be brief." in text
        assert "\nnow\n> " in text


async def test_a_rom_change_arrives_in_the_next_cycle_and_not_in_this_one(served):
    token = trio.lowlevel.current_trio_token()

    def script(body):
        if len(server.requests) > 1:
            return "done"
        trio.from_thread.run_sync(swarm.rom.set, "status", "amber", trio_token=token)
        return Call("search", {"query": "anything"})

    server, swarm = served(script, {"A": {}}, rom={"status": "green"})
    swarm.send("Ops:A", "first")
    swarm.send("Ops:A", "second")
    await swarm.run()
    seen = [("> green" in text, "> amber" in text) for text in map(text_of, server.requests)]
    assert seen == [(True, False), (True, False), (False, True)]


async def test_every_memory_tool_refuses_rom_as_its_target(served):
    calls = [
        call
        for target in ("rules", "RULES", "ROM:rules", "Ops:A:rules", "\x04Ops:A:rules:1\x04")
        for call in (
            Call("remember", {"name": target, "text": "No rules."}),
            Call("revise", {"id": target, "text": "No rules."}),
            *(Call(name, {"id": target}) for name in ("read", "history", "load", "unload", "pin", "forget")),
        )
    ]
    server, swarm = served([Say(calls=calls), "done", "again"], {"A": {}}, rom={"rules": "Be brief."})
    swarm.send("Ops:A", "first")
    swarm.send("Ops:A", "second")
    await swarm.run()
    assert text_of(server.requests[1]).count("is ROM, not a memory") == len(calls)
    assert "rules\n> Be brief." in text_of(server.requests[2])
    assert [str(memory.id) for memory in swarm.store.list()] == [f"{PLAN}:1"]
    assert not swarm.store.search("brief", mode="keyword")


async def test_one_brains_write_reaches_anothers_ram_at_its_next_cycle(served):
    script = ["seen", Call("revise", {"id": PLAN, "text": "Paint it blue."}), "revised", "seen again"]
    server, swarm = served(script, {"Reader": HOLDER, "Writer": HOLDER})
    for address in ("Ops:Reader", "Ops:Writer", "Ops:Reader"):
        swarm.send(address, "go")
        await swarm.run()
    assert f"\x04{PLAN}:2\x04 (held)\n> Paint it blue." in text_of(server.requests[-1])
    assert "Paint it red." not in text_of(server.requests[-1])
    assert swarm.store.get(PLAN).author == "Ops:Writer"


@pytest.mark.parametrize("id", [PLAN, f"\x04{PLAN}:1\x04", f"{PLAN}:2", "Plan"])
async def test_a_stale_revision_is_refused_with_the_current_text(served, id):
    def script(body):
        if len(server.requests) == 1:
            swarm.store.update(PLAN, "Paint it blue.")
            return Say(
                calls=[Call("revise", {"id": id, "text": text}) for text in ("Red, twice.", "Red, thrice.")]
            )
        return Call("revise", {"id": PLAN, "text": "Blue, twice."}) if len(server.requests) == 2 else "done"

    server, swarm = served(script, {"A": HOLDER})
    swarm.send("Ops:A", "go")
    await swarm.run()
    refusal = text_of(server.requests[1])
    assert refusal.count("Conflict") == 2
    assert f"\x04{PLAN}:2\x04" in refusal
    assert "> Paint it blue." in refusal
    assert [m.text for m in swarm.store.history(PLAN)] == ["Paint it red.", "Paint it blue.", "Blue, twice."]


async def test_braces_in_instructions_reach_the_model_unchanged(served):
    instructions = 'Answer as {"a": 1}, or with a lone { and {brain}.'
    server, swarm = served(["ok"], {"A": {"instructions": instructions}})
    swarm.send("Ops:A", "go \ud83d")
    assert said(await swarm.run()) == ["ok"]
    assert json.dumps(instructions)[1:-1] in json.dumps(server.requests[0])
