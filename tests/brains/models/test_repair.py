import json
import re
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brains.models.base import Reply, Request, ToolCall, ToolSpec, Turn
from brains.models.repair import RawCall, repair

REQUEST = Request((Turn("assistant", "", (ToolCall("note", id="old"),)),), (ToolSpec("note", "", {}),))
CALL = '{"name": "note", "arguments": {"text": "a"}}'

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)
objects = st.dictionaries(st.text(), values, max_size=3)
shards = [
    *"{}[]\"',:\\\n\0\ud800",
    "NaN",
    "1e999",
    '"a"',
    "```",
    "<tool_call>",
    "</tool_call>",
    "<think>",
    '{"a":' * 400,
    "}" * 400,
    "note",
    "old",
    CALL,
]
noise = st.lists(st.sampled_from(shards) | st.text(max_size=3), max_size=10).map("".join)


def call_with(arguments, name="note", truncated=False):
    return repair(Reply(truncated=truncated), [RawCall(name, arguments)], REQUEST).calls[0]


@pytest.mark.parametrize(
    "arguments",
    [
        {"text": "a,}\nb"},
        '{"text": "a,}\nb"}',
        '{"text": "a,}\\nb",}',
        "{'text': 'a,}\\nb'}",
        '```json\n{"text": "a,}\\nb"}\n```',
        '{}{"text": "a,}\\nb"}',
        json.dumps(json.dumps({"text": "a,}\nb"})),
    ],
)
def test_a_fault_of_form_is_mended(arguments):
    call = call_with(arguments, "functions.Note")
    assert (call.name, call.arguments, call.error) == ("note", {"text": "a,}\nb"}, None)


@pytest.mark.parametrize(
    "arguments", ["[1]", '{"n": NaN}', '{"a": 1}{"a": 2}', "hello", "[" * 5000, 7], ids=type
)
def test_what_is_not_one_object_is_an_error_for_the_model(arguments):
    assert "JSON object" in call_with(arguments).error


def test_a_backslash_never_becomes_a_control_character_that_json_lacks():
    assert call_with(r'{"pattern": "(a)\1"}').error and call_with(r'{"path": "C:\apps"}').error
    assert call_with(r"{'path': 'C:\\apps'}").arguments == {"path": "C:\\apps"}


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [('{"a":' * 500 + "1" + "}" * 500, "Flatten"), (json.dumps({"a": "x" * 10**6}), "shorten")],
    ids=["deep", "huge"],
)
def test_arguments_past_the_limits_of_the_store_are_an_error_for_the_model(arguments, cure):
    call = call_with(arguments)
    assert call.arguments == {} and cure in call.error


def test_brackets_in_the_prose_are_not_taken_for_an_object():
    request = Request((), schema={"type": "object"})
    assert repair(Reply('As [1] says: {"a": 2}'), [], request).text == '{"a": 2}'


def test_no_arguments_are_fine_unless_the_reply_was_cut():
    assert call_with("").error is None
    assert "token limit" in call_with("", truncated=True).error


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        (CALL, ""),
        (f"[TOOL_CALLS][{CALL}]", ""),
        ("<|python_tag|>" + CALL.replace("arguments", "parameters"), ""),
        (f"Noting. <tool_call>\n{CALL}\n</tool_call>", "Noting."),
        (f"Noting.\n```json\n{CALL}\n```", "Noting."),
    ],
)
def test_a_call_inside_the_text_is_found(text, rest):
    reply = repair(Reply(text), [], REQUEST)
    assert (reply.text, [(call.name, call.arguments) for call in reply.calls]) == (
        rest,
        [("note", {"text": "a"})],
    )


@pytest.mark.parametrize(
    "text",
    [f"You sent {CALL} before.", CALL.replace("note", "Ana"), '{"name": "note"}', "Use <tool_call>.", "[]"],
)
def test_text_that_only_looks_like_a_call_stays_text(text):
    assert repair(Reply(text), [], REQUEST) == Reply(text)


def test_a_tagged_call_that_is_cut_short_is_an_error():
    [call] = repair(Reply(f"<tool_call>{CALL[:-4]}"), [], REQUEST).calls
    assert (call.name, call.arguments, bool(call.error)) == ("note", {}, True)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('Here: {"a": [1]}. Enjoy!', '{"a": [1]}'),
        ('"a {} b"', '"a {} b"'),
        ('{"a": {"b": 1}', '{"a": {"b": 1}'),
    ],
)
def test_an_answer_to_a_schema_loses_only_the_prose_around_it(text, found):
    assert repair(Reply(text), [], Request((), schema={})).text == found


@seeded
@given(objects, st.booleans(), st.data())
def test_whole_arguments_are_unchanged_and_cut_ones_are_never_guessed(arguments, ascii, data):
    text = json.dumps(arguments, ensure_ascii=ascii)
    assert call_with(text).arguments == arguments
    assert call_with(text[: data.draw(st.integers(1, len(text) - 1))]).error


@seeded
@given(objects, st.sampled_from([repr, json.dumps]), st.sampled_from(["{}", "```json\n{}\n```", " {}\n"]))
def test_mended_arguments_are_those_that_were_meant(arguments, spell, frame):
    call = call_with(frame.format(spell(arguments)))
    assert call.arguments == arguments or (call.error and "```" in repr(arguments))


@seeded
@given(noise, st.lists(st.builds(RawCall, noise, noise | values, noise), max_size=3), st.booleans())
def test_whatever_arrives_can_be_sent_back(text, raw_calls, truncated):
    reply = repair(Reply(text, truncated=truncated), raw_calls, Request(REQUEST.turns, REQUEST.tools, {}))
    assert len({"old", *(call.id for call in reply.calls)}) == len(reply.calls) + 1 > len(raw_calls)
    for call in reply.calls:
        assert re.fullmatch(r"[\w-]{1,64} [\w-]{1,64}", f"{call.name} {call.id}", re.ASCII)
        assert isinstance(call.arguments, dict)
    json.dumps(asdict(reply), ensure_ascii=False, allow_nan=False).encode()
