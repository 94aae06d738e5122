"""Running the `brains` command in this process."""

import io
import json
import runpy
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest.mock import patch

import typer

from runtime.cli import application, main


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


def brains(*arguments, stdin=""):
    """`brains("mem", "list", "--store", location).json`. An unexpected exception propagates."""
    source = io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin.encode())), encoding="utf-8")
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err), patch("sys.stdin", source):
        status = main([str(argument) for argument in arguments])
    return Outcome(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


def as_typed(program, *arguments):
    """Run a line that begins with `brains` or `python`, and return its status and all that it printed."""
    if program == "python":
        with redirect_stdout(io.StringIO()) as out:
            runpy.run_path(*arguments, run_name="__main__")
        return 0, out.getvalue()
    assert program == "brains"
    outcome = brains(*arguments)
    return outcome.status, outcome.out + outcome.err


def commands(command=None, name="brains"):
    """Every command that does something, by its full name."""
    command = command or typer.main.get_command(application())
    inner = getattr(command, "commands", {})
    found = {name: command} if not inner or command.invoke_without_command else {}
    for word, child in inner.items():
        found |= commands(child, f"{name} {word}")
    return found
