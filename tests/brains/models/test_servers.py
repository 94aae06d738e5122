"""Whole cycles against imitations of the servers that people use, and what is learned from their refusals."""

import json
from dataclasses import replace

import pytest
import trio
from pydantic import BaseModel

from brains import tool
from brains.models.base import ModelError, ModelRefused, Request, ToolCall, Turn
from tests.support import imitations
from tests.support.cli import brains
from tests.support.model_server import Call, Fail, Say, Whole
from tests.support.providers import HELLO, TYPED, after, ignore, make, only
from tests.support.swarms import said, swarm_of


class Place(BaseModel):
    city: str


class Verdict(BaseModel):
    warmer: str


async def compare(server, location, text="Which is warmer?", **keys):
    """Two cycles, each with two tool calls and typed answers. Gives the summary and the tool's calls."""
    asked = []

    @tool
    def weather(place: Place) -> str:
        """The weather now."""
        asked.append(place.city)
        return f"{len(asked)} degrees"

    async def think(cycle):
        with_tools, without = (
            await cycle.ask(result=Verdict, tools=[weather]),
            await cycle.ask(result=Verdict),
        )
        await cycle.say(f"{with_tools.warmer} {without.warmer}")

    url = server.anthropic_url if keys.get("provider") == "anthropic" else server.openai_url
    model = {"provider": "openai", "model": "m", "base_url": url} | keys
    messages = [{"to": "Ops:A", "text": words} for words in (text, "And now?")]
    with swarm_of(location, {"A": think}, models={"default": model}, input=messages) as swarm:
        return await swarm.run(), asked


@pytest.mark.parametrize(
    ("name", "keys", "requests"),
    [
        ("openai", {"api": "responses"}, 8),
        ("openai", {}, 9),
        ("openai_without_reasoning", {"api": "responses"}, 9),
        ("openrouter", {}, 8),
        ("mistral", {}, 9),
        ("deepseek", {}, 10),
        ("gemini", {}, 8),
        ("groq", {}, 11),
        ("ollama", {}, 8),
        ("azure", {}, 9),
        ("open_model", {}, 8),
        ("anthropic", {"provider": "anthropic"}, 8),
    ],
)
async def test_cycles_complete_and_a_refusal_costs_one_request(server, location, name, keys, requests):
    server.script = getattr(imitations, name)
    summary, asked = await compare(server, location, **keys)
    assert (said(summary), asked) == (["Rome Rome"] * 2, ["Oslo", "Rome"] * 2)
    assert len(server.requests) == requests


@pytest.mark.parametrize(
    ("name", "keys"),
    [("openai", {"api": "responses"}), ("openrouter", {}), ("anthropic", {"provider": "anthropic"})],
)
async def test_a_cycle_that_is_resumed_sends_back_the_reasoning_from_its_journal(
    server, location, name, keys
):
    token, imitation = trio.lowlevel.current_trio_token(), getattr(imitations, name)

    def cutting_off(body):
        if len(server.requests) == 2:
            trio.from_thread.run_sync(scope.cancel, trio_token=token)
            return Fail(503)  # An answer might still arrive in time, and would rightly be kept.
        return imitation(body)

    server.script = cutting_off
    with trio.CancelScope() as scope:
        await compare(server, location, **keys)
    summary, asked = await compare(server, location, **keys)
    assert (said(summary), asked) == (["Rome Rome"] * 2, ["Rome", "Oslo", "Rome"])
    assert server.requests[2] == server.requests[1]


@pytest.mark.parametrize("name", ["openai", "deepseek"])
def test_the_trace_shows_the_form_that_was_answered(server, location, name):
    server.script = getattr(imitations, name)
    trio.run(compare, server, location)
    lines = [brains("trace", n, "--request", "--store", location).out for n in (1, 2)]
    answered = [body for body in server.requests if not isinstance(server.script(body), Fail)]
    assert [json.loads(line) for line in "".join(lines).splitlines()] == answered


@pytest.mark.parametrize(
    ("script", "keys", "cause"),
    [
        (imitations.openai, {"api": "chat"}, "`api: responses`"),
        (imitations.openai, {"extra": {"reasoning_effort": "low"}}, "`reasoning: {effort: low}`"),
        (lambda body: imitations.openai(body) if "messages" in body else Fail(404), {}, "Function tools"),
        (lambda body: Whole([{"error": {"message": "API key not valid."}}], 400), {}, "`api_key`"),
        (imitations.ollama, {"context": 32768, "text": "word " * 6000}, "OLLAMA_CONTEXT_LENGTH=32768"),
    ],
)
async def test_what_cannot_work_stops_the_run_with_its_cause(server, location, script, keys, cause):
    server.script = script
    summary, asked = await compare(server, location, **keys)
    assert cause in summary.stopped and (asked, summary.dead) == ([], {})


@only("chat", "responses")
async def test_each_refused_format_gives_way_to_the_next(model, server):
    server.script = [Fail(400, "json_schema is unknown"), Fail(400, "No JSON mode"), "{}", "{}"]
    for _ in range(2):
        await model.request(TYPED, ignore)
    formats = [
        body.get("response_format") or body.get("text", {}).get("format", {}) for body in server.requests
    ]
    assert [sent.get("type") for sent in formats] == ["json_schema", "json_object", None, None]
    assert "fits this JSON Schema" in json.dumps(server.requests[-1])


