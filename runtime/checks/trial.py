"""Small requests of each kind that a swarm makes of a model. No tool is run."""

from collections.abc import Sequence

import trio
from pydantic import BaseModel, ValidationError

from brains.models.base import (
    Model,
    ModelError,
    ModelRefused,
    ModelUnavailable,
    Reply,
    Request,
    ToolSpec,
    Turn,
)

REPLY_WAIT = 300.0

_SYSTEM = Turn("system", "This is a test of your connection. Do just what you are asked.")
_PROBE = ToolSpec(
    "connection_test",
    "Tests the connection, and returns a number.",
    {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]},
)


class _Answer(BaseModel):
    total: int


async def try_typed_answer(model: Model, is_needed: bool) -> str | None:
    """What was amiss in the model's answer, if anything. Its failure is raised if such answers are needed."""
    question = Turn("user", "What is the total of 2 and 3?")
    try:
        reply = await _ask(model, Request((_SYSTEM, question), schema=_Answer.model_json_schema()))
    except (ModelRefused, ModelUnavailable):
        raise
    except ModelError as error:
        if is_needed:
            raise
        await _ask(model, Request((_SYSTEM, question)))
        return f"a request for a typed answer failed. {error}"
    try:
        _Answer.model_validate_json(reply.text)
    except ValidationError:
        return f"asked for JSON of a given type, it {_did(reply, 'Choose a stronger model.')}"
    return None


async def try_tool_call(model: Model, tools: Sequence[ToolSpec]) -> str | None:
    """What was amiss in a tool call. A brain's `tools` are offered too, as a server may refuse them."""
    tools = (_PROBE, *(tool for tool in tools if tool.name != _PROBE.name))
    turns = (_SYSTEM, Turn("user", f'Call {_PROBE.name} with the word "hello". Then tell me its result.'))
    reply = await _ask(model, Request(turns, tools))
    if not reply.calls:
        cure = "Check that its server has tool calls turned on, or choose a stronger model."
        return f"asked to call a tool, it {_did(reply, cure)}"
    called = Turn("assistant", reply.text, reply.calls, native=reply.native)
    results = [Turn("tool", "42", call_id=call.id) for call in reply.calls]
    await _ask(model, Request((*turns, called, *results), tools))
    return next((f"its tool call was malformed. {call.error}" for call in reply.calls if call.error), None)


def _did(reply: Reply, cure: str) -> str:
    if reply.truncated and not reply.text:
        return "ran out of tokens. Raise `max_tokens`."
    return f"wrote {reply.text[:60]!r}{'…' * (len(reply.text) > 60)}. {cure}"


async def _ask(model: Model, request: Request) -> Reply:
    async def ignore(text: str) -> None:
        pass

    with trio.move_on_after(REPLY_WAIT):
        return await model.request(request, ignore)
    raise ModelUnavailable(f"no answer in {REPLY_WAIT:g} s")
