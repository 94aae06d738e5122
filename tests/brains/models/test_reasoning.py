"""Reasoning is never the answer, is counted, and goes back to the server that wants it."""

import json
from dataclasses import replace

import pytest
import trio
from hypothesis import example, given, settings
from hypothesis import strategies as st

from brains.models.base import Reply, Request, Turn, Usage
from brains.models.reasoning import AnswerFilter, without_reasoning
from tests.support.imitations import chat
from tests.support.model_server import Call, Say
from tests.support.providers import HELLO, TYPED, after, collecting, ignore, only
from tests.support.swarms import said, swarm_of

CALL = {"tool_calls": [{"index": 0, "id": "a", "function": {"name": "note", "arguments": "{}"}}]}
ABOUT_TAGS = [
    "Put it between <think> and </think>.",
    "It writes <think>this</think> first.",
    "It writes <think> this </think> Answer",
    "Use `<think>`.\n```\n<think>\nb\n</think>\n```",
    "Like so:\n<think>b</think>",
    "Two tags.\n<think> opens, and </think> ends.",
    '{"a": "b.<think>c</think>"}',
    "One tag.\n<think>",
    "用 </think> 结束",
]
SPLITS = {
    "<think>Add.</think>\n\nFour.": "Four.",
    "\n<think>\n\n</think>Four.": "Four.",
    "<thought>Add.</thought>Four.": "Four.",
    "[THINK]Add.[/THINK]Four.": "Four.",
    "<think></think>\n<think>Add.</think><b>Four</b>": "<b>Four</b>",
    "<think>Add, and": "",
    "Add.\n</think>\n\nFour.": "Four.",
    'I will say "Four."</think>Four. Not </think>.': "Four. Not </think>.",
    "</think>Four.": "Four.",
    "so it is done </think> Four.": "Four.",
    "so it is done </think> 4": "4",
    "I should use <think> tags? ok\n</think>\nFour.": "Four.",
    "Not `<think>` or `</think>`.</think>Four.": "Four.",
    "<think>Not `</think>` yet.</think>Four.": "Four.",
    '<think>Say "4"</think>"4"': '"4"',
    "<think>a</think>A<think>b</think>B": "AB",
    "a</think>One.\n<think>\nb\n</think>\n\nTwo. <": "One.\nTwo. <",
    "[THINK]a[/THINK]One.[THINK]b[/THINK] Two.": "One. Two.",
    **{lead + text: text for text in ABOUT_TAGS for lead in ("", "<think>a</think>", "a\n</think>\n")},
    **{text: text for text in ("Four.", "<", "<b>Four</b>", "[1] Four", "Use `</think>` here.")},
    **{text: text for text in ("The tag </think> ends it.", "So:\n<think>\nAdd.\n</think>")},
}


@pytest.mark.parametrize("text", SPLITS)
@settings(max_examples=5, deadline=None)
@given(cuts=st.sets(st.integers(1, 70)))
@example(cuts=set(range(1, 70)))
def test_only_the_answer_is_streamed_wherever_the_pieces_end(text, cuts):
    async def stream():
        answer, ends = AnswerFilter(collecting(pieces), may_be_thinking=True), sorted(cuts)
        for start, end in zip([0, *ends], [*ends, None], strict=True):
            await answer.hear(text[start:end])
        await answer.finish(reply.text)

    pieces, reply = [], without_reasoning(Reply(text), thinks_first=True)
    trio.run(stream)
    assert "".join(pieces) == reply.text == SPLITS[text]


def test_later_reasoning_is_kept_as_thinking_even_if_it_is_cut_short():
    reply = without_reasoning(Reply("<think>a</think>One.<think>b</think> Two.<think>c", truncated=True))
    assert (reply.text, reply.thinking) == ("One. Two.", "a\nb\nc")


@pytest.mark.parametrize("text", ["<think>Add them up.</think>\nFour.", "Add them up.\n</think>\n\nFour."])
async def test_tagged_reasoning_is_thinking_and_is_counted(ask, text):
    pieces = []
    reply = await ask(Say(text, usage=None), on_text=collecting(pieces))
    assert ("".join(pieces), reply.text, reply.thinking) == ("Four.", "Four.", "Add them up.")
    assert reply.usage.output_tokens > 8


async def heard_before_it_breaks(model, server, say):
    """What was passed on while the reply was still arriving."""
    pieces, server.script = [], [replace(say, broken="end")]
    with pytest.raises(Exception, match="middle of a reply"):
        await model.request(HELLO, collecting(pieces))
    return "".join(pieces)


@only("chat")
async def test_text_is_held_back_only_until_the_model_is_known_not_to_think_first(model, server):
    assert await heard_before_it_breaks(model, server, Say("Some text")) == ""
    assert await heard_before_it_breaks(model, server, Say("Some text", thinking="Hmm.")) == "Some text"
    assert await heard_before_it_breaks(model, server, Say("Hmm.</think>Some text")) == "Some text"
    server.script = ['{"city": "</think>"}', Call("note"), "Plain."]
    assert (await model.request(TYPED, ignore)).text == '{"city": "</think>"}'
    await model.request(HELLO, ignore)
    assert model.thinks_first is None
    await model.request(HELLO, ignore)
    assert await heard_before_it_breaks(model, server, Say("Some text")) == "Some text"


@only("chat")
async def test_a_model_that_thinks_first_has_no_answer_if_it_is_cut_short(model, server):
    pieces, server.script = [], ["Hmm.</think>One.", Say("Hmm, and", truncated=True), "Three."]
    replies = [await model.request(HELLO, collecting(pieces)) for _ in range(3)]
    assert [reply.text for reply in replies] == ["One.", "", "Three."]
    assert (replies[1].thinking, "".join(pieces)) == ("Hmm, and", "One.Three.")


