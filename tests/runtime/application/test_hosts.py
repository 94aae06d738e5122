"""A swarm under asyncio, under trio and among plain threads, and tools that await asyncio in each."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
import trio

from brains import ToolError, tool
from brains.testing import ScriptedModel
from ltm import StoreError
from tests.support.model_server import ModelServer
from tests.support.swarms import said, swarm_of


async def echo(cycle):
    await cycle.say(f"Heard {cycle.message.text}")


def calling(made):
    async def think(cycle):
        try:
            await cycle.say(await cycle.call(made))
        except ToolError as error:
            await cycle.say(str(error))

    return think


@pytest.fixture(params=["asyncio", "trio", "threads"])
def ask(request):
    """Runs a swarm in one kind of program, and returns its answer to one message."""

    async def inside(swarm):
        async with swarm.running():
            return (await swarm.ask("Ops:A", "Go")).text

    def plainly(swarm):
        with swarm.running():
            return swarm.ask_sync("Ops:A", "Go").text

    hosts = {"asyncio": lambda swarm: asyncio.run(inside(swarm), debug=True), "threads": plainly}
    return hosts.get(request.param, lambda swarm: trio.run(inside, swarm))


def test_a_tool_and_a_rom_source_await_asyncio_beside_trio_and_the_cycle(location, ask):
    async def weather():
        return await asyncio.wait_for(asyncio.sleep(0.01, "rain"), 60)

    @tool
    async def inner() -> str:
        """Talk to a server of its own."""

        def greet(reader, writer):
            writer.write(b"hello")
            writer.close()

        async with await asyncio.start_server(greet, "127.0.0.1", 0) as server:
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            heard = await reader.read()
            writer.close()
        return heard.decode()

    @tool
    async def outer(cycle) -> str:
        """Use all three."""
        async with asyncio.TaskGroup() as group:
            task = group.create_task(asyncio.sleep(0.01, "grouped"))
            await trio.sleep(0.001)
            note = await cycle.memory.create("Note", "kept")
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.01):
                while True:
                    await asyncio.sleep(0)
        return f"{task.result()} {note.text} {await cycle.call(inner)} {cycle.rom['weather']}"

    swarm = swarm_of(location, {"A": calling(outer)}, rom={"weather": {"python": weather}})
    assert ask(swarm) == "grouped kept hello rain"


def test_a_tools_time_out_cancels_what_it_awaits_and_lets_it_clean_up(location, ask):
    cleaned = []

    @tool(timeout=0.2)
    async def hang() -> str:
        """Never end."""
        try:
            await asyncio.Event().wait()
        finally:
            cleaned.append(await asyncio.sleep(0.01, True))

    assert "gave no result within 0.2 s" in ask(swarm_of(location, {"A": calling(hang)}))
    assert cleaned == [True]


def test_a_tool_shares_the_applications_clients_while_the_model_stays_on_trio(location):
    async def main(server):
        orders = asyncio.Queue()

        @tool
        async def look_up(cycle) -> str:
            """Use the application's queue and connection, and the model."""
            before, reply = (await client.get("/page")).json(), await cycle.ask("Well?")
            return f"{before} {reply} {(await client.get('/page')).json()} {await orders.get()}"

        models = {"default": {"provider": "openai", "model": "m", "base_url": server.openai_url}}
        swarm = swarm_of(location, {"A": calling(look_up)}, models=models)
        async with (
            httpx2.AsyncClient(base_url=server.anthropic_url, trust_env=False) as client,
            swarm.running(),
        ):
            await client.get("/page")
            orders.put_nowait(7)
            with pytest.raises(RuntimeError, match=r"await swarm\.ask"):
                swarm.ask_sync("Ops:A", "Go")
            return (await swarm.ask("Ops:A", "Go")).text

    with ModelServer(["fine"]) as server:
        server.pages["/page"] = "page"
        assert asyncio.run(main(server)) == "page fine page 7"


async def test_a_tool_whose_tasks_all_wait_for_people_is_parked_but_not_while_it_awaits_asyncio(location):
    done = []

    @tool
    async def survey(cycle) -> str:
        """Ask twice at once."""
        async with trio.open_nursery() as nursery:
            nursery.start_soon(cycle.ask_person, "One?")
            nursery.start_soon(cycle.ask_person, "Two?")
            done.append(await asyncio.sleep(0.4, True))

    with swarm_of(location, {"A": calling(survey)}) as swarm:
        swarm.send("Ops:A", "Go")
        summary = await swarm.run()
    assert (summary.parked, len(summary.pending), done) == (1, 2, [True])


def test_run_works_under_asyncio_and_can_be_stopped_or_cancelled(location):
    async def main(swarm):
        swarm.send("Ops:A", "one")
        assert said(await swarm.run()) == ["Heard one"]
        for end in (lambda task: swarm.stop(), asyncio.Task.cancel):
            task = asyncio.create_task(swarm.run(forever=True))
            assert (await swarm.ask("Ops:A", "two")).text == "Heard two"
            end(task)
            await asyncio.wait([task])
        assert task.cancelled()
        task = asyncio.create_task(swarm.run(forever=True))
        await asyncio.sleep(0)
        swarm.stop()
        assert (await task).ok

    with swarm_of(location, {"A": echo}) as swarm:
        asyncio.run(main(swarm))


def test_many_threads_use_one_swarm(location):
    async def read(cycle):
        await cycle.say(cycle.rom[cycle.message.text])

    def use(number):
        swarm.rom.set(f"n{number}", f"value {number}")
        return swarm.ask_sync("Ops:A", f"n{number}", namespace=f"p{number}").text

    swarm = swarm_of(location, {"A": read, "B": echo})
    with ThreadPoolExecutor(8) as pool:
        sent = set(pool.map(lambda _: swarm.send("Ops:B", "Once", key="k").id, range(16)))
        with swarm.running():
            assert list(pool.map(use, range(24))) == [f"value {number}" for number in range(24)]
    assert len(sent) == 1


def test_a_block_raises_its_own_error_and_closes_the_store(location):
    stores = []

    async def main():
        async with swarm_of(location, {"A": echo}).running() as swarm:
            stores.append(swarm.store)
            raise KeyError("mine")

    for run in (lambda: asyncio.run(main()), lambda: trio.run(main)):
        with pytest.raises(KeyError, match="mine"):
            run()
        with pytest.raises(StoreError, match="closed"):
            stores[-1].list()


def test_a_swarm_that_cannot_start_says_why(location, ask):
    tools = {"gone": {"mcp": {"command": "no-such-program-anywhere"}}}
    with pytest.raises(RuntimeError, match=r"could not start.*no-such-program"):
        ask(swarm_of(location, {"A": {}}, model=ScriptedModel(), tools=tools))
