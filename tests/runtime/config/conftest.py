import sys
from textwrap import dedent

import pytest

from runtime.config import ConfigError, load


class Project:
    """A folder with a swarm's files."""

    def __init__(self, folder):
        self.folder = folder
        self.file = folder / "team.yaml"

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).removeprefix("\n"), encoding="utf-8")
        return path

    def load(self, text):
        """A config without agents gets one brain, on its last line."""
        agents = "" if "agents" in text else "\nagents: {Ops: {brains: {Helper: }}}\n"
        return load(self.write(self.file.name, dedent(text) + agents))

    def brain(self, keys):
        """The role of one brain with these keys."""
        return self.load(f"agents: {{Ops: {{brains: {{Helper: {{{keys}}}}}}}}}").roles[0]

    def faults(self, text):
        with pytest.raises(ConfigError) as raised:
            self.load(text)
        return str(raised.value).replace(f"{self.folder}/", "")


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    before = set(sys.modules)
    yield Project(tmp_path)
    for name in set(sys.modules) - before:
        if str(getattr(sys.modules[name], "__file__", "")).startswith(str(tmp_path)):
            del sys.modules[name]
