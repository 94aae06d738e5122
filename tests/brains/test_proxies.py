"""Every proxy here is a loopback server of the test's own, and `.invalid` names no real host."""

import gc
import os
import socket
import socketserver
import threading
from contextlib import contextmanager

import pytest

from brains.errors import ToolError
from brains.models.base import ModelError, ModelRefused, ModelUnavailable
from brains.tools.mcp import McpServer, connect
from ltm.proxies import proxy_for
from tests.support import plain_mcp_server
from tests.support.model_server import Fail, ModelServer
from tests.support.providers import HELLO, ignore, make, url_for

FAR = "http://model.invalid/v1"


@pytest.fixture(autouse=True)
def setenv(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return monkeypatch.setenv


@pytest.fixture
def dead():
    """The address of a port on which nothing listens."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unused.getsockname()[1]}"


@contextmanager
def serving(handle):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), lambda client, *_: handle(client)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


async def answer_of(url, api="chat"):
    model = make(api, base_url=url)
    try:
        return (await model.request(HELLO, ignore)).text
    finally:
        await model.close()


@pytest.mark.parametrize("host", ["localhost", "LocalHost.", "a.localhost", "127.0.0.2", "[::1]", "0.0.0.0"])
def test_this_machine_has_no_proxy(setenv, host):
    setenv("ALL_PROXY", "proxy.invalid:3128")
    assert proxy_for(f"http://{host}:8000/v1") is None
    assert proxy_for("http://localhost.invalid").url == "http://proxy.invalid:3128"


@pytest.mark.parametrize(
    ("entry", "host"),
    [
        *[(entry, "a.b.invalid") for entry in ("b.invalid", ".b.invalid", "*.b.invalid", "*")],
        *[(entry, "a.b.invalid") for entry in ("a.b.invalid:80", "http://a.b.invalid")],
        ("192.0.2.0/24", "192.0.2.7"),
    ],
)
def test_no_proxy_exempts_what_it_names(setenv, entry, host):
    setenv("HTTP_PROXY", "proxy.invalid")
    setenv("NO_PROXY", "other.invalid")
    assert proxy_for(f"http://{host}:80/v1") is not None
    setenv("NO_PROXY", f"other.invalid, {entry}")
    assert proxy_for(f"http://{host}:80/v1") is None


@pytest.mark.filterwarnings("ignore:Async generator:ResourceWarning")  # The MCP SDK abandons its streams.
async def test_loopback_servers_are_reached_directly_whatever_is_set(setenv, dead, tmp_path):
    setenv("HTTP_PROXY", f"http://{dead}")
    setenv("ALL_PROXY", f"socks4://{dead}")
    with ModelServer(lambda body: "Hi") as server, plain_mcp_server.over_http() as url:
        assert [await answer_of(url_for(api, server), api) for api in ("chat", "anthropic")] == ["Hi", "Hi"]
        async with connect("plain", McpServer(url=url, headers={"X-Token": "t"}), tmp_path) as tools:
            assert "pid" in await tools[0].run(None, {})
    gc.collect()


async def test_another_server_is_reached_through_its_proxy_beside_an_unusable_one(setenv, dead):
    with ModelServer(["Hi", Fail(502, "No route")]) as proxy:
        setenv("HTTP_PROXY", proxy.anthropic_url)
        setenv("ALL_PROXY", f"socks4://{dead}")
        assert await answer_of(FAR) == "Hi"
        with pytest.raises(ModelUnavailable, match=r"through the proxy 127.0.0.1:\d+ \(HTTP_PROXY\).*502"):
            await answer_of(FAR)
    assert proxy.paths[0] == f"{FAR}/chat/completions"


async def test_a_socks_proxy_is_used(setenv):
    def socks(client):
        client.recv(100)
        client.sendall(b"\x05\x00")
        asked.append(client.recv(100))
        client.sendall(b"\x05\x00\x00\x01" + bytes(6))
        server._http.finish_request(client, ("127.0.0.1", 0))

    asked = []
    with ModelServer(["Hi"]) as server, serving(socks) as address:
        setenv("ALL_PROXY", f"socks://{address}")
        assert await answer_of(FAR) == "Hi"
    assert b"model.invalid" in asked[0]


@pytest.mark.parametrize(
    ("scheme", "reply", "kind", "words"),
    [
        ("http", None, ModelUnavailable, "ConnectError"),
        ("socks5", None, ModelUnavailable, "ConnectError"),
        ("socks4", None, ModelRefused, "not an http, https or socks5 URL"),
        ("http", b"HTTP/1.1 407 Who are you\r\n\r\n", ModelRefused, "407 Who are you"),
        ("http", b"HTTP/1.1 503 Busy\r\n\r\n", ModelUnavailable, "503 Busy"),
    ],
)
async def test_a_proxys_failure_names_it_without_its_password(setenv, dead, scheme, reply, kind, words):
    with serving(lambda client: client.recv(1000) and client.sendall(reply)) as live:
        address = live if reply else dead
        setenv("HTTPS_PROXY", f"{scheme}://me:hunter2@{address}")
        with pytest.raises(ModelError, match=rf"the proxy {address} \(HTTPS_PROXY\).*{words}") as caught:
            await answer_of("https://model.invalid/v1")
    assert caught.type is kind and "hunter2" not in str(caught.value)


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # The HTTP client leaves this socket open.
async def test_a_proxy_that_does_not_speak_socks_is_named(setenv):
    with serving(lambda client: client.recv(100) and client.sendall(b"Not SOCKS")) as address:
        setenv("ALL_PROXY", f"socks5://{address}")
        with pytest.raises(ModelUnavailable, match=f"the proxy {address}"):
            await answer_of(FAR)
    gc.collect()


@pytest.mark.parametrize("scheme", ["http", "socks4"])
async def test_the_failure_of_an_mcp_servers_proxy_names_it(setenv, dead, scheme, tmp_path):
    setenv("HTTP_PROXY", f"{scheme}://me:hunter2@{dead}")
    with pytest.raises(ToolError, match=f"through the proxy {dead}") as caught:
        async with connect("far", McpServer(url="http://tools.invalid/mcp"), tmp_path):
            pass
    assert "hunter2" not in str(caught.value)
