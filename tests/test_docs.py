"""The manual is true: its examples run, its links lead somewhere, and it names every command."""

import ast
import os
import re
import shlex
import subprocess
import sys
from functools import partial
from itertools import groupby
from pathlib import Path

import pytest
import typer

from ltm import LTM
from runtime.cli import application
from runtime.cli.exits import status_of
from tests.support.cli import as_typed, brains, commands
from tests.support.tutorial import follow_tutorial

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHELL = "(?:sh|bash|console)"
TEAM = """
models: {default: {provider: "tests.support.literal_model:LiteralModel"}}
agents: {Ops: {brains: {Clerk: {}, Reporter: {}, Worker: {}}}}
"""
"""What `team.yaml` is when a page's commands are run."""

QUICK = re.compile(r"brains (run team\.yaml|mem|timeline|store|status|send|rom|dead list)\b")
NOT_QUICK = re.compile(r"://|--forever|--serve|follow| -f\b|--embedder|import (?!-)")
"""These need a server, a model or a file of the reader's, or never end."""


def blocks_of(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def pages_with(language):
    """The tutorial is left out: its blocks are separate files, and it has a test of its own."""
    pages = [page for page in PAGES if blocks_of(page, language) and page.name != "tutorial.md"]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def definition_of(name, page):
    """The page's imports, classes and functions. A function that it leaves to the reader is made up."""
    nodes = ast.parse("\n".join(blocks_of(page, "python"))).body
    kinds = ast.Import | ast.ImportFrom | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
    code = ast.unparse(ast.Module([node for node in nodes if isinstance(node, kinds)], []))
    return f'def {name}() -> str:\n    """Made up."""\n' * name.islower() + code + "\n"


def pipelines(block):
    """Each line of a shell block, as the words of each of its commands."""
    lines = block.replace("\\\n", "").splitlines()
    for line in [line[2:] for line in lines if line.startswith("$ ")] or lines:
        words = shlex.shlex(re.sub(r" \d?> ?\S+", "", line), posix=True, punctuation_chars=True)
        words.whitespace_split = True
        parts = groupby(words, lambda word: word in ("|", "&", "&&", ";"))
        if found := [list(part) for is_joint, part in parts if not is_joint]:
            yield found


def quick_lines_of(page):
    def is_quick(words):
        return QUICK.match(" ".join(words)) and not NOT_QUICK.search(" ".join(words))

    return [line for block in blocks_of(page, "sh") for line in pipelines(block) if all(map(is_quick, line))]


@pytest.fixture
def _own_imports(tmp_path, monkeypatch):
    """Loading a config imports the files beside it, which other tests must not find."""
    monkeypatch.setattr(sys, "path", sys.path.copy())
    before = set(sys.modules)
    yield
    for name in set(sys.modules) - before:
        if str(getattr(sys.modules[name], "__file__", "")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.mark.usefixtures("_own_imports")
def test_the_tutorial_runs_and_prints_what_it_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow_tutorial(tmp_path, as_typed, monkeypatch.setenv)


@pages_with("python")
def test_a_pages_python_runs_from_top_to_bottom(page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(blocks_of(page, "python")), "utf-8")
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pages_with("yaml")
@pytest.mark.usefixtures("_own_imports")
def test_a_pages_yaml_passes_the_real_check(page, tmp_path, monkeypatch):
    for number, block in enumerate(blocks_of(page, "yaml")):
        folder = tmp_path / str(number)
        folder.mkdir()
        for variable in re.findall(r"\$\{(\w+)\}", block):
            monkeypatch.setenv(variable, "a-secret")
        for name in re.findall(r"\b(?:files|knowledge): \[?([\w/]+)", block):
            (folder / name).mkdir()
        for file, name in re.findall(r"(\w+\.py):(\w+)", block):
            with (folder / file).open("a", encoding="utf-8") as code:
                code.write(definition_of(name, page))
        agents = "" if re.search("^agents:", block, re.MULTILINE) else "agents: {Ops: {brains: {A: {}}}}"
        (folder / "page.yaml").write_text(block + agents, "utf-8")
        checked = brains("check", folder / "page.yaml", "--offline")
        assert checked.status == 0, checked.err


def test_every_command_in_a_shell_block_or_in_the_help_parses():
    cli = typer.main.get_command(application())
    for command in commands(cli).values():
        command.callback = lambda **_: None
    examples = [re.findall(r"Example: (.*)", command.help or "") for command in commands(cli).values()]
    blocks = [block for page in PAGES for block in blocks_of(page, SHELL)] + [*map("\n".join, examples)]
    lines = [words for block in blocks for line in pipelines(block) for words in line if words[0] == "brains"]
    assert len(lines) > 50
    assert [words for words in lines if status_of(partial(cli.main, words[1:], "brains"))] == []


def test_every_command_and_flag_in_the_prose_exists():
    known, wrong = commands(), []
    for page in PAGES:
        for span in re.findall(r"`(brains [a-z][^`]*)`", page.read_text("utf-8")):
            name = re.match(r"brains( [a-z]+(?!\S)){1,2}", span)[0]
            named = [known[full] for full in known if f"{full} ".startswith(f"{name} ")]
            named = named or [known[full] for full in known if name.rpartition(" ")[0] == full]
            flags = {flag for each in named for p in each.params for flag in (*p.opts, *p.secondary_opts)}
            if not named or not set(re.findall(r" (--[a-z-]+)", span)) <= flags | {"--help"}:
                wrong.append(f"{page.name}: {span}")
    assert wrong == []


@pytest.mark.parametrize("page", [page for page in PAGES if quick_lines_of(page)], ids=lambda page: page.name)
def test_a_pages_quick_commands_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BRAINS_STORE", "team.db")
    Path("team.yaml").write_text(TEAM)
    with LTM("team.db") as store:
        store.create("Ops:Shared:Plan", "The launch date is open.")
        for day in ("Friday", "Monday"):
            store.update("Ops:Shared:Plan", f"The launch date is {day}.", author="Ops:Worker")
    for line in quick_lines_of(page):
        piped = ""
        for words in line:
            agreeing = ["--yes"] * (words[1:3] in (["mem", "revert"], ["mem", "erase"]))
            outcome = brains(*words[1:], *agreeing, stdin=piped)
            assert outcome.status == 0, f"{shlex.join(words)}: {outcome.err}"
            piped = outcome.out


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
    page = (ROOT / "docs" / "cli.md").read_text("utf-8")
    assert [name for name in commands() if f"`{name}" not in page] == []
