import gc
import json
import os
import socket
import sys
from pathlib import Path

import pytest
import trio
from pydantic import ValidationError

from brains.errors import ToolError
from brains.tools.mcp import McpServer, connect
from tests.support import plain_mcp_server
from tests.support.official_mcp import kill
from tests.support.real_server import listening

SCRIPT = str(Path(__file__).parents[2] / "support" / "mcp_server.py")
TOKEN = "very-secret"


async def use_until_it_dies(tools):
    tools = {tool.spec.name: tool for tool in tools}
    add = tools["add"]
    assert (add.spec.description, add.spec.parameters["required"]) == ("Add two numbers.", ["a", "b"])
    assert (add.outside, add.idempotent, tools["die"].idempotent) == (True, True, False)
    with trio.move_on_after(0.1):
        await tools["hang"].run(None, {})
    assert await add.run(None, {"a": 2, "b": 3}) == "5"
    assert "image/png" in await tools["picture"].run(None, {})
    assert (await tools["who_asks"].run(None, {})).startswith(TOKEN)
    with pytest.raises(ToolError, match="integer"):
        await add.run(None, {"a": "two", "b": 3})
    with pytest.raises(ToolError, match=r"MCP server sums was lost.*may or may not") as lost:
        await tools["die"].run(None, {})
    return tools, str(lost.value)


async def test_a_stdio_server_is_used_and_restarted_when_it_dies(tmp_path):
    options = McpServer(command=sys.executable, args=[SCRIPT], env={"TOKEN": TOKEN}, idempotent=["add"])
    async with connect("sums", options, tmp_path) as tools:
        tools, lost = await use_until_it_dies(tools)
        assert "out of cheese" in lost
        assert await tools["who_asks"].run(None, {}) == f"{TOKEN} in {tmp_path.name}"


async def test_an_http_server_is_used_and_its_death_stops_only_its_calls(tmp_path):
    with listening([sys.executable, SCRIPT]) as (port, _):
        url = f"http://127.0.0.1:{port}/mcp"
        with pytest.raises(KeyError):
            async with connect("sums", McpServer(url=url, only=["add"]), tmp_path) as tools:
                assert [tool.spec.name for tool in tools] == ["add"]
                raise KeyError("the caller's own error comes out as it is")
        with pytest.raises(ToolError, match=r"no tool 'ad'. It has: add, "):
            async with connect("sums", McpServer(url=url, only=["ad"]), tmp_path):
                pass
        options = McpServer(url=url, headers={"X-Token": TOKEN}, idempotent=["add"])
        async with connect("sums", options, tmp_path) as tools:
            tools, _ = await use_until_it_dies(tools)
            with pytest.raises(ToolError, match=r"did not connect.*The call did not run"):
                await tools["add"].run(None, {"a": 2, "b": 3})


def plain(*arguments):
    return McpServer(command=sys.executable, args=[plain_mcp_server.__file__, *arguments])


async def test_every_page_of_tools_is_read_and_every_kind_of_content_is_shown_or_named(tmp_path):
    async with connect("plain", plain(), tmp_path) as tools:
        assert [tool.spec.name for tool in tools] == ["pid", "busy", "misfit", "long", "echo"]
        assert tools.left_out == {"redraw": "it is only for the server's own interface"}
        assert (await tools[2].run(None, {})).splitlines() == [
            "Done.",
            "Inside.",
            "[not text, so not shown: file:///b]",
            "[link to c, file:///c]",
            "[not text, so not shown: audio/wav]",
        ]


async def test_structured_content_is_shown_unless_it_only_repeats_the_text(tmp_path):
    cases = [
        (["Found two."], {"rows": [1, 2]}, 'Found two.\n{"rows": [1, 2]}'),
        (["Found two."], {"result": [1, 2]}, 'Found two.\n{"result": [1, 2]}'),
        (['{\n"a": 1}'], {"a": 1}, '{\n"a": 1}'),
        (["5"], {"result": 5}, "5"),
        (["1", "2"], {"result": [1, 2]}, "1\n2"),
        ([], {"result": []}, '{"result": []}'),
    ]
    async with connect("plain", plain(), tmp_path) as (*_, echo):
        for texts, structured, shown in cases:
            content = [{"type": "text", "text": text} for text in texts]
            assert await echo.run(None, {"content": content, "structuredContent": structured}) == shown


async def test_a_call_that_waits_in_vain_for_a_new_start_is_said_not_to_have_run(tmp_path):
    once = 'if test -e began; then cat >/dev/null; else touch began; exec "$0" "$1"; fi'
    options = McpServer(command="sh", args=["-c", once, sys.executable, plain_mcp_server.__file__], timeout=2)
    async with connect("plain", options, tmp_path) as (pid, *_):
        kill(json.loads(await pid.run(None, {}))["pid"])
        with (
            trio.fail_after(pid.timeout + 5),
            pytest.raises(ToolError, match=r"in time\. The call did not run"),
        ):
            await pid.run(None, {})


async def test_a_servers_own_error_is_not_taken_for_its_death(tmp_path):
    async with connect("plain", plain(), tmp_path) as (pid, busy, *_):
        before = await pid.run(None, {})
        with pytest.raises(ToolError, match="refused the call: Not now"):
            await busy.run(None, {})
        assert await pid.run(None, {}) == before


async def test_a_server_that_will_not_end_is_killed(tmp_path):
    async with connect("plain", plain("--linger"), tmp_path) as tools:
        pid = json.loads(await tools[0].run(None, {}))["pid"]
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


@pytest.mark.filterwarnings("ignore:Async generator:ResourceWarning")  # The SDK abandons each event stream.
async def test_over_http_a_long_result_arrives_and_a_refusal_names_its_status(tmp_path):
    with plain_mcp_server.over_http() as url:
        async with connect("plain", McpServer(url=url, headers={"X-Token": TOKEN}), tmp_path) as tools:
            assert len(await tools[3].run(None, {})) == 2_000_000
        with pytest.raises(ToolError, match=r"HTTP 401.*`headers`"):
            async with connect("plain", McpServer(url=url), tmp_path):
                pass
    gc.collect()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"command": "no-such-program"}, "No such file.*Check `command`"),
        ({"command": "sh", "args": ["-c", "echo bad $TOKEN >&2"], "env": {"TOKEN": TOKEN}}, r"'bad \*\*\*'"),
        ({"command": "sh", "args": ["-c", "cat >/dev/null"], "timeout": 0.2}, "raise `timeout`"),
    ],
)
async def test_a_server_that_will_not_start_is_explained(tmp_path, keys, cause):
    with pytest.raises(ToolError, match=f"MCP server sums did not start.*{cause}"):
        async with connect("sums", McpServer(**keys), tmp_path):
            pass


async def test_a_url_that_does_not_answer_is_named_without_its_secret(tmp_path):
    with socket.socket() as unused, pytest.raises(ToolError, match="Check `url`") as caught:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/mcp?key={TOKEN}"
        async with connect("sums", McpServer(url=url), tmp_path):
            pass
    assert TOKEN not in str(caught.value)


@pytest.mark.parametrize(
    "keys",
    [{}, {"command": "a", "url": "http://a"}, {"url": "http://a", "env": {"A": TOKEN}}, {"url": TOKEN}],
)
def test_options_name_one_transport_and_errors_show_no_secret(keys):
    with pytest.raises(ValidationError) as caught:
        McpServer(**keys)
    assert TOKEN not in str(caught.value)
