import pytest

from brains.models.base import Request, ToolCall, ToolSpec, Turn
from brains.models.openai import OpenAIModel
from tests.support.real_server import MODEL, real_server  # noqa: F401
from tests.support.swarms import said, swarm_of


async def test_a_server_that_we_did_not_write_takes_our_requests(real_server):  # noqa: F811
    model = OpenAIModel(OpenAIModel.Options(model=MODEL, base_url=real_server, temperature=0, max_tokens=12))
    question = (Turn("system", "Answer briefly."), Turn("user", "What is the capital of France?"))
    called = Turn("assistant", "", (ToolCall("atlas", {"country": "France"}, "a"),))
    tools = (ToolSpec("atlas", "Look up a country.", {"type": "object", "properties": {}}),)
    pieces = []

    async def collect(text):
        pieces.append(text)

    try:
        reply = await model.request(Request(question), collect)
        assert "Paris" in reply.text and "".join(pieces) == reply.text and len(pieces) > 1
        assert 10 < reply.usage.input_tokens < 50 and 0 < reply.usage.output_tokens <= 12
        later = Request((*question, called, Turn("tool", "Paris", call_id="a")), tools, {"type": "object"})
        assert (await model.request(later, collect)).usage.input_tokens > reply.usage.input_tokens
    finally:
        await model.close()


@pytest.mark.sqlite
async def test_a_cycle_completes_against_it(real_server, location):  # noqa: F811
    model = {
        "provider": "openai",
        "model": MODEL,
        "base_url": real_server,
        "temperature": 0,
        "max_tokens": 12,
    }
    swarm = swarm_of(
        location, {"A": {"tools": ["search"]}}, models={"default": model}, rom={"rules": "Be brief."}
    )
    swarm.send("Ops:A", "What is the capital of France?")
    summary = await swarm.run()
    assert len(said(summary)) == summary.cycles == 1
    assert summary.input_tokens > 100 and 0 < summary.output_tokens <= 12
