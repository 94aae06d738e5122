"""The shipped examples, each copied to a folder of its own and run."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import trio

from brains.models.base import ToolCall
from brains.testing import ScriptedModel, WordEmbedder
from ltm import MemId
from runtime import Swarm
from runtime.cli import init
from tests.support.cli import brains

CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    return tmp_path


def example(name, folder, model):
    shutil.copytree(
        CONFIGS / name, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.db*", "report.md")
    )
    return Swarm.from_yaml(folder / f"{name}.yaml", models={"default": model}, embedder=WordEmbedder())


async def test_the_starter_runs_without_asking_a_model(here):
    assert brains("init").status == 0
    model = ScriptedModel()
    with Swarm.from_yaml("brains.yaml", models={"default": model}, embedder=WordEmbedder()) as swarm:
        await swarm.run()
    versions = brains("mem", "history", "Home:Notebook:SpareKey", "--json").json
    assert [version["text"].split()[-1] for version in versions] == ["mat.", "shed."]
    assert model.requests == []


def test_the_starters_own_test_passes(here):
    brains("init")
    result = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True)
    assert "2 passed" in result.stdout, result.stdout


def test_init_writes_nothing_where_one_of_its_files_exists(here):
    (here / "filing.py").write_text("mine")
    outcome = brains("init")
    assert outcome.status == 1 and "filing.py" in outcome.err
    assert {file.name: file.read_text() for file in here.iterdir()} == {"filing.py": "mine"}


def test_init_finds_its_files_where_a_wheel_puts_them(here, tmp_path_factory, monkeypatch):
    package = tmp_path_factory.mktemp("site") / "runtime"
    shutil.copytree(CONFIGS / "starter", package / "configs" / "starter")
    (package / "configs" / "starter" / "__pycache__").mkdir(exist_ok=True)
    monkeypatch.setattr(init, "__file__", str(package / "cli" / "init.py"))
    assert brains("init").status == 0
    assert sorted(file.name for file in here.iterdir()) == ["brains.yaml", "filing.py", "test_filing.py"]


def researcher(cite):
    """A model that reads, remembers a document's first line, and writes `cite(findings, draft number)`."""
    drafts = []

    def answer(request):
        results = [turn.text for turn in request.turns if turn.role == "tool"]
        if "remember" not in [tool.name for tool in request.tools]:
            drafts.append(request.turns[-1].text)
            findings = re.findall(r"Research:Reader\d:\w+:1", drafts[0].partition("Findings:")[2])
            return cite(findings, len(drafts))
        document = re.search(r"Document: (\S+\.(\w+)\.md:1)", request.turns[-1 - 2 * len(results)].text)
        if not results:
            return ToolCall("read", {"id": document[1]})
        if len(results) == 1:
            return ToolCall("remember", {"name": document[2], "text": re.search("# (.*)", results[0])[1]})
        return results[1]

    return ScriptedModel(answer), drafts


async def test_the_research_team_reads_every_document_and_cites_only_memories_that_exist(here):
    invented = "It rained [Research:Reader1:Rain:1]."
    model, drafts = researcher(lambda ids, draft: invented if draft == 1 else f"See [{'], ['.join(ids)}].")
    with example("research", here, model) as swarm:
        await swarm.run()
        links = swarm.store.get("Research:Editor:Report").links
    report = (here / "report.md").read_text(encoding="utf-8")
    assert [link.name for link in links] == ["deliveries", "kitchen", "meeting"]
    assert all(f"[{link}]" in report for link in links) and "Kitchen notes" in report
    assert "do not exist: Research:Reader1:Rain:1" in drafts[1] and "Rain" not in report


async def test_the_research_team_publishes_no_report_that_cites_nothing(here):
    model, drafts = researcher(lambda ids, draft: "Trust me.")
    with example("research", here, model) as swarm:
        await swarm.run()
    assert len(drafts) == 3 and not (here / "report.md").exists()


async def test_the_monitor_logs_changes_of_state_and_wakes_when_a_limit_is_edited(here):
    disk, model = MemId("Ops", "Watcher", "disk_percent"), ScriptedModel("Free some space.")

    async def until(state):
        while [m.meta["state"] for m in swarm.store.list() if m.id.latest == disk] != [state]:
            await trio.sleep(0.02)

    with example("monitor", here, model) as swarm, trio.fail_after(60):
        (here / "limits.txt").write_text("disk_percent 101")
        async with trio.open_nursery() as nursery:
            nursery.start_soon(lambda: swarm.run(forever=True))
            await until("ok")
            (here / "limits.new").write_text("disk_percent -1")
            (here / "limits.new").replace(here / "limits.txt")
            await until("high")
            swarm.stop()
        swarm.send("Ops:Advisor", "Is anything wrong?")
        await swarm.run()
        assert [memory.meta["state"] for memory in swarm.store.history(disk)] == ["ok", "high"]
    assert "disk_percent is high" in "".join(turn.text for turn in model.requests[0].turns)
