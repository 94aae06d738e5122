"""The `brains` command. Each module in `COMMANDS` adds its commands to one of the `groups`."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import typer

from runtime.cli import exits, groups

COMMANDS = [
    "run",
    "chat.command",
    "init",
    "check",
    "status",
    "send",
    "rom",
    "trace",
    "replay",
    "pending",
    "dead",
    "mem_read",
    "mem_write",
    "mem_history",
    "lineage",
    "timeline",
    "erasing",
    "importing",
    "store",
    "namespaces",
    "serve",
    "mcp",
]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    sys.stdin = sys.stdin or Path(os.devnull).open()  # noqa: SIM115  A service may start with it closed.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    command = typer.main.get_command(application())
    return exits.status_of(lambda: command.main(arguments, "brains", standalone_mode=False))


def application() -> typer.Typer:
    for name in COMMANDS:
        import_module(f"{__name__}.{name}")
    return groups.app
