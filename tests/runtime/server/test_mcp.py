import sys
from functools import partial

import pytest
import trio
from mcp import Client, MCPError, StdioServerParameters, stdio_client

from brains.tools import memory
from ltm.execution import cycles, state
from ltm.store import database_of
from runtime.reports.status import status
from runtime.reports.trace import trace
from runtime.server.mcp import ServedSession, server_of
from tests.support.swarms import brain_of, said, swarm_of


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == result.content[0].text.startswith("Error: ")
    assert "\x04" not in result.content[0].text
    return result.content[0].text


async def test_a_running_swarm_recalls_what_a_client_wrote_and_the_client_reads_an_old_version(
    location, tmp_path
):
    recalls, recalled = trio.open_memory_channel(2)

    async def guide(cycle):
        await recalls.send([(found.author, found.text) for found in await cycle.recall()])

    arguments = ["-m", "runtime", "mcp", "--as", "Me:Editor", "--store", location]
    program = StdioServerParameters(command=sys.executable, args=arguments)
    with swarm_of(location, {"Guide": guide}) as swarm, (tmp_path / "stderr").open("w") as stderr:
        swarm.store.create("Ops:Shared:Bins", "Bins go out on Tuesday.")
        async with trio.open_nursery() as nursery, Client(stdio_client(program, stderr)) as client:
            nursery.start_soon(partial(swarm.run, forever=True))
            swarm.send("Ops:Guide", "Where's the spare key?")
            assert await recalled.receive() == []
            await call(client, "remember", name="spare key", text="The spare key is under the mat.")
            await call(client, "revise", id="SpareKey", text="The spare key is in the shed.")
            await call(client, "send", to="Ops:Guide", text="Where's the spare key?")
            assert await recalled.receive() == [("Me:Editor", "The spare key is in the shed.")]
            assert "under the mat" in await call(client, "read", id="Me:Editor:SpareKey:1")
            swarm.stop()
    assert (tmp_path / "stderr").read_text() == ""


async def test_the_tools_are_the_brains_own_and_mistakes_come_back_as_errors(store):
    async with Client(server_of(ServedSession(store, "Me:Editor"))) as client:
        listed = {tool.name: tool for tool in (await client.list_tools()).tools}
        for spec in (
            tool.spec for tool in memory.TOOLS if tool not in (memory.load, memory.unload, memory.search)
        ):
            assert (listed[spec.name].description, listed[spec.name].input_schema) == (
                spec.description,
                spec.parameters,
            )
        assert "remember takes: name, text" in await call(client, "remember", words="x")
        with pytest.raises(MCPError, match="no tool 'erase'") as unknown:
            await call(client, "erase", id="A:B:C")
        assert unknown.value.code == -32602
        assert [name for name, tool in listed.items() if tool.annotations.destructive_hint] == [
            "revise",
            "forget",
        ]
        assert "no memory" in await call(client, "read", id="A:B:C")


async def test_a_revision_of_what_has_since_changed_is_a_conflict(store):
    session, plan = ServedSession(store, "Me:Editor"), store.create("Ops:Shared:Plan", "One.").id.latest
    revise = partial(session.call, "revise", {"id": str(plan), "text": "Mine."})
    await session.call("read", {"id": str(plan)})
    store.update(plan, "Two.")
    assert ("Conflict" in (refusal := await revise()), "Two." in refusal, store.get(plan).text) == (
        True,
        True,
        "Two.",
    )
    await revise()
    found = database_of(store).read(lambda tx: trace(tx, store.get(plan).cycle))
    assert (found.cycle.brain, found.cycle.state) == ("Me:Editor", "done")
    assert [step.op for step in found.steps] == ["update", "result"]


async def test_what_was_forgotten_can_be_remembered_again(store):
    session, fact = ServedSession(store, "Me:Editor"), {"name": "Tea", "text": "Al likes tea."}
    await session.call("remember", fact)
    store.forget("Me:Editor:Tea")
    await session.call("remember", fact)
    assert [found.text for found in store.list()] == ["Al likes tea."]


async def test_a_client_at_a_brains_address_leaves_its_cycle_inbox_and_ram_alone(location):
    async def busy(cycle):
        if cycle.message.text == "second":
            before = db.read(lambda tx: (status(tx).waiting, state.get_ram(tx, "Ops:Busy")))
            await cycle.say(
                await ServedSession(swarm.store, "Ops:Busy").call("remember", {"name": "A", "text": "A."})
            )
            assert db.read(lambda tx: (status(tx).waiting, state.get_ram(tx, "Ops:Busy"))) == before
        await cycle.ram.load("Ops:Shared:Plan")

    brains = {"Busy": {"class": brain_of(busy), "ram": {"tokens": 50}}}
    with swarm_of(location, brains, memories={"Ops:Shared:Plan": "One."}) as swarm:
        db = database_of(swarm.store)
        for text in ("first", "second", "third"):
            swarm.send("Ops:Busy", text)
        assert said(await swarm.run()) == ["Remembered as ␄Ops:Busy:A:1␄."]


async def test_a_call_that_is_cut_off_leaves_nothing_for_a_swarm_to_resume(store, monkeypatch):
    async def cut_off(*_):
        scope.cancel()
        await trio.sleep_forever()

    monkeypatch.setattr("brains.loop.calls.Calls.run", cut_off)
    with trio.CancelScope() as scope:
        await ServedSession(store, "Ops:Guide").call("search", {"query": "key"})
    db = database_of(store)
    assert db.read(lambda tx: cycles.get(tx, 1)).finished_at is None
    assert db.write(lambda tx: cycles.take(tx, "worker", "Ops:Guide", ["Ops:Guide"])) is None


async def test_a_brains_reply_to_a_client_can_be_found_in_the_timeline(location):
    async def guide(cycle):
        await cycle.reply("Try the shed.")

    with swarm_of(location, {"Guide": guide}) as swarm:
        await swarm.run()
        session = ServedSession(swarm.store, "Me:Editor")
        await session.call("send", {"to": "Ops:Guide", "text": "Where is the key?"})
        assert (await swarm.run()).ok
        assert "Try the shed." in await session.call("search_timeline", {"query": "shed"})
