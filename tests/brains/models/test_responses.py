"""OpenAI's Responses API, where it differs from the others."""

from dataclasses import replace

import pytest

from brains.models.base import ModelError, ModelRefused, ModelUnavailable, Request, ToolCall
from brains.trace import ModelCall
from tests.support.model_server import Call, Raw, Say
from tests.support.providers import HELLO, NOTE, TYPED, after, collecting, make

THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "note", "arguments": "{}"}


@pytest.fixture
def api():
    return "responses"


def message(text, **more):
    return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]} | more


def completed(*items):
    return {"type": "response.completed", "response": {"status": "completed", "output": items}}


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ({}, "input"),
        ({"base_url": "https://api.openai.com/v1/"}, "input"),
        ({"extra": {"reasoning": {"effort": "low"}, "top_p": 0.5, "tool_choice": "auto"}}, "input"),
        ({"extra": {"seed": 1}}, "messages"),
        ({"extra": {"reasoning_effort": "low"}}, "messages"),
        ({"extra": {"max_completion_tokens": None}}, "messages"),
        ({"extra": {"tool_choice": {"type": "function", "function": {"name": "note"}}}}, "messages"),
        ({"api": "chat"}, "messages"),
        ({"api": "responses", "extra": {"seed": 1}}, "input"),
        ({"base_url": "http://localhost:8000/v1"}, "messages"),
        ({"base_url": "http://localhost:8000/v1", "api": "responses"}, "input"),
    ],
)
def test_it_is_the_default_on_openais_own_host_unless_the_config_is_for_chat(options, key):
    assert make(**{"api": None} | options).body(HELLO).keys() & {"input", "messages"} == {key}


def test_a_request_stores_nothing_and_is_typed_beside_its_tools():
    body = make(None, max_tokens=5, extra={"text": {"verbosity": "low"}}).body(replace(TYPED, tools=(NOTE,)))
    assert (body["store"], body["include"]) == (False, ["reasoning.encrypted_content"])
    assert body["max_output_tokens"] == 16
    assert body["tools"] == [{"type": "function", "strict": False, **vars(NOTE)}]
    assert body["text"] == {
        "verbosity": "low",
        "format": {"type": "json_schema", "name": "answer", "schema": TYPED.schema, "strict": False},
    }


def test_a_trace_from_before_this_api_still_shows_a_chat_request():
    recorded = {"class": "brains.models.openai:OpenAIModel", "options": {"model": "m"}}
    assert "messages" in ModelCall(recorded, HELLO).body()
    assert "input" in ModelCall(recorded | {"avoided": ["chat"]}, HELLO).body()


async def test_items_go_back_in_their_order_with_the_calls_as_mended(ask, server):
    comment = message("Looking.", id="msg_1", phase="commentary")
    early = {"type": "response.output_item.done", "output_index": 0, "item": THOUGHT | {"status": None}}
    end = completed(THOUGHT | {"encrypted_content": "other"}, comment, CALL | {"arguments": "{'text': 'x'}"})
    reply = await ask(Raw([early, end]))
    assert (reply.text, reply.calls) == ("Looking.", (ToolCall("note", {"text": "x"}, "a"),))
    await ask("Done.", after(reply, "ok"))
    result = {"type": "function_call_output", "call_id": "a", "output": "ok"}
    assert server.requests[-1]["input"][2:] == [
        THOUGHT,
        comment,
        CALL | {"arguments": '{"text": "x"}'},
        result,
    ]


@pytest.mark.parametrize(
    "items", [[THOUGHT | {"encrypted_content": None}, CALL], [CALL, THOUGHT]], ids=["unsealed", "last"]
)
async def test_reasoning_that_the_server_would_refuse_is_not_sent_back(ask, server, items):
    await ask("Done.", after(await ask(Raw([completed(*items)])), "ok"))
    assert server.requests[-1]["input"][2] == {key: CALL[key] for key in CALL.keys() - {"id"}}


async def test_a_turn_whose_text_was_replaced_goes_back_as_it_now_is(ask, server):
    *before, spoken, result = after(await ask(Say("Long.", [Call("note", {}, "a")], "Hmm.")), "ok").turns
    await ask("Done.", Request((*before, replace(spoken, text="Short."), result), HELLO.tools))
    assert server.requests[-1]["input"][2] == {"role": "assistant", "content": "Short."}


async def test_the_final_answer_stands_without_its_commentary(ask):
    pieces = []
    deltas = [
        {"type": "response.output_text.delta", "output_index": n, "delta": t} for n, t in enumerate("AB")
    ]
    end = completed(message("A", phase="commentary"), message("B", phase="final_answer"))
    reply = await ask(Raw([*deltas, end]), on_text=collecting(pieces), thinks_first=False)
    assert (reply.text, pieces) == ("B", ["A", "\n\nB"])


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("server_error", ModelUnavailable),
        ("rate_limit_exceeded", ModelUnavailable),
        ("invalid_prompt", ModelError),
        ("context_length_exceeded", ModelError),
        ("insufficient_quota", ModelRefused),
    ],
)
async def test_both_forms_of_an_error_in_the_stream_have_their_class(ask, code, kind):
    error = {"code": code, "message": "The reason."}
    for event in {"type": "error"} | error, {"type": "response.failed", "response": {"error": error}}:
        with pytest.raises(ModelError, match="The reason") as caught:
            await ask(Raw([event]))
        assert caught.type is kind


async def test_a_stream_that_is_done_without_its_last_event_is_no_reply(ask):
    with pytest.raises(ModelUnavailable, match="middle of a reply"):
        await ask(Raw([{"type": "response.output_text.delta", "delta": "Half"}, "[DONE]"]))
