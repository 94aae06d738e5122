import json
import socket
import subprocess
import sys
import threading

import pytest
import trio
from pydantic import ValidationError

from brains.models.base import (
    ModelError,
    ModelRefused,
    ModelUnavailable,
    Request,
    ToolCall,
    ToolSpec,
    Turn,
    Usage,
)
from tests.support.model_server import Call, Fail, Raw, Say, Whole
from tests.support.providers import HELLO, KEY, NOTE, after, collecting, make, only, url_for

CAUSE = json.dumps({"error": {"message": "A signature is missing."}})
RELAYED = {"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": CAUSE}}}


async def test_a_reply_is_streamed_with_its_calls_thinking_and_usage(ask):
    pieces = []
    calls = [Call("note", {"text": "部署\n"}, "a"), Call("note", {}, "b")]
    reply = await ask(
        Say("Olá,\u2028 dear world", calls, "Hmm.", usage=(100, 7, 60)), on_text=collecting(pieces)
    )
    assert len(pieces) > 1 and "".join(pieces) == reply.text == "Olá,\u2028 dear world"
    assert reply.calls == (ToolCall("note", {"text": "部署\n"}, "a"), ToolCall("note", {}, "b"))
    assert (reply.thinking, reply.usage, reply.truncated) == ("Hmm.", Usage(100, 7, 60), False)


async def test_usage_is_estimated_if_the_server_gives_none(ask):
    usage = (await ask(Say("Three short words", usage=None))).usage
    assert usage.input_tokens > 10 and 3 <= usage.output_tokens <= 6


@pytest.mark.parametrize(
    ("fail", "kind", "words"),
    [
        *[(Fail(status), ModelUnavailable, str(status)) for status in (408, 409, 429, 500, 503, 529)],
        (Fail(429, code="insufficient_quota"), ModelRefused, "add credit"),
        (Fail(400, "Your credit balance is too low"), ModelRefused, "add credit"),
        (Fail(429, code="credit_balance_exhausted"), ModelRefused, "add credit"),
        (Fail(429, code="organization_usage_limit_exceeded"), ModelRefused, "add credit"),
        (Fail(400, "You have reached your specified API usage limits."), ModelRefused, "raise its limit"),
        (Fail(429, "Request too large for m on tokens per min"), ModelError, "Lower `context`"),
        (Fail(400, "m does not support tools"), ModelError, r"`tools: \[\]`"),
        (Fail(500, headers={"x-should-retry": "false"}), ModelError, "not be sent again"),
        (Fail(400, headers={"x-should-retry": "true"}), ModelUnavailable, "400"),
        (Raw(["[" * 100_000]), ModelUnavailable, "cannot be read"),
        (Fail(401, f"Bad key {KEY[:9]}"), ModelRefused, "api_key"),
        (Fail(403, f"{KEY} may not"), ModelRefused, "api_key"),
        (Fail(404), ModelRefused, "base_url"),
        (Fail(400, "maximum context length is 4096"), ModelError, "`context`"),
        (Fail(400, "unknown key\x1b[2J top_k"), ModelError, r"key \[2J top_k.*`extra`"),
        (Raw(["<html>"], "text/html"), ModelRefused, "base_url"),
        (Whole({"status": "up"}), ModelRefused, "base_url"),
        (Whole({"error": {"code": 429, "message": "Slow down"}}), ModelUnavailable, "Slow down"),
        (Whole([{"error": {"message": f"API key not valid: {KEY}"}}], 400), ModelRefused, "api_key"),
        (Whole([{"error": {"message": f"No {KEY} here"}}], 400), ModelError, r"\(No \*\*\* here\)"),
        (Whole(RELAYED, 400), ModelError, "Provider returned error: A signature is missing"),
        (Fail(407), ModelRefused, "proxy"),
        (Raw([{"error": {"type": "invalid_request_error", "message": KEY}}]), ModelError, "400"),
        *[
            (Say("Half", broken=how), ModelUnavailable, "Model m")
            for how in ("drop", "end", "error", "garbage")
        ],
    ],
)
async def test_a_failure_is_tried_once_and_named_without_the_key(ask, server, fail, kind, words):
    with pytest.raises(ModelError, match=words) as caught:
        await ask(fail)
    assert (caught.type, len(server.requests)) == (kind, 1)
    assert KEY[:9] not in str(caught.value) and caught.value.__cause__ is None


@pytest.mark.parametrize(
    ("header", "seconds"), [(7, 7), ("Wed, 21 Oct 2015 07:28:00 GMT", 0), ("soon", None)]
)
async def test_retry_after_is_passed_on(ask, header, seconds):
    with pytest.raises(ModelUnavailable) as caught:
        await ask(Fail(429, retry_after=header))
    assert caught.value.retry_after == seconds


