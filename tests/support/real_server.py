"""A real OpenAI-compatible server that we did not write: `transformers serve`.

Import the `real_server` fixture into a test module. It gives the `base_url` at which `MODEL` answers.
"""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@contextlib.contextmanager
def listening(command, patience=600, **environment):
    """Run a command with a free port as last argument; give the port and process once it listens."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            [*command, str(port)], stdout=log, stderr=log, env=os.environ | environment
        ) as process,
    ):
        try:
            deadline = time.monotonic() + patience
            while not accepts(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    pytest.fail(f"{command} did not start:\n{log.read().decode(errors='replace')}")
                time.sleep(0.1)
            yield port, process
        finally:
            process.kill()


def accepts(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="session")
def real_server():
    program = Path(sys.executable).with_name("transformers")
    command = [
        program,
        "serve",
        MODEL,
        "--device",
        "cpu",
        "--dtype",
        "float32",
        "--host",
        "127.0.0.1",
        "--port",
    ]
    with listening(command, OMP_NUM_THREADS="1", HF_HUB_DISABLE_UPDATE_CHECK="1") as (port, _):
        yield f"http://127.0.0.1:{port}/v1"
