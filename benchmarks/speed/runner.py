"""Runs trials one at a time, each in a new process, and saves their figures as they come."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from time import perf_counter

from benchmarks.speed.job import Job
from benchmarks.speed.report import number
from benchmarks.speed.results import Results
from benchmarks.speed.rows import BUILDS, ONCE, needed_by

PEERS_PYTHON = ".venv-peers/bin/python"
NO_TELEMETRY = {
    "ANONYMIZED_TELEMETRY": "False",
    "MEM0_TELEMETRY": "False",
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}


class Runner:
    def __init__(self, results: Results, folder: Path, data_folder: Path) -> None:
        self.failed: list[str] = []
        self._results = results
        self._file = folder / "results.json"
        self._stores = folder / "stores"
        self._data_folder = data_folder
        self._began = datetime.now(UTC).isoformat(timespec="seconds")

    def run(self, names: list[str]) -> None:
        """Contestants take turns, so that a slow minute of the machine's falls on all of them."""
        names = [name for name in dict.fromkeys(names) if not self._has_run(name)]
        for need in filter(None, map(needed_by, names)):
            if need not in names and not self._has_run(need) and not self._built(need).exists():
                self._trial(need, keep=False)
        for repeat in range(self._results.sizes.repeats):
            for name in sorted(names, key=lambda name: needed_by(name) in names):
                if name not in self.failed and not (repeat and name in ONCE):
                    self._trial(name)

    def _trial(self, name: str, keep: bool = True) -> None:
        contestant, trial = name.split("/")
        job = Job(self._results.sizes, self._data_folder, self._stores, contestant)
        python = sys.executable if contestant in ("brains", "sbert") else PEERS_PYTHON
        environment = os.environ | NO_TELEMETRY | {"MEM0_DIR": str(self._stores / "mem0-home")}
        if keep and not self._has_run(name):
            self._results.trials.pop(name, None)
        self._built(name).unlink(missing_ok=True)
        started = perf_counter()
        done = subprocess.run(job.command(python, trial), env=environment, capture_output=True, text=True)
        if done.returncode:
            print(f"{name} failed with status {done.returncode}:\n{done.stderr[-3000:]}", file=sys.stderr)
            self.failed.append(name)
            self._results.trials.pop(name, None)
        else:
            figures = json.loads(done.stdout.splitlines()[-1])
            shown = ", ".join(f"{key} {number(value)}" for key, value in figures.items())
            print(f"{name:26}{perf_counter() - started:5.0f} s  {shown}", file=sys.stderr)
            if trial in (*BUILDS.values(), "fetch"):
                self._built(name).parent.mkdir(parents=True, exist_ok=True)
                self._built(name).touch()
            if keep:
                self._results.trials.setdefault(name, []).append(figures)
                self._results.runs[name] = self._began
        self._results.write(self._file)

    def _has_run(self, name: str) -> bool:
        return self._results.runs.get(name) == self._began or name in self.failed

    def _built(self, name: str) -> Path:
        return self._stores / f"{name}.done"
