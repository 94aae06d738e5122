"""The official MCP servers, which `make mcp-servers` installs."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests.support.real_server import accepts

_ON_LOOPBACK = """data:text/javascript,
import { Server } from "node:net";
const listen = Server.prototype.listen;
Server.prototype.listen = function (port, done) { return listen.call(this, port, "127.0.0.1", done); };
"""
"""server-everything would listen on every interface, and has no option against it."""


def script_of(name):
    script = Path(sys.prefix, "mcp-servers/node_modules/@modelcontextprotocol", name, "dist/index.js")
    if not script.exists():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("needs the official MCP servers: run `make mcp-servers`")
    return str(script)


@contextmanager
def everything_on(port, transport):
    """server-everything, listening until the block ends. Gives its process."""
    command = ["node", "--import", _ON_LOOPBACK, script_of("server-everything"), transport]
    environment = {"PATH": os.environ["PATH"], "PORT": str(port)}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, **quiet) as process:
        try:
            while not accepts(port):
                assert process.poll() is None, f"{command} did not start"
                time.sleep(0.05)
            yield process
        finally:
            process.kill()


def started_with(word):
    """The id of the child of this process that has this word among its arguments."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if word in child.cmdline():
                return child.pid
    raise LookupError(word)


def kill(pid):
    """Returns once the process is dead, without giving trio a chance to notice."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        process.kill()
        while process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
            time.sleep(0.005)