async def test_a_wait_in_milliseconds_is_preferred(ask):
    with pytest.raises(ModelUnavailable) as caught:
        await ask(Fail(429, retry_after=1, headers={"retry-after-ms": "20"}))
    assert caught.value.retry_after == 0.02


async def test_a_whole_reply_stands_if_the_connection_breaks_after_it(ask):
    assert (await ask(Say("All of it.", broken="late"))).text == "All of it."


def parameters_in(body):
    return [tool.get("input_schema") or tool.get("function", tool)["parameters"] for tool in body["tools"]]


def sent_as(schema):
    return parameters_in(make("chat").body(Request(HELLO.turns, (ToolSpec("find", "", schema),))))[0]


def test_references_in_a_tools_schema_are_written_out():
    unit, use = {"type": "string", "enum": ["C", "F"]}, {"$ref": "#/$defs/Unit"}
    properties = {"unit": use | {"description": "Which."}, "more": {"anyOf": [{"items": use}]}}
    assert sent_as({"$defs": {"Unit": unit}, "properties": properties}) == {
        "type": "object",
        "properties": {"unit": unit | {"description": "Which."}, "more": {"anyOf": [{"items": unit}]}},
    }


def test_a_reference_that_would_never_end_stays_and_gets_its_type():
    use = {"$ref": "#/$defs/Node"}
    definitions = {"Node": {"type": "object", "properties": {"next": use}}}
    sent = sent_as({"$defs": definitions, "properties": {"first": use}})
    assert sent["properties"]["first"] == {"type": "object", "properties": {"next": use | {"type": "object"}}}
    assert sent["$defs"] == definitions
    doubling = {f"D{n}": {"anyOf": [{"$ref": f"#/$defs/D{n + 1}"}] * 2} for n in range(60)}
    assert len(str(sent_as({"$defs": doubling, "properties": {"a": {"$ref": "#/$defs/D0"}}}))) < 20_000


async def test_a_tools_schema_is_sent_in_a_form_that_the_apis_take(ask, server):
    rows = {"type": "array", "items": {"type": ["array", "null"]}}
    schema = {
        "$defs": {"ByName": {"properties": {"name": {"type": "string"}, "mode": {"const": "name"}}}},
        "properties": {"rows": rows, "enum": {"default": {"type": "array"}}},
        "oneOf": [
            {"$ref": "#/$defs/ByName"},
            {"properties": {"mode": {"const": "all"}}, "required": ["mode"]},
        ],
        "allOf": [{"required": ["rows"]}],
    }
    await ask("Hi", Request(HELLO.turns, (ToolSpec("find", "", schema), NOTE)))
    sent, plain = parameters_in(server.requests[0])
    assert plain == NOTE.parameters
    assert sent == {
        "type": "object",
        "required": ["rows"],
        "properties": {
            "rows": {"type": "array", "items": {"type": ["array", "null"], "items": {}}},
            "enum": {"default": {"type": "array"}},
            "name": {"type": "string"},
            "mode": {"anyOf": [{"const": "name"}, {"const": "all"}]},
        },
    }


async def test_a_server_that_is_down_or_silent_is_unavailable(ask):
    with socket.socket() as unused, pytest.raises(ModelUnavailable, match="cannot be reached"):
        unused.bind(("127.0.0.1", 0))
        await ask("", base_url=f"http://127.0.0.1:{unused.getsockname()[1]}")
    release = threading.Event()
    with pytest.raises(ModelUnavailable, match="`timeout`"):
        await ask(lambda body: release.wait() and "Late.", timeout=0.05)
    release.set()


async def test_a_listener_may_raise_or_be_cancelled_in_mid_stream(ask):
    async def full_disk(text):
        raise OSError("disk full")

    async def cancel(text):
        scope.cancel()
        await trio.lowlevel.checkpoint()

    with pytest.raises(OSError, match="disk full"):
        await ask("A long answer", on_text=full_disk)
    with trio.CancelScope() as scope:
        await ask("A long answer", on_text=cancel)
    assert scope.cancelled_caught


async def test_malformed_calls_go_back_well_formed(ask, server):
    calls = [Call("note", '{"text": "a\nb"}', "same"), Call("no te", '{"text": "cut sh', "same")]
    reply = await ask(Say(calls=calls, truncated=True))
    assert reply.calls[0] == ToolCall("note", {"text": "a\nb"}, "same")
    assert "token limit" in reply.calls[1].error and reply.calls[1].id != "same"
    await ask("Done.", after(reply, "ok", reply.calls[1].error))
    sent = json.dumps(server.requests[-1])
    assert "cut sh" not in sent and "no te" not in sent and sent.count(reply.calls[1].id) == 2