@only(None)
@pytest.mark.parametrize(
    "refusal",
    [
        Fail(400, "The requested model 'm' is not supported with the Responses API.", "model_not_found"),
        Fail(401, "You have insufficient permissions. Missing scopes: api.responses.write."),
    ],
)
async def test_a_model_or_key_that_is_only_for_chat_completions_gets_those(model, server, refusal):
    model.avoided = make(None).avoided  # As on OpenAI's own host.
    server.script = lambda body: refusal if "input" in body else "Hi"
    assert [(await model.request(HELLO, ignore)).text for _ in range(2)] == ["Hi", "Hi"]
    assert ["input" in body for body in server.requests] == [True, False, False]


@only("responses")
async def test_a_server_without_the_responses_api_is_not_said_to_need_it(ask):
    with pytest.raises(ModelRefused, match=r"Cannot POST /v1/responses\)\. Check `model` and `base_url`"):
        await ask(Fail(404, "Cannot POST /v1/responses"))


@only("chat")
async def test_a_cut_is_known_by_its_count_and_a_merely_wrong_count_is_let_pass(ask):
    long = Request((Turn("user", "word " * 5000),))
    assert (await ask(Say("Hi", usage=(1000, 1, 0)), long)).text == "Hi"
    assert (await ask(Say("Hi", usage=(4096, 1, 0)))).text == "Hi"
    with pytest.raises(ModelRefused, match="cut the prompt to 4,096 tokens"):
        await ask(Say("Hi", usage=(4096, 1, 0)), long)


@only("chat")
async def test_json_that_the_server_refused_is_the_reply_for_the_loop_to_correct(ask):
    error = {"code": "json_validate_failed", "message": "No.", "failed_generation": '{"town": 1}'}
    assert (await ask(Whole({"error": error}, 400), TYPED)).text == '{"town": 1}'


@only("chat")
async def test_nothing_is_learned_unless_the_other_form_works(model, server):
    server.script = lambda body: Fail(400, "Something is wrong near response_format.")
    with pytest.raises(ModelError, match="Something is wrong"):
        await model.request(TYPED, ignore)
    assert len(server.requests) == 3 and model.body(TYPED) == server.requests[0]


@only("chat")
@pytest.mark.parametrize(
    ("said", "extra"),
    [
        ("No stream_options.", {"stream_options": {"include_usage": True}}),
        ("max_tokens or max_completion_tokens exceeds the context length.", {}),
    ],
)
async def test_a_request_is_not_sent_again_where_that_could_not_help(ask, server, said, extra):
    with pytest.raises(ModelError, match=said):
        await ask(Fail(400, said), extra=extra)
    assert len(server.requests) == 1


@pytest.mark.parametrize("host", ["openai.azure.com", "services.ai.azure.com", "cognitiveservices.azure.com"])
def test_azure_is_sent_the_newer_limit_unless_it_has_refused_that(host):
    model, limits = (
        make(None, base_url=f"https://mine.{host}/openai/v1"),
        {"max_tokens", "max_completion_tokens"},
    )
    assert model.body(HELLO).keys() & limits == {"max_completion_tokens"}
    assert model.body(HELLO, ["max_completion_tokens"]).keys() & limits == {"max_tokens"}


@only("chat")
@pytest.mark.parametrize(
    ("attempt", "name", "arguments"),
    [
        ('{"name": "note", "arguments": {"txt": 1}}', "note", {"txt": 1}),
        ('<function=note{"txt": 1}</function>', "note", {"txt": 1}),
        ('<tool_call>{"name": "note", "arguments": {"txt', "note", {}),
        ("", "unnamed", {}),
    ],
)
async def test_a_call_that_the_server_refused_goes_back_to_the_model_and_is_not_run(
    ask, attempt, name, arguments
):
    refusal = Whole(
        {"error": {"code": "tool_use_failed", "message": "Bad.", "failed_generation": attempt}}, 400
    )
    reply = await ask(refusal)
    error = "The server refused this call: Bad."
    assert (reply.text, reply.calls) == ("", (ToolCall(name, arguments, reply.calls[0].id, error),))
    with pytest.raises(ModelError, match="Bad"):
        await ask(refusal, TYPED)


@only("anthropic")
async def test_a_compacted_loop_goes_on_where_signatures_are_checked(model, server):
    server.script, request = imitations.anthropic, HELLO
    for _ in imitations.CITIES:
        request = after(await model.request(request, ignore), "9 degrees, and a long tale", request=request)
    turns = [replace(turn, text="9 degrees") if turn.role == "tool" else turn for turn in request.turns]
    assert (await model.request(Request(tuple(turns), HELLO.tools), ignore)).text == imitations.ANSWER
    assert len(server.requests) == 3


@only("anthropic")
async def test_a_server_that_refuses_the_thinking_or_its_absence_gets_what_it_takes(ask, server):
    def script(body):
        if "signed" in json.dumps(body):
            return Fail(400, "messages.1.content.0: Invalid `signature` in `thinking` block")
        return Fail(400, "Expected `thinking`, but found `tool_use`.") if "thinking" in body else "Done."

    request = after(await ask(Say(calls=[Call("note")], thinking="Hmm.")), "ok")
    assert (await ask(script, request, extra={"thinking": {"type": "enabled"}})).text == "Done."


async def test_a_turn_that_another_api_or_the_first_release_recorded_is_taken(ask, server, api):
    blocks = [{"type": "thinking", "thinking": "Hmm.", "signature": "old"}, {"type": "tool_use"}]
    for native, own in (blocks, "anthropic"), ({"message": {"reasoning_content": "old"}}, "chat"):
        spoken = Turn("assistant", "", (ToolCall("note", {}, "call_a"),), native=native)
        await ask("Done.", Request((*HELLO.turns, spoken, Turn("tool", "ok", call_id="call_a")), HELLO.tools))
        sent = json.dumps(server.requests[-1])
        assert (sent.count("call_a"), '"old"' in sent) == (2, api == own)