@only("chat")
async def test_the_config_can_say_whether_a_model_thinks_first(ask):
    assert (await ask("A\n</think>B", thinks_first=False)).text == "A\n</think>B"
    assert (await ask(Say("Hmm, and", truncated=True), thinks_first=True)).text == ""


@only("chat")
@pytest.mark.parametrize(
    ("event", "usage"),
    [
        ({"usage": {"prompt_tokens": 30, "completion_tokens": 5, "total_tokens": 95}}, Usage(30, 65)),
        ({"usage": {"prompt_tokens": 30, "completion_tokens": 5, "num_cached_tokens": 8}}, Usage(30, 5, 8)),
        ({"x_groq": {"usage": {"prompt_tokens": 30, "completion_tokens": 5}}}, Usage(30, 5)),
    ],
)
async def test_usage_is_found_wherever_the_server_puts_it(ask, event, usage):
    assert (await ask(chat({"content": "Hi"}, **event))).usage == usage


async def test_thinking_that_shows_only_in_the_total_is_charged_and_spends_the_budget(server, location):
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 2100}
    server.script = lambda body: chat({"content": "Hi"}, usage=usage)
    model = {"provider": "openai", "model": "m", "base_url": server.openai_url}

    async def ask_twice(cycle):
        await cycle.say(await cycle.ask())
        await cycle.ask("Again.")

    models = {"default": model | {"price": {"input": 0, "output": 500}}}
    limits = {"retries": 0, "cycle": {"tokens": 1000}}
    with swarm_of(location, {"A": ask_twice}, models=models, limits=limits) as swarm:
        swarm.send("Ops:A", "Go")
        summary = await swarm.run()
    assert (summary.output_tokens, summary.cost, len(server.requests)) == (2000, 1, 1)
    assert "cycle.tokens" in summary.dead[1]


@only("chat")
async def test_opaque_fields_go_back_as_one_message_would_have_held_them(ask, server):
    def detail(**keys):
        return {"reasoning_details": [{"index": 0, "format": "f"} | keys]}

    sealed = [{"type": "reasoning.encrypted", "data": data} for data in ("x", "y")]
    deltas = [
        detail(type="reasoning.text", text="", signature="") | {"reasoning": None, "channel": "analysis"},
        *[detail(type="reasoning.text", text="ha") | {"reasoning": "ha", "seal": {"by": "me"}}] * 2,
        detail(type="reasoning.text", signature="signed"),
        *(detail(**item) for item in sealed),
        CALL | {"reasoning_details": [], "annotations": [{"type": "url_citation"}]},
    ]
    reply = await ask(chat(*deltas))
    await ask("Done.", after(reply, "ok"))
    sent = server.requests[-1]["messages"][2]
    whole = [{"type": "reasoning.text", "text": "haha", "signature": "signed"}, *sealed]
    assert sent.pop("reasoning_details") == [{"index": 0, "format": "f"} | item for item in whole]
    assert (reply.thinking, sent.pop("reasoning"), sent.pop("seal")) == ("haha", "haha", {"by": "me"})
    assert sent.keys() == {"role", "content", "tool_calls"}


@only("chat")
async def test_content_in_parts_is_split_and_goes_back_in_parts(ask, server):
    def thinking(text):
        return {"type": "thinking", "thinking": [{"type": "text", "text": text}]}

    pieces, text = [], {"type": "text", "text": "Four"}
    deltas = [{"content": [thinking("Add ")]}, {"content": [thinking("them."), text]}, {"content": "."}, CALL]
    reply = await ask(chat(*deltas), on_text=collecting(pieces))
    assert (pieces, reply.text, reply.thinking) == (["Four", "."], "Four.", "Add them.")
    await ask("Done.", after(reply, "ok"))
    assert server.requests[-1]["messages"][2]["content"] == [thinking("Add them."), text | {"text": "Four."}]


@only("anthropic")
async def test_thinking_is_left_out_from_where_the_prompt_was_changed(ask, server):
    async def step(request):
        reply = await ask(Say(calls=[Call("note")], thinking="Hmm."), request)
        return after(reply, "A long result.", request=request)

    async def signed(request):
        await ask("Done.", request)
        replies = [message for message in server.requests[-1]["messages"] if message["role"] == "assistant"]
        return [reply["content"][0]["type"] == "thinking" for reply in replies]

    request = await step(await step(await step(HELLO)))
    assert await signed(request) == [True, True, True]
    turns = list(request.turns)
    turns[3] = replace(turns[3], text="See block 7.")
    compacted = Request(tuple(turns), HELLO.tools)
    assert await signed(compacted) == [True, False, False]
    assert await signed(await step(compacted)) == [True, False, False, True]
    assert await signed(replace(request, tools=())) == [False] * 3
    assert await signed(replace(request, turns=(Turn("system", "Other."), *request.turns[1:]))) == [False] * 3


@pytest.mark.parametrize("api", ["responses", "anthropic"])
async def test_reasoning_goes_back_within_its_ask_and_never_into_another(api, server, location):
    server.script = [Say(calls=[Call("scratch_read")], thinking="Hmm."), Say("One.", thinking="Aha."), "Two."]
    model = {
        "anthropic": {"provider": "anthropic", "base_url": server.anthropic_url},
        "responses": {"provider": "openai", "base_url": server.openai_url, "api": "responses"},
    }[api]
    messages = [{"to": "Ops:A", "text": text} for text in ("First", "Second")]
    with swarm_of(location, {"A": {}}, models={"default": model | {"model": "m"}}, input=messages) as swarm:
        assert said(await swarm.run()) == ["One.", "Two."]
    _, within, later = map(json.dumps, server.requests)
    assert "Hmm." in within and "One." in later and "Hmm." not in later and "Aha." not in later
