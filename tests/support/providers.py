"""The hosted providers by the name of their API, and small requests for them."""

import json

import pytest

from brains.models.anthropic import AnthropicModel
from brains.models.base import Request, ToolSpec, Turn
from brains.models.openai import OpenAIModel

KEY = "sk-very-secret"
NOTE = ToolSpec("note", "Keep a note.", {"type": "object", "properties": {"text": {"type": "string"}}})
HELLO = Request((Turn("system", "Be brief."), Turn("user", "Hello")), (NOTE,))
TYPED = Request(HELLO.turns, schema={"type": "object", "required": ["city"]})


def only(*apis):
    return pytest.mark.parametrize("api", apis)


def make(api, **options):
    """With None for `api`, it is an OpenAI model that chooses for itself."""
    if api == "anthropic":
        return AnthropicModel(AnthropicModel.Options(model="m", **options))
    return OpenAIModel(OpenAIModel.Options(model="m", api=api, **options))


def url_for(api, server):
    return server.anthropic_url if api == "anthropic" else server.openai_url


def collecting(pieces):
    async def collect(text):
        pieces.append(text)

    return collect


async def ignore(text):
    pass


def after(reply, *results, request=HELLO):
    """The request that follows a reply. What is native to it has been through JSON, as in the journal."""
    spoken = Turn("assistant", reply.text, reply.calls, native=json.loads(json.dumps(reply.native)))
    answers = [Turn("tool", text, call_id=call.id) for call, text in zip(reply.calls, results, strict=True)]
    return Request((*request.turns, spoken, *answers), request.tools)
