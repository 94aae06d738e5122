"""What the providers that stream from a server have in common."""

import json
import os
import re
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, ClassVar
from urllib.parse import urlsplit

import trio
from pydantic import ConfigDict, Field, JsonValue, PositiveFloat, SecretStr, field_serializer, field_validator

from brains.models.base import Model, ModelRefused, OnText, Reply, Request, Usage
from brains.models.connection import ServerClient
from brains.models.exchange import Exchange, Json, Target
from brains.models.failures import Objection
from brains.models.reasoning import AnswerFilter, began_thinking, without_reasoning
from brains.models.repair import is_json, plain_json, repair
from ltm.limits import encodable

OLLAMA_PORT = 11434


class HostedModel(Model):
    """A model behind an HTTP API. The SDK makes the connection; we build the body, so a trace can show it."""

    class Options(Model.Options):
        model_config = ConfigDict(hide_input_in_errors=True)

        model: str = Field(min_length=1)
        base_url: str | None = Field(default=None, repr=False)
        api_key: SecretStr | None = None
        temperature: float | None = Field(default=None, ge=0, allow_inf_nan=False)
        timeout: PositiveFloat = 300.0
        thinks_first: bool | None = None
        extra: dict[str, JsonValue] = Field(default_factory=dict)

        @field_validator("base_url")
        @classmethod
        def _is_url(cls, url: str | None) -> str | None:
            if url is not None:
                parts = urlsplit(url)
                if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                    raise ValueError("write a whole URL, such as http://localhost:11434/v1")
                if "@" in parts.netloc:
                    raise ValueError("put the credentials in `api_key`, not in the URL")
            return url

        @field_serializer("base_url", when_used="json-unless-none")
        def _origin(self, url: str) -> str:
            """A trace keeps only this much, since a gateway's path or query may hold a token."""
            return "://".join(urlsplit(url)[:2])

    options: Options

    home: ClassVar[str]
    """The provider's own URL: the only one that gets the key in `key_variable`."""
    home_context: ClassVar[int]
    key_variable: ClassVar[str]

    avoided: frozenset[str] = frozenset()
    """The forms of request that the server is known to refuse. It grows as the server refuses them."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._url = urlsplit(options.base_url or self.home)
        self._at_home = self._url[:2] == urlsplit(self.home)[:2]
        self._who = f"Model {options.model} at {self._url.netloc}"
        self._opening = trio.Lock()
        self._connection: ServerClient | None = None
        self._watches_tags = options.thinks_first is None and not self._at_home
        self.thinks_first = None if self._watches_tags else bool(options.thinks_first)
        """Whether its replies begin inside a `<think>` tag. None until the config or a reply has told."""

    @abstractmethod
    def _connect(self, **settings: Any) -> tuple[Any, Any]:
        """Import the SDK, and give it and its client."""

    @abstractmethod
    def _api(self, avoided: frozenset[str]) -> type[Exchange]: ...

    @property
    def context(self) -> int:
        if self._at_home:
            return self.options.context or self.home_context
        # Ollama silently cuts a prompt that is longer than its own default.
        return self.options.context or (4096 if self._url.port == OLLAMA_PORT else super().context)

    @property
    def max_tokens(self) -> int:
        # Reasoning counts as output, so the providers' own models need more room.
        return self.options.max_tokens or min(16384 if self._at_home else 4096, self.context // 4)

    def body(self, request: Request, avoided: Iterable[str] | None = None) -> Json:
        """The JSON that a request sends. A trace gives what was `avoided` at the time."""
        return self._write(request, self.avoided if avoided is None else frozenset(avoided))[1]

    async def open(self) -> None:
        await self._connected()

    async def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            await connection.close()

    async def request(self, request: Request, on_text: OnText) -> Reply:
        """A request whose form the server refuses is sent again at once, in the next best form."""
        avoided, first = self.avoided, None
        while True:
            try:
                reply = await self._attempt(request, avoided, on_text)
            except Objection as objection:
                if not (form := self._form_to_avoid(request, avoided, objection.said)):
                    raise self._explained(objection, avoided).after(first) from None
                avoided, first = avoided | {form}, first or objection
            else:
                self.avoided |= avoided  # Only now is it known that the form was at fault.
                return reply

    def _form_to_avoid(self, request: Request, avoided: frozenset[str], said: str) -> str | None:
        exchange, sent = self._write(request, avoided)
        for form, pattern in exchange.refusals().items():
            if re.search(pattern, said, re.I) and self.body(request, avoided | {form}) != sent:
                return form
        return None

    def _explained(self, objection: Objection, avoided: frozenset[str]) -> Objection:
        """An objection that no other form can meet, with a better error if the provider knows one."""
        return objection

    def _write(self, request: Request, avoided: frozenset[str]) -> tuple[Exchange, Json]:
        options = self.options
        target = Target(options.model, self._url.hostname or "", self._at_home, self.max_tokens, avoided)
        exchange = self._api(avoided)(request, target)
        ours = {"model": options.model, **exchange.body(), "temperature": options.temperature}
        body = exchange.extended(ours, options.extra) | {"stream": True}
        return exchange, plain_json({key: value for key, value in body.items() if value is not None})

    async def _attempt(self, request: Request, avoided: frozenset[str], on_text: OnText) -> Reply:
        exchange, body = self._write(request, avoided)
        answer = AnswerFilter(on_text, may_be_thinking=self.thinks_first is not False)

        async def hear(text: str) -> None:
            if exchange.has_reasoning and not self.thinks_first:
                answer.may_be_thinking = False
            await answer.hear(text)

        await (await self._connected()).send(body, exchange, hear)
        reply, calls = exchange.result()
        self._check(request, exchange, reply)
        written = reply.thinking + reply.text + "".join(f"{call.name}{call.arguments}" for call in calls)
        usage = Usage(
            reply.usage.input_tokens or self.count_tokens(json.dumps(body, ensure_ascii=False)),
            reply.usage.output_tokens or self.count_tokens(written),
            reply.usage.cached_tokens,
        )
        reply = self._without_reasoning(request, reply)
        await answer.finish(encodable(reply.text))
        return repair(replace(reply, usage=usage), calls, request)

    def _check(self, request: Request, exchange: Exchange, reply: Reply) -> None:
        """Raise if a reply shows that the server did not take the request as it was sent."""

    def _without_reasoning(self, request: Request, reply: Reply) -> Reply:
        if request.schema is not None and is_json(reply.text):
            return reply  # A server that enforces a schema allows no reasoning, so this tells nothing.
        if self._watches_tags and began_thinking(reply.text):
            self.thinks_first = True
        elif self.thinks_first is None and reply.text.strip() and not reply.truncated:
            self.thinks_first = False
        return without_reasoning(reply, bool(self.thinks_first))

    async def _connected(self) -> ServerClient:
        async with self._opening:
            if self._connection is None:
                self._connection = await trio.to_thread.run_sync(self._open)
            return self._connection

    def _open(self) -> ServerClient:
        given = self.options.api_key.get_secret_value() if self.options.api_key else ""
        key = (given or (os.environ.get(self.key_variable, "") if self._at_home else "")).strip()
        if self._at_home and not key:
            raise ModelRefused(
                f"{self._who} needs a key: set {self.key_variable}, or `api_key` in the config."
            )
        if not (key.isascii() and key.isprintable()):
            raise ModelRefused(f"The API key of {self.options.model} holds a stray character: copy it again.")
        return ServerClient(self._connect, self._who, self._url, key, self.options.timeout, self._at_home)
