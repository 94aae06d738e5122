"""The public surface, read from the code."""

import tempfile

import typer

from ltm import LTM
from runtime.cli import application
from tests.release.format_1.team import copy_to
from tests.release.surface import commands, python, schemas
from tests.support import cli
from tests.support.serving import client_of, served


def current():
    found = python.surface() | schemas.config() | schemas.tools() | commands.words()
    found |= commands.flags({"brains": typer.main.get_command(application()), **cli.commands()})
    with tempfile.TemporaryDirectory() as folder:
        found |= commands.outputs(folder)
    with tempfile.TemporaryDirectory() as folder, LTM(copy_to(folder)) as store:  # noqa: SIM117
        with served(store) as url, client_of(url) as client:
            return found | schemas.routes(client) | schemas.events(client)
