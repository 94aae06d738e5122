import inspect
import subprocess
import sys
import tomllib
from pathlib import Path

from tests.support.cli import commands

ROOT = Path(__file__).parents[2]


def test_versions_are_pinned_for_development_and_left_open_for_users():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert [requirement for requirement in project["dependencies"] if "==" in requirement] == []
    assert "torch==2.13.0" in (ROOT / "constraints.txt").read_text("utf-8").split()


def test_time_zones_come_with_the_install_for_a_system_that_has_none():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert any(requirement.startswith("tzdata") for requirement in project["dependencies"])


def test_no_command_is_a_coroutine_which_typer_would_skip_in_silence():
    callbacks = {name: inspect.unwrap(command.callback) for name, command in commands().items()}
    assert [name for name, callback in callbacks.items() if inspect.iscoroutinefunction(callback)] == []


def test_a_swarm_on_sqlite_needs_none_of_the_postgres_extra(tmp_path):
    program = """
import sys
sys.modules["psycopg"] = None

import trio
from brains.testing import ScriptedModel, WordEmbedder
from runtime import Swarm

config = {"agents": {"A": {"brains": {"B": {"compactor": "off"}}}}, "input": [{"to": "A:B", "text": "Hello"}]}
with Swarm.from_dict(config, models={"default": ScriptedModel("Hi")}, embedder=WordEmbedder()) as swarm:
    print(trio.run(swarm.run).said[0].text)
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "Hi\n", done.stderr
