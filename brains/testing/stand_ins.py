"""Stand-ins for a model, the clock and the embedder."""

import json
import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from brains.facts.question import request_for
from brains.models.base import Model, OnText, Reply, Request, ToolCall, Usage

Line = str | ToolCall | list[ToolCall] | BaseModel | dict[str, Any] | Reply | Exception


class ScriptedModel(Model):
    """A model that answers with each of `lines` in turn, and keeps the `requests` that it got.

    A line is text, a `ToolCall` or a list of them, a typed result, a `Reply`, or an exception to raise. It
    may also be a function of the request that returns a line, which then answers all further requests.
    `context` is the size in tokens that the model claims to have.

    In a swarm, the compactor asks too. It takes no line that is plain text or a tool call: it is told that
    there are no facts, and its request is not kept.
    """

    def __init__(self, *lines: Line | Callable[[Request], Line], context: int = 32_000) -> None:
        super().__init__(Model.Options(context=context))
        self.requests: list[Request] = []
        self._lines = list(lines)

    async def request(self, request: Request, on_text: OnText) -> Reply:
        """Answer `request` with the next line, and pass its text to `on_text`.

        Raises `AssertionError` if no line is left.
        """
        if request.schema == request_for("batch", "").schema and not self._may_have_facts():
            return Reply('{"facts": []}')
        self.requests.append(request)
        if not self._lines:
            raise AssertionError(f"The script has no line for request {len(self.requests)}.")
        line = self._lines[0]
        if not callable(line):
            del self._lines[0]
        reply = self._reply(line(request) if callable(line) else line)
        await on_text(reply.text)
        asked = sum(self.count_tokens(turn.text) for turn in request.turns)
        return (
            replace(reply, usage=Usage(asked, self.count_tokens(reply.text)))
            if reply.usage == Usage()
            else reply
        )

    def _may_have_facts(self) -> bool:
        match self._lines:
            case []:  # A model that was given no lines is there to show that nothing asks it.
                return not self.requests
            case [ToolCall() | list(), *_]:
                return False
            case [str(text), *_]:
                return "{" in text
        return True

    def _reply(self, line: Line) -> Reply:
        match line:
            case Exception():
                raise line
            case Reply():
                return line
            case ToolCall():
                return self._reply([line])
            case list():
                prefix = f"call{len(self.requests)}"
                return Reply(calls=tuple(replace(c, id=c.id or f"{prefix}_{n}") for n, c in enumerate(line)))
            case BaseModel():
                return Reply(line.model_dump_json())
        return Reply(line if isinstance(line, str) else json.dumps(line))


class Clock:
    """A clock for `clock=` that stands still at `now` until it is moved."""

    def __init__(self, now: datetime = datetime(2026, 3, 1, 9, tzinfo=UTC)) -> None:
        self.now = now

    def __call__(self) -> datetime:
        return self.now

    def advance(
        self,
        *,
        weeks: float = 0,
        days: float = 0,
        hours: float = 0,
        minutes: float = 0,
        seconds: float = 0,
        milliseconds: float = 0,
        microseconds: float = 0,
    ) -> datetime:
        """Move the clock on, and return the new time: `clock.advance(days=8)`.

        `weeks`, `days`, `hours`, `minutes`, `seconds`, `milliseconds` and `microseconds` are added up.
        """
        self.now += timedelta(days, seconds, microseconds, milliseconds, minutes, hours, weeks)
        return self.now


class WordEmbedder:
    """An embedder with no model: texts are close when they share words.

    `name` is what the store records, and `dimension` the length of its vectors.
    """

    def __init__(self, name: str = "words", dimension: int = 256) -> None:
        self.name = name
        self.dimension = dimension

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """An array with one vector of length 1 for each of `texts`."""
        vectors = np.zeros((len(texts), self.dimension), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for word in re.findall(r"\w+", text.casefold()) or [""]:
                vector += _direction(word, self.dimension)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors


@lru_cache(maxsize=50_000)
def _direction(word: str, dimension: int) -> NDArray[np.float32]:
    return np.random.default_rng(zlib.crc32(word.encode())).standard_normal(dimension, np.float32)
