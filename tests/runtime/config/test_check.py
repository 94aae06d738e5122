import json
import re
import sys
from pathlib import Path

import pytest

from tests.support import imitations
from tests.support.cli import brains
from tests.support.model_server import Call, Fail, ModelServer

MCP_SERVER = Path(__file__).parents[2] / "support" / "mcp_server.py"


def on(server, more=""):
    return f"""
        models:
          default: {{provider: openai, model: m, base_url: "{server.openai_url}", api_key: hunter22}}
          other: {{provider: anthropic, model: m, base_url: "{server.anthropic_url}"}}
        {more}
    """


def able(body):
    if "tools" not in body:
        return '{"total": 5}'
    return "It is 42." if '"42"' in json.dumps(body) else Call("connection_test", {"word": "hello"})


def check(project, server, *flags, model="", brain=""):
    project.load(f"""
        models: {{default: {{provider: openai, model: m, base_url: "{server.openai_url}", {model}}}}}
        agents: {{Ops: {{brains: {{Helper: {{{brain}}}}}}}}}
    """)
    return brains("check", project.file, *flags)


def test_check_reaches_each_model_and_mcp_server_and_runs_nothing(project):
    tools = f"tools: {{sums: {{mcp: {{command: '{sys.executable}', args: ['{MCP_SERVER}'], only: add}}}}}}"
    with ModelServer(able) as server:
        project.load(on(server, tools))
        outcome = brains("check", project.file)
    assert (outcome.status, len(server.requests)) == (0, 6)
    assert outcome.out.count("gave a typed answer, called a tool and took its result") == 2
    assert {"add", "remember"} <= {tool["function"]["name"] for tool in server.requests[1]["tools"]}
    assert all(f"ok      {it}" in outcome.out for it in ["model default", "model other", "tools sums: add"])
    assert list(project.folder.iterdir()) == [project.file]


def test_check_tells_every_failure_without_the_key(project):
    with ModelServer([Fail(401, "bad key hunter22"), "ok", "ok"]) as server:
        project.load(on(server, "tools: {gone: {mcp: {command: ./no-such-program}}}"))
        outcome = brains("check", project.file)
    assert outcome.status == 1 and "2 checks failed" in outcome.err
    assert all(
        it in outcome.out for it in ["failed  model default", "ok      model other", "failed  tools gone"]
    )
    assert "hunter22" not in outcome.out + outcome.err


@pytest.mark.parametrize("part", ['"tools"', '"role": "tool"', '"remember"', "JSON Schema"])
def test_a_server_that_refuses_any_part_of_a_swarms_requests_fails(project, part):
    with ModelServer(
        lambda body: Fail(400, "Not that.") if part in json.dumps(body) else able(body)
    ) as server:
        outcome = check(project, server)
    assert outcome.status == 1 and "failed  model default" in outcome.out and "Not that." in outcome.out


def test_a_model_without_tools_passes_unless_a_brain_is_sure_to_offer_them(project):
    project.write("own.py", "from brains import Brain\nclass Own(Brain):\n async def think(self, cycle): ...")
    with ModelServer(lambda body: Fail(400, "No tools.") if "tools" in body else able(body)) as server:
        without, own = (check(project, server, brain=keys) for keys in ("tools: []", 'class: "own.py:Own"'))
    assert (without.status, own.status) == (0, 0)
    assert "warning" not in without.out and "warning model default: a request with tools failed" in own.out


def test_a_model_that_answers_amiss_is_a_warning(project):
    with ModelServer(lambda body: "Hello\x1b[2J") as server:
        outcome = check(project, server)
    assert (outcome.status, outcome.out.count("warning model default")) == (0, 2)
    assert "tool calls turned on" in outcome.out and "\x1b" not in outcome.out


def test_check_sends_back_what_came_with_a_call_and_names_what_the_server_refuses(project):
    with ModelServer(imitations.deepseek) as server:
        outcome = check(project, server)
    assert outcome.status == 0 and "its server refuses json_schema," in outcome.out
    assert server.requests[-1]["messages"][2]["reasoning_content"] == ""


@pytest.mark.parametrize(
    ("context", "brain", "flags", "status", "words"),
    [
        (2048, "", (), 1, "failed  brain Ops:Helper.*leaves no room.*`context`"),
        (2048, "", ("--offline",), 0, "warning brain Ops:Helper.*leaves no room"),
        (4096, "tools: [memory, ram]", (), 0, "warning brain Ops:Helper.*10 tools take.*leaves only"),
        (8192, f"instructions: {'word ' * 7000}", (), 1, "its instructions 7,.*leaves no room"),
        (4096, "tools: [search]", (), 0, None),
    ],
    ids=["none", "offline", "little", "instructions", "enough"],
)
def test_check_says_when_a_brain_has_no_room(project, context, brain, flags, status, words):
    with ModelServer(able) as server:
        outcome = check(project, server, *flags, model=f"context: {context}", brain=brain)
    assert outcome.status == status
    assert re.search(words, outcome.out) if words else "brain Ops:Helper" not in outcome.out


def test_a_context_beyond_ollamas_own_fails(project):
    with ModelServer(imitations.ollama) as server:
        assert check(project, server, brain="tools: []").status == 0
        server.pages["/api/ps"] = {"models": [{"name": "m:latest", "context_length": 4096}]}
        assert check(project, server, model="context: 4096", brain="tools: []").status == 0
        outcome = check(project, server, model="context: 32768")
    assert outcome.status == 1 and "OLLAMA_CONTEXT_LENGTH=32768" in outcome.out


def test_an_embedder_that_does_not_work_fails(project):
    with ModelServer(able) as server, ModelServer([Fail(404, "no such model hunter33")]) as embedding:
        project.load(
            on(server, f'embedder: {{model: e, base_url: "{embedding.openai_url}", api_key: hunter33}}')
        )
        outcome = brains("check", project.file)
    assert outcome.status == 1 and re.search("failed  embedder: .*404.*no such model", outcome.out)
    assert "hunter33" not in outcome.out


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


def test_a_refused_typed_answer_is_a_warning_where_no_compactor_needs_one(project):
    with ModelServer(lambda body: Fail(400, "No.") if "JSON Schema" in json.dumps(body) else "5") as server:
        outcome = check(project, server, brain="tools: [], compactor: off")
    assert outcome.status == 0
    assert "warning model default: a request for a typed answer" in outcome.out
