"""A question whose instructions, examples and schema are in a TOML file beside this one."""

import json
import tomllib
from collections.abc import Awaitable, Callable
from functools import cache
from importlib.resources import files
from typing import Any

from pydantic_core import from_json

from brains.facts.fact import Note
from brains.models.base import Reply, Request, Turn

Ask = Callable[[Request], Awaitable[Reply]]


async def put(ask: Ask, question: str, text: str, note: Note = lambda _: None) -> dict[str, Any]:
    """The model's answer, or as much of it as can be read. If that is not all, there is a `note`."""
    reply = await ask(request_for(question, text))
    answer = answer_in(reply)
    if reply.truncated:
        note("The model's reply was cut short at `max_tokens`, so facts may be missing.")
    elif not answer:
        note("The model's reply was not the JSON that it was asked for, so nothing was learned from it.")
    return answer


def request_for(question: str, text: str) -> Request:
    turns, schema = _load(question)
    return Request((*turns, Turn("user", text)), schema=schema)


def answer_in(reply: Reply) -> dict[str, Any]:
    _, brace, rest = reply.text.partition("{")
    try:
        answer: dict[str, Any] = from_json(brace + rest, allow_partial=True, cache_strings="keys")
    except (ValueError, TypeError):
        return {}
    return answer


@cache
def _load(question: str) -> tuple[list[Turn], dict[str, Any]]:
    prompt = tomllib.loads(files(__package__).joinpath(f"{question}.toml").read_text("utf-8"))
    turns = [Turn("system", prompt["instructions"])]
    for example in prompt["examples"]:
        answer = json.dumps(example["answer"], ensure_ascii=False)
        turns += [Turn("user", example["text"]), Turn("assistant", answer)]
    return turns, prompt["schema"]
