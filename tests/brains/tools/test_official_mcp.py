"""The official servers, over each of their transports, across a restart."""

import gc
import json
import socket

import pytest
import trio

from brains.errors import ToolError
from brains.tools.mcp import McpServer, connect
from tests.support.official_mcp import everything_on, kill, script_of, started_with

pytestmark = pytest.mark.filterwarnings("ignore:Async generator:ResourceWarning")  # The SDK abandons streams.


def by_name(tools):
    def caller(tool):
        return lambda **arguments: tool.run(None, arguments)

    return {tool.spec.name: caller(tool) for tool in tools}


async def use_everything(offered):
    tools = by_name(offered)
    assert offered.left_out == {"simulate-research-query": "it runs only as an MCP task"}
    assert not tools.keys() & offered.left_out.keys()
    assert json.loads(await tools["get-structured-content"](location="Chicago"))["humidity"] > 0
    assert "[link to Blob Resource 1, demo://resource/" in await tools["get-resource-links"](count=1)
    return tools


async def five_at_once(echo):
    async def call(number):
        heard.add(await echo(message=str(number)))

    heard = set()
    async with trio.open_nursery() as nursery:
        for number in range(5):
            nursery.start_soon(call, number)
    assert heard == {f"Echo: {number}" for number in range(5)}


async def test_everything_over_stdio(tmp_path):
    options = McpServer(command="node", args=[script_of("server-everything"), "stdio"])
    async with connect("all", options, tmp_path) as offered:
        tools = await use_everything(offered)
        kill(started_with(options.args[0]))
        await five_at_once(tools["echo"])


@pytest.mark.parametrize(("transport", "path"), [("streamableHttp", "mcp"), ("sse", "sse")])
async def test_everything_over_http(tmp_path, transport, path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with everything_on(port, transport) as first:
        async with connect("all", McpServer(url=f"http://127.0.0.1:{port}/{path}"), tmp_path) as offered:
            tools = await use_everything(offered)
            kill(first.pid)
            with everything_on(port, transport):
                await five_at_once(tools["echo"])
            with pytest.raises(ToolError, match=r"did not connect.*The call did not run\.$"):
                await tools["echo"](message="Anybody?")
    gc.collect()


async def test_filesystem(tmp_path):
    options = McpServer(command="node", args=[script_of("server-filesystem"), str(tmp_path)])
    note, picture = str(tmp_path / "note.txt"), tmp_path / "dot.png"
    picture.write_bytes(b"not really")
    async with connect("files", options, tmp_path) as offered:
        tools = by_name(offered)
        await tools["write_file"](path=note, content="Olá")
        kill(started_with(str(tmp_path)))
        assert await tools["read_text_file"](path=note) == "Olá"
        assert await tools["read_media_file"](path=str(picture)) == "[not text, so not shown: image/png]"
        with pytest.raises(ToolError, match="ENOENT"):
            await tools["read_text_file"](path=f"{note}.bak")
