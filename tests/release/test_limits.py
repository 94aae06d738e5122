"""Past a limit, the refusal is clear, and takes little memory and time."""

import contextlib
import io
import json
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.release import inputs
from tests.release.inputs import ID, KINDS, REFUSALS, checked, command, posted

ROOT = Path(__file__).parents[2]
CAPS = {resource.RLIMIT_DATA: 2**30, resource.RLIMIT_CPU: 60}
DEEP = "[" * 400_000 + "]" * 400_000


class Endless(io.RawIOBase):
    """One line that never ends."""

    def readable(self):
        return True

    def readinto(self, buffer):
        buffer[:] = b"x" * len(buffer)
        return len(buffer)


def endless_text():
    command(
        "mem", "add", ID, "-", "--store", "store.db", stdin=io.TextIOWrapper(io.BufferedReader(Endless()))
    )


def deep_file(*arguments):
    Path("deep.json").write_text(DEEP)
    command(*arguments, "deep.json", "--store", "store.db")


def laughs():
    levels = (f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 10)}]" for n in range(1, 12))
    checked("\n".join(["l0: &l0 ha", *levels]))


def long_laughs():
    checked(f"a: &a {'ha' * 400_000}\nb: [{', '.join(['*a'] * 10_000)}]")


ATTEMPTS = {
    **{name: (partial(kind.job, kind.limit + 1), kind.told) for name, kind in KINDS.items() if kind.told},
    "a billion laughs": (laughs, "50,000 values"),
    "aliases of a long text": (long_laughs, "20,000,000 characters"),
    "a very deep config": (partial(checked, f"a: {DEEP}"), "32 deep"),
    "a very deep meta": (partial(inputs.meta_nesting, 100_000), "meta"),
    "a very deep request": (partial(posted, DEEP), "not JSON"),
    "a very deep file of rows": (partial(deep_file, "mem", "import"), "deep.json"),
    "a very deep chat log": (partial(deep_file, "timeline", "import"), "deep.json"),
    "a very deep export": (partial(deep_file, "store", "import"), "not JSON"),
    "a trillion replicas": (partial(inputs.replicas, 10**12), "1,000,000"),
    "an endless config": (partial(command, "check", "/dev/zero"), "1,000,000 bytes"),
    "an endless text": (endless_text, "16,000,000"),
}


def try_all():
    """In the child: print what each attempt was told."""
    for cap, most in CAPS.items():
        resource.setrlimit(cap, (most, most))
    for name, (attempt, _) in ATTEMPTS.items():
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            try:
                attempt()
            except REFUSALS as refusal:
                print(json.dumps([name, str(refusal)]), flush=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), inputs.new_store() as store:
        store.create(ID, "The roof leaks.")
        assert store.search("roof " * 20_000_000)


def test_input_past_each_limit_is_refused_under_a_cap_on_memory_and_time():
    child = [sys.executable, "-c", f"import tests.release.{Path(__file__).stem} as test; test.try_all()"]
    done = subprocess.run(child, cwd=ROOT, capture_output=True, text=True)
    told = dict(map(json.loads, done.stdout.splitlines()))
    assert (done.returncode, done.stderr) == (0, ""), f"After {[*told][-1:]}: {done.stderr}"
    unclear = {
        name: told.get(name, "It was accepted.")[:600]
        for name, (_, expected) in ATTEMPTS.items()
        if expected.replace(",", "") not in told.get(name, "").replace(",", "") or len(told[name]) > 600
    }
    assert unclear == {}


def test_the_manual_states_each_limit():
    page = (ROOT / "docs" / "guarantees.md").read_text("utf-8")
    assert [name for name, kind in KINDS.items() if (kind.told or f"{kind.limit:,}") not in page] == []
