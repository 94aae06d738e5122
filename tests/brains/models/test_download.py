"""Downloads, from a loopback hub with one small model."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

COMMIT = "c" * 40
FILES = {"config.json": b"{}", "model-1.safetensors": b"1" * 3000, "model-2.safetensors": b"2" * 3000}


class Hub(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        self.server.requests += 1

    def do_HEAD(self):
        self.answer()

    def do_GET(self):
        self.wfile.write(self.answer())

    def size_of(self, data):
        return len(data) * self.server.scale

    def answer(self):
        name = self.path.rpartition("/")[2]
        if "/tree/" in self.path:
            listed = [
                {
                    "type": "file",
                    "path": path,
                    "size": self.size_of(data),
                    "oid": hashlib.sha1(data).hexdigest(),
                }
                for path, data in FILES.items()
            ]
            body = json.dumps(listed).encode()
        else:
            body = FILES.get(name) or json.dumps({"id": "org/tiny", "sha": COMMIT}).encode()
        self.send_response(403 if (self.command, name) == ("GET", self.server.withheld) else 200)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("Content-Length", str(self.size_of(body) if self.command == "HEAD" else len(body)))
        self.end_headers()
        return body


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.withheld, server.scale = 0, None, 1
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def env(hub, tmp_path):
    kept = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    return kept | {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}


@pytest.mark.parametrize(("answer", "result"), [(b"n\n", b"skipped model"), (b"y\n", b"download broke off")])
def test_check_asks_at_a_terminal_before_it_downloads_gigabytes(hub, env, tmp_path, answer, result):
    hub.scale, hub.withheld = 500_000, "model-1.safetensors"
    config = tmp_path / "team.yaml"
    config.write_text("models: {default: {model: org/tiny}}\nagents: {Ops: {brains: {A: }}}")
    keyboard, terminal = os.openpty()
    os.write(keyboard, answer)
    command = [sys.executable, "-m", "runtime", "check", config]
    done = subprocess.run(command, env=env, stdin=terminal, capture_output=True, check=False)
    os.close(keyboard)
    os.close(terminal)
    assert b"Download org/tiny (3.0 GB)?" in done.stderr and result in done.stdout
    assert (b"Downloading org/tiny" in done.stderr) == (answer == b"y\n")


def test_a_download_reports_goes_on_after_a_failure_and_then_needs_no_network(hub, env):
    def fetch():
        script = "from brains.models.local.download import fetch; print(fetch('org/tiny'))"
        return subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, check=False)

    hub.withheld = "model-2.safetensors"
    assert b"ModelRefused: its download broke off" in fetch().stderr
    hub.withheld = None
    second = fetch()
    assert second.stderr.startswith(b"Downloading org/tiny") and second.stderr.endswith(b"Downloaded 100%.\n")
    assert b"\r" not in second.stderr
    hub.requests = 0
    cached = fetch()
    assert (cached.stdout, cached.stderr, hub.requests) == (second.stdout, b"", 0)
