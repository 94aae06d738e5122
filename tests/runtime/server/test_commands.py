import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support.cli import brains
from tests.support.serving import client_of

ECHO = """
from brains import Brain

class Echo(Brain):
    async def think(self, cycle):
        await cycle.say(cycle.message.text.upper())
"""


@pytest.fixture(autouse=True)
def _no_tokens(monkeypatch):
    for name in ("BRAINS_TOKEN", "BRAINS_READ_TOKEN"):
        monkeypatch.delenv(name, raising=False)


@contextmanager
def running(*arguments, **environment):
    command = [sys.executable, "-m", "runtime", *map(str, arguments), "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | environment, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def test_serve_prints_links_with_new_tokens_and_stops_cleanly_with_a_stream_open(location):
    with running("serve", "--store", location) as server:
        links = [
            re.search(r"(http://127.0.0.1:\d+/)#token=(\S{32})", server.stdout.readline()) for _ in range(2)
        ]
        with client_of(*links[0].groups()) as full, client_of(*links[1].groups()) as reading:
            assert [api.get("../inspector/session").json()["may_write"] for api in (full, reading)] == [
                True,
                False,
            ]
            with full.stream("GET", "/stream"):
                server.send_signal(signal.SIGINT)
                assert (server.communicate(timeout=60), server.returncode) == (("", ""), 0)


def test_run_serves_beside_its_swarm_and_never_prints_a_given_token(location, tmp_path):
    (tmp_path / "echo.py").write_text(ECHO)
    (tmp_path / "team.yaml").write_text("agents: {Ops: {brains: {Echo: {class: 'echo.py:Echo'}}}}")
    arguments = ("run", tmp_path / "team.yaml", "--store", location, "--serve", "--send", "Ops:Echo", "one")
    with running(*arguments, "--log-level", "debug", BRAINS_TOKEN="my-own-token") as run:
        url = run.stdout.readline().split()[1]
        assert any("ONE" in line for line in run.stdout)
        with client_of(url, "my-own-token") as api:
            api.post("/messages", json={"to": "Ops:Echo", "text": "two"})
        assert any("TWO" in line for line in run.stdout)
        run.terminate()
        printed = url + "".join(run.communicate(timeout=60))
    assert (run.returncode, "my-own-token" in printed, "Traceback" in printed) == (0, False, False)


def test_a_port_in_use_is_a_clear_error(location):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = brains("serve", "--store", location, "--port", taken.getsockname()[1])
    assert (outcome.status, "is in use. Choose another with --port" in outcome.err) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["serve", "--port", "0", "--token", "two words"], "A token is"),
        (["serve", "--port", "0", "--token", "same", "--read-token", "same"], "are the same"),
        (["mcp", "--as", "Editor"], "Agent:Brain"),
        (["mcp", "--as", "Me:Editor:Note"], "Agent:Brain"),
    ],
)
def test_bad_usage_is_explained(location, arguments, cause):
    outcome = brains(*arguments, "--store", location)
    assert (outcome.status, cause in outcome.err, outcome.out) == (2, True, "")


def test_ctrl_c_ends_the_mcp_server_while_its_input_is_open(location):
    command = [sys.executable, "-m", "runtime", "mcp", "--as", "Me:Editor", "--store", location]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as server:
        server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        assert b'"id":1' in server.stdout.readline()
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == -signal.SIGINT