async def test_any_text_reaches_the_server(ask, server):
    await ask("Hi", Request((Turn("user", '\x04A:B:C\x04 {"a": 1} { \ud800'),)))
    assert json.dumps('\x04A:B:C\x04 {"a": 1} { \ufffd') in json.dumps(server.requests[0])


async def test_a_schema_is_stated_and_its_answer_unwrapped(ask, server):
    request = Request(HELLO.turns, schema={"type": "object", "required": ["city"]})
    assert (await ask('Sure:\n```json\n{"city": "Porto"}\n```', request)).text == '{"city": "Porto"}'
    assert "fits this JSON Schema" in json.dumps(server.requests[0])


@only("chat", "anthropic")
async def test_only_what_is_configured_is_sent(ask, server):
    await ask("Hi")
    await ask("Hi", temperature=0, extra={"top_k": 5, "max_tokens": None})
    plain, tuned = server.requests
    assert not plain.keys() & {"temperature", "tool_choice", "cache_control", "max_completion_tokens"}
    assert (tuned["temperature"], tuned["top_k"], tuned.keys() ^ plain.keys()) == (
        0,
        5,
        {"temperature", "top_k", "max_tokens"},
    )


async def test_credentials_in_the_environment_never_reach_another_server(ask, server, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "CUSTOM_HEADERS"):
        for prefix in ("OPENAI", "ANTHROPIC"):
            monkeypatch.setenv(f"{prefix}_{name}", "X-Token: ambient")
    await ask("Hi", api_key=None)
    await ask("Hi")
    assert [headers.get("authorization") for headers in server.headers] == [None, f"Bearer {KEY}"]
    assert "ambient" not in str(server.headers)


async def test_the_provider_itself_needs_a_key_which_may_be_in_the_environment(api, monkeypatch):
    model = make(api)
    monkeypatch.delenv(model.key_variable, raising=False)
    with pytest.raises(ModelRefused, match=model.key_variable):
        await model.open()
    monkeypatch.setenv(model.key_variable, KEY)
    await model.open()  # Opening makes no connection.
    await model.close()


@pytest.mark.parametrize("url", ["localhost:11434", "http://me:hunter2@localhost", "http://localhost:port"])
def test_a_bad_url_is_refused_and_not_repeated(api, url):
    with pytest.raises(ValidationError, match="base_url") as caught:
        make(api, base_url=url)
    assert "hunter2" not in str(caught.value)


async def test_a_query_in_the_url_is_kept(ask, server, api):
    await ask("Hi", base_url=f"{url_for(api, server)}?api-version=1")
    path = {"chat": "chat/completions", "responses": "responses", "anthropic": "messages"}[api]
    assert server.paths == [f"/v1/{path}?api-version=1"]


def test_defaults_fit_the_endpoint():
    openai, ollama = make("chat"), make("chat", base_url="http://localhost:11434/v1")
    assert (openai.context, ollama.context, make("anthropic").context) == (128_000, 4096, 200_000)
    assert openai.body(HELLO)["max_completion_tokens"] == 16384 and "max_tokens" not in openai.body(HELLO)
    assert ollama.body(HELLO)["max_tokens"] == 1024
    assert "cache_control" in make("anthropic").body(HELLO)["system"][0]
    schema = {"type": "object"}
    assert (
        ollama.body(Request(HELLO.turns, schema=schema))["response_format"]["json_schema"]["schema"] == schema
    )
    assert "response_format" not in ollama.body(Request(HELLO.turns, HELLO.tools, schema))


