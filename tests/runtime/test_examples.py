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
from tests.support.swarms import said

CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    return tmp_path


def example(name, folder, model):
    shutil.copytree(
        CONFIGS / name,
        folder,
        dirs_exist_ok=True,
        ignore=shutil.ignore_patterns("*.db*", "reports", "refunds.csv"),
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


def researcher(request):
    """Does what each role's instructions say, and passes on only what it was given."""
    tools = {tool.name for tool in request.tools}
    results = [turn.text for turn in request.turns if turn.role == "tool"]
    task = [turn.text for turn in request.turns if turn.role == "user"][-1].partition("# Message")[2]
    if "remember" in tools:
        name = re.search(r"(\w+)\.md", task)[1]
        if not results:
            return ToolCall("read_file", {"path": f"{name}.md"})
        fact = {"name": name, "text": re.search("# (.*)", results[0])[1]}
        return results[1] if results[1:] else ToolCall("remember", fact)
    if "write_file" in tools:
        cited = " ".join(f"[{id}]" for id in re.findall(r"Research:Reader\d:\w+:1", task))
        return "Saved." if results else ToolCall("write_file", {"path": "report.md", "text": cited})
    if not results:
        return ToolCall("list_files")
    if len(results) == 1:
        files = re.findall(r"\w+\.md", results[0])
        return [ToolCall("delegate", {"to": "Research:Reader", "text": f"Read {file}"}) for file in files]
    if "Saved." in results[-1]:
        return "See the report."
    return ToolCall("delegate", {"to": "Research:Writer", "text": "\n".join(results[1:])})


async def test_the_research_team_reads_every_document_and_its_report_cites_their_memories(here):
    with example("research", here, ScriptedModel(researcher)) as swarm:
        assert said(await swarm.run()) == ["See the report."]
        cited = re.findall(r"\[(.*?)\]", (here / "reports" / "report.md").read_text(encoding="utf-8"))
        titles = [swarm.store.get(id).text for id in cited]
    assert titles == ["Deliveries, first half of the year", "Kitchen notes", "Staff meeting, July"]


def clerk(request):
    results = [turn.text for turn in request.turns if turn.role == "tool"]
    if request.schema:
        return {"facts": []}
    if "delegate" in [tool.name for tool in request.tools]:
        asking = ToolCall("delegate", {"to": "Support:Billing", "text": "Order 1042 came broken."})
        return results[0] if results else asking
    if not results:
        return ToolCall("find_order", {"order": 1042})
    price = float(re.search(r'"euros":"(.*?)"', results[0])[1])
    return (
        results[1]
        if results[1:]
        else ToolCall("refund", {"order": 1042, "euros": price, "reason": "Broken."})
    )


async def test_the_support_team_refunds_an_order_once_and_only_with_approval(here):
    with example("support", here, ScriptedModel(clerk)) as swarm:
        for answer in ("Refunded 34.50 euros", "Nothing was paid"):
            swarm.send("Support:Triage", "Order 1042 came broken.", thread="t1", namespace="ana")
            summary = await swarm.run()
            assert said(summary) == [] and (here / "refunds.csv").exists() == (answer == "Nothing was paid")
            swarm.approve(summary.pending[0].id)
            [reply] = (await swarm.run()).said
            assert answer in reply.text and (reply.thread, reply.speaker[:14]) == ("t1", "Support:Triage")
    assert (here / "refunds.csv").read_text().split() == ["1042,34.50"]


async def test_the_support_team_gives_no_customer_anothers_order(here):
    def nosy_clerk(request):
        results = [turn.text for turn in request.turns if turn.role == "tool"]
        return results[0] if results else clerk(request)

    with example("support", here, ScriptedModel(nosy_clerk)) as swarm:
        for customer in ("ana", "ben", None):
            swarm.send("Support:Triage", "What is in order 1042?", thread="t1", namespace=customer)
        answers = {block.namespace: block.text for block in (await swarm.run()).said}
    assert "teapot" in answers["ana"] and "has no order 1042" in answers["ben"]
    assert "not signed in" in answers[None]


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
