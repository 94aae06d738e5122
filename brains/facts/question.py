"""A question whose instructions, examples and schema are in a TOML file beside this one."""

import json
import tomllib
from collections.abc import Awaitable, Callable
from functools import cache
from importlib.resources import files
from typing import Any

from pydantic_core import from_json

from brains.models.base import Reply, Request, Turn

Ask = Callable[[Request], Awaitable[Reply]]


async def put(ask: Ask, question: str, text: str) -> dict[str, Any]:
    """The model's answer, or as much of it as can be read."""
    turns, schema = _load(question)
    reply = await ask(Request((*turns, Turn("user", text)), schema=schema))
    _, brace, rest = reply.text.partition("{")
    try:
        answer: dict[str, Any] = from_json(brace + rest, allow_partial=True)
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