def test_a_body_is_built_without_importing_an_sdk():
    script = """
import sys
from brains.models.anthropic import AnthropicModel
from brains.models.base import Request
from brains.models.openai import OpenAIModel
for kind in AnthropicModel, OpenAIModel:
    kind(kind.Options(model="m")).body(Request(()))
print(sys.modules.keys() & {"openai", "anthropic", "httpx2"})
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_roles_alternate_after_one_system_turn():
    roles = ["system", "system", "assistant", "user", "system", "user"]
    body = make("chat").body(Request(tuple(Turn(role, str(n)) for n, role in enumerate(roles))))
    assert [tuple(message.values()) for message in body["messages"]] == [
        ("system", "0\n\n1"),
        ("user", "(no message)"),
        ("assistant", "2"),
        ("user", "3\n\n4\n\n5"),
    ]


@only("anthropic")
async def test_anthropic_gets_its_thinking_back_and_all_results_in_one_message(ask, server):
    reply = await ask(Say(" ", [Call("note", {}, "a"), Call("note", {"text": "x"}, "b")], "Hmm."))
    await ask("Done.", after(reply, "", "ok"))
    _, spoken, results = server.requests[-1]["messages"]
    assert spoken["content"] == [
        {"type": "thinking", "thinking": "Hmm.", "signature": "signed"},
        {"type": "tool_use", "id": "a", "name": "note", "input": {}},
        {"type": "tool_use", "id": "b", "name": "note", "input": {"text": "x"}},
    ]
    assert [(b["tool_use_id"], b["content"]) for b in results["content"]] == [("a", "(empty)"), ("b", "ok")]


@only("chat")
async def test_calls_without_index_or_id_and_with_objects_for_arguments_stay_apart(ask, server):
    parts = [
        {"function": {"name": "note", "arguments": {"text": "a"}}, "extra_content": {"signature": "s"}},
        {"function": {"name": "note", "arguments": '{"text":'}},
        {"function": {"name": "note", "arguments": ' "b"}'}},
        {"function": {"name": "note", "arguments": '{"text": "c"}'}},
    ]
    reply = await ask(Raw([*({"choices": [{"delta": {"tool_calls": [part]}}]} for part in parts), "[DONE]"]))
    assert [call.arguments["text"] for call in reply.calls] == ["a", "b", "c"]
    await ask("Done.", after(reply, "1", "2", "3"))
    assert server.requests[-1]["messages"][2]["tool_calls"][0]["extra_content"] == {"signature": "s"}


async def test_a_filtered_reply_is_an_error(ask):
    stop = {"type": "message_delta", "delta": {"stop_reason": "refusal"}}
    end = {"type": "response.incomplete", "response": {"incomplete_details": {"reason": "content_filter"}}}
    with pytest.raises(ModelError, match="content filter"):
        await ask(Raw([stop | {"choices": [{"finish_reason": "content_filter"}]}, end]))


async def test_a_reply_that_was_not_streamed_is_read_too(ask, api):
    pieces, counts = [], {"input_tokens": 9, "output_tokens": 4}
    call = {"name": "note", "arguments": '{"text": "a"}'}
    message = {"content": "Hi", "tool_calls": [{"id": "a", "function": call}, {"id": "b", "function": call}]}
    said = {"type": "message", "content": [{"type": "output_text", "text": "Hi"}]}
    used = [{"type": "tool_use", "id": id, "name": "note", "input": {"text": "a"}} for id in "ab"]
    body = {
        "chat": {"choices": [{"message": message}], "usage": {"prompt_tokens": 9, "completion_tokens": 4}},
        "responses": {"output": [said, *({"type": "function_call", "call_id": id} | call for id in "ab")]},
        "anthropic": {"content": [{"type": "text", "text": "Hi"}, *used], "stop_reason": "tool_use"},
    }[api]
    reply = await ask(Whole({"usage": counts} | body), on_text=collecting(pieces))
    assert (pieces, reply.text, reply.usage) == (["Hi"], "Hi", Usage(9, 4))
    assert reply.calls == tuple(ToolCall("note", {"text": "a"}, id) for id in "ab")


@pytest.mark.parametrize(
    ("api", "reason", "kind"),
    [("anthropic", "schema_enforcement_failed", ModelError), ("chat", "abort", ModelUnavailable)],
)
async def test_a_reply_that_the_server_disowns_is_not_used(ask, reason, kind):
    stop = {"type": "message_delta", "delta": {"stop_reason": reason}}
    with pytest.raises(ModelError) as caught:
        await ask(Raw([stop | {"choices": [{"finish_reason": reason}]}]))
    assert caught.type is kind


@only("anthropic")
async def test_anthropics_paused_turn_is_unfinished_and_its_input_includes_the_cache(ask):
    usage = {"input_tokens": 3, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 100}
    start = {"type": "message_start", "message": {"usage": usage | {"output_tokens": 1}}}
    stop = {"type": "message_delta", "delta": {"stop_reason": "pause_turn"}}
    reply = await ask(Raw([start, stop | {"usage": {"output_tokens": 9, "input_tokens": None}}]))
    assert (reply.truncated, reply.usage) == (True, Usage(123, 9, 100))


@only("chat")
async def test_calls_that_share_an_index_as_ollamas_do_stay_apart(ask):
    parts = [{"id": id, "index": 0, "function": {"name": "note", "arguments": "{}"}} for id in "ab"]
    deltas = [{"reasoning": "Hmm.", "content": ""}, *({"content": "", "tool_calls": [p]} for p in parts)]
    reply = await ask(Raw([*({"choices": [{"delta": delta}]} for delta in deltas), "[DONE]"]))
    assert ([call.id for call in reply.calls], reply.thinking) == (["a", "b"], "Hmm.")
