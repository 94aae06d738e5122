"""The manual is true: its examples run, its links lead somewhere, and it names every command."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from ruamel.yaml import YAML

from runtime.cli import application
from runtime.config.schema import SwarmFile

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks_of(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize("page", [p for p in PAGES if blocks_of(p, language)], ids=lambda p: p.name)


@pages_with("python")
def test_a_pages_python_runs_from_top_to_bottom(page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(blocks_of(page, "python")), "utf-8")
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pages_with("yaml")
def test_a_pages_yaml_has_only_keys_that_a_config_takes(page):
    for block in blocks_of(page, "yaml"):
        assert set(YAML(typ="safe", pure=True).load(block)) <= set(SwarmFile.model_fields)


def test_every_link_leads_to_a_file_and_a_heading():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], (
                    anchor
                )


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_every_command_is_documented():
    def names(command, prefix):
        inner = getattr(command, "commands", {})
        return [full for name, sub in inner.items() for full in names(sub, f"{prefix} {name}")] or [prefix]

    page = (ROOT / "docs" / "cli.md").read_text("utf-8")
    commands = names(typer.main.get_command(application()), "brains")
    assert [name for name in commands if f"`{name}" not in page] == []
