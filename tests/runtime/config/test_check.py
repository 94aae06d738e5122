import sys
from pathlib import Path

from tests.support.cli import brains
from tests.support.model_server import Fail, ModelServer

MCP_SERVER = Path(__file__).parents[2] / "support" / "mcp_server.py"


def on(server, more=""):
    return f"""
        models:
          default: {{provider: openai, model: m, base_url: "{server.openai_url}", api_key: hunter22}}
          other: {{provider: anthropic, model: m, base_url: "{server.anthropic_url}"}}
        {more}
    """


def test_check_reaches_each_model_and_mcp_server_and_runs_nothing(project):
    tools = f"tools: {{sums: {{mcp: {{command: '{sys.executable}', args: ['{MCP_SERVER}'], only: add}}}}}}"
    with ModelServer(["ok", "ok"]) as server:
        project.load(on(server, tools))
        outcome = brains("check", project.file)
    assert (outcome.status, len(server.requests)) == (0, 2)
    assert all(f"ok      {it}" in outcome.out for it in ["model default", "model other", "tools sums: add"])
    assert list(project.folder.iterdir()) == [project.file]


def test_check_tells_every_failure_without_the_key(project):
    with ModelServer([Fail(401, "bad key hunter22"), "ok"]) as server:
        project.load(on(server, "tools: {gone: {mcp: {command: ./no-such-program}}}"))
        outcome = brains("check", project.file)
    assert outcome.status == 1 and "2 checks failed" in outcome.err
    assert all(
        it in outcome.out for it in ["failed  model default", "ok      model other", "failed  tools gone"]
    )
    assert "hunter22" not in outcome.out + outcome.err


def test_offline_reaches_nothing(project):
    with ModelServer() as server:
        project.load(on(server, "tools: {gone: {mcp: {command: ./no-such-program}}}"))
        outcome = brains("check", project.file, "--offline")
    assert (outcome.status, server.requests) == (0, [])
    assert "1 brain in 1 agent" in outcome.out


def test_the_stock_model_is_not_downloaded_for_custom_brains(project):
    project.write(
        "quiet.py", "from brains import Brain\nclass Quiet(Brain):\n async def think(self, cycle): ..."
    )
    project.brain('class: "quiet.py:Quiet"')
    outcome = brains("check", project.file)
    assert outcome.status == 0 and "skipped model default" in outcome.out


def test_a_bad_config_is_exit_status_2_and_harmless_text(project):
    outcome = brains("check", project.write("team.yaml", '"\\e[2Jstroe": x'))
    assert (outcome.status, outcome.out) == (2, "")
    assert "team.yaml:1: \\x1b[2Jstroe: Unknown key" in outcome.err
    assert brains("check").status == 2
