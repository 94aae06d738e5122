"""A folder with one store, and the `brains` processes that work on it."""

import json
import os
import re
import secrets
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import httpx2

PATIENCE = 300
"""Seconds after which anything that has not answered counts as stuck."""

_ROOT = Path(__file__).parents[2]
_COMPLAINT = re.compile(r"error|traceback|warning", re.IGNORECASE)


class Fault(Exception):
    pass


class Site:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.store = folder / "soak.db"
        self.residents: dict[str, subprocess.Popen[str]] = {}
        self._read: Counter[str] = Counter()
        self._token = secrets.token_urlsafe()
        self._environment = os.environ | {
            "BRAINS_STORE": str(self.store),
            "BRAINS_TOKEN": self._token,
            "PYTHONPATH": str(_ROOT),
            "PYTHONUNBUFFERED": "1",
        }

    def open(self) -> None:
        self.brains("run", "swarm.yaml")
        for worker in ("run 1", "run 2"):
            self._start(worker, "run", "swarm.yaml", "--forever", "--json")
        self._start("chat", "chat", "chat.yaml", "--name", "Ana")
        self._start("serve", "serve", "--port", "0")
        self.page = url = self.await_line("serve", "Inspector: ").split()[-1]
        headers = {"Authorization": f"Bearer {self._token}"}
        self.http = httpx2.Client(base_url=f"{url}api/v1", headers=headers, timeout=PATIENCE, trust_env=False)

    def brains(self, *arguments: object) -> str:
        """Run a command to its end, and return what it printed."""
        done = subprocess.run(**self._command(*arguments), capture_output=True, timeout=PATIENCE)
        if done.returncode or _COMPLAINT.search(done.stderr):
            raise Fault(f"brains {arguments} exited with {done.returncode}: {done.stdout}{done.stderr}")
        return done.stdout

    def api(self, method: str, path: str, body: object = None, **query: Any) -> Any:
        response = self.http.request(method, path, json=body, params=query)
        if not response.is_success:
            raise Fault(f"{method} {path} gave {response.status_code}: {response.text}")
        return response.content and json.loads(response.content)

    def await_line(self, resident: str, text: str) -> str:
        """The next line of a resident's output that holds this text."""
        deadline = time.monotonic() + PATIENCE
        with (self.folder / f"{resident}.out").open("rb") as output:
            while time.monotonic() < deadline and self.residents[resident].poll() is None:
                output.seek(self._read[resident])
                if (line := output.readline()).endswith(b"\n"):
                    self._read[resident] += len(line)
                    if text in line.decode():
                        return line.decode()
                else:
                    time.sleep(0.05)
        raise Fault(f"brains {resident} never printed {text!r}.")

    def close(self) -> list[str]:
        """Stop each resident as a user would, and return what was wrong with them."""
        faults = []
        for name in reversed(self.residents):
            process = self.residents[name]
            if process.poll() is not None:
                faults.append(f"brains {name} ended early.")
            elif name != "chat":  # That leaves at the end of its input.
                process.terminate()
            try:
                process.communicate(timeout=PATIENCE)
            except subprocess.TimeoutExpired:
                process.kill()
                process.communicate()
            log = self._log(name).read_text()
            if process.returncode or _COMPLAINT.search(log):
                faults.append(f"brains {name} exited with {process.returncode}: {log[-2000:]}")
        return faults

    def _start(self, name: str, *arguments: object) -> None:
        with self._log(name).open("w") as log, (self.folder / f"{name}.out").open("w") as output:
            pipes = {"stdin": subprocess.PIPE, "stdout": output, "stderr": log}
            command = self._command(f"{name}.held", *arguments, module="benchmarks.soak.resident")
            self.residents[name] = subprocess.Popen(**command, **pipes)

    def _command(self, *arguments: object, module: str = "runtime") -> dict[str, Any]:
        words = [sys.executable, "-m", module, *map(str, arguments)]
        return {"args": words, "cwd": self.folder, "env": self._environment, "text": True}

    def _log(self, name: str) -> Path:
        return self.folder / f"{name}.log"
