"""What the providers that stream from a server have in common."""

import contextlib
import json
import os
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import parse_qsl, urlsplit

import trio
from pydantic import ConfigDict, Field, JsonValue, PositiveFloat, SecretStr, field_serializer, field_validator

from brains.models.base import Model, ModelRefused, ModelUnavailable, OnText, Reply, Request, Turn, Usage
from brains.models.failures import failure, status_of
from brains.models.repair import RawCall, plain_json, repair
from ltm.limits import encodable

if TYPE_CHECKING:
    import httpx2

Json = dict[str, Any]

_OLLAMA_PORT = 11434
_DRAIN = 0.25
_PLAIN_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "anthropic-version"}


class Reader(ABC):
    """Builds one reply from the events of its stream."""

    stop_reason: str | None = None
    ended = False
    """Whether the last event has come, whatever then becomes of the connection."""

    @abstractmethod
    def feed(self, event: Json) -> str:
        """Take an event, and give the text that it adds."""

    @abstractmethod
    def result(self) -> tuple[Reply, list[RawCall]]: ...


class HostedModel(Model):
    """A model behind an HTTP API. The SDK makes the connection; we build the body, so a trace can show it."""

    class Options(Model.Options):
        model_config = ConfigDict(hide_input_in_errors=True)

        model: str = Field(min_length=1)
        base_url: str | None = Field(default=None, repr=False)
        api_key: SecretStr | None = None
        temperature: float | None = Field(default=None, ge=0, allow_inf_nan=False)
        timeout: PositiveFloat = 300.0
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
    path: ClassVar[str]

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._url = urlsplit(options.base_url or self.home)
        self._at_home = self._url[:2] == urlsplit(self.home)[:2]
        self._who = f"Model {options.model} at {self._url.netloc}"
        self._opening = trio.Lock()
        self._sdk: Any = None
        self._client: Any = None

    @abstractmethod
    def _connect(self, **settings: Any) -> tuple[Any, Any]:
        """Import the SDK, and give it and its client."""

    @abstractmethod
    def _body(self, system: str, turns: list[Turn], request: Request) -> Json: ...

    @abstractmethod
    def _reader(self) -> Reader: ...

    @property
    def context(self) -> int:
        if self._at_home:
            return self.options.context or self.home_context
        # Ollama silently cuts a prompt that is longer than its own default.
        return self.options.context or (4096 if self._url.port == _OLLAMA_PORT else super().context)

    @property
    def max_tokens(self) -> int:
        # Reasoning counts as output, so the providers' own models need more room.
        return self.options.max_tokens or min(16384 if self._at_home else 4096, self.context // 4)

    def body(self, request: Request) -> Json:
        """The JSON that a request sends. Traces show it."""
        body = {
            "model": self.options.model,
            **self._body(*_system_and_turns(request), request),
            "temperature": self.options.temperature,
            **self.options.extra,
            "stream": True,
        }
        sent: Json = plain_json({key: value for key, value in body.items() if value is not None})
        return sent

    async def open(self) -> None:
        async with self._opening:
            if self._client is None:
                self._sdk, self._client = await trio.to_thread.run_sync(self._open)

    async def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            await client.close()

    async def request(self, request: Request, on_text: OnText) -> Reply:
        if self._client is None:
            await self.open()
        body, reader = self.body(request), self._reader()
        async with self._events(body, reader) as events:
            while not reader.ended and (data := await self._next(events)) is not None:
                if text := self._feed(reader, data):
                    await on_text(encodable(text))
        if reader.stop_reason is None:
            raise ModelUnavailable(f"{self._who} ended its stream in the middle of a reply.")
        reply, calls = reader.result()
        written = reply.thinking + reply.text + "".join(f"{call.name}{call.arguments}" for call in calls)
        usage = Usage(
            reply.usage.input_tokens or self.count_tokens(json.dumps(body, ensure_ascii=False)),
            reply.usage.output_tokens or self.count_tokens(written),
            reply.usage.cached_tokens,
        )
        return repair(replace(reply, usage=usage), calls, request)

    @property
    def _key(self) -> str:
        given = self.options.api_key.get_secret_value() if self.options.api_key else ""
        return (given or (os.environ.get(self.key_variable, "") if self._at_home else "")).strip()

    def _open(self) -> tuple[Any, Any]:
        if self._at_home and not self._key:
            raise ModelRefused(
                f"{self._who} needs a key: set {self.key_variable}, or `api_key` in the config."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise ModelRefused(f"The API key of {self.options.model} holds a stray character: copy it again.")
        import httpx2

        return self._connect(
            api_key=self._key or "none",
            base_url=self._url.geturl().partition("?")[0],
            default_query=dict(parse_qsl(self._url.query)),
            max_retries=0,
            timeout=httpx2.Timeout(self.options.timeout, connect=min(10, self.options.timeout)),
            http_client=httpx2.AsyncClient(
                event_hooks={"request": [] if self._at_home else [self._keep_credentials_home]},
                limits=httpx2.Limits(max_connections=None),
            ),
        )

    async def _keep_credentials_home(self, request: "httpx2.Request") -> None:
        """Drop what the SDK took from the environment for its own provider."""
        for name in set(request.headers) - _PLAIN_HEADERS - {"user-agent"}:
            del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    @contextlib.asynccontextmanager
    async def _events(
        self, body: Json, reader: Reader
    ) -> AsyncIterator[AsyncIterator["httpx2.ServerSentEvent"]]:
        import httpx2

        response = await self._post(body)
        events = aiter(httpx2.EventSource(response))
        try:
            if "text/event-stream" not in response.headers.get("content-type", ""):
                raise ModelRefused(f"{self._who} did not answer with an event stream. Check `base_url`.")
            yield events
        finally:
            # Only an exception from the innermost read unwinds all of the HTTP client's nested generators.
            # After a whole reply, reading on to the end lets the connection serve the next request.
            with trio.move_on_after(_DRAIN * reader.ended), contextlib.suppress(Exception):
                async for _ in events:
                    pass
            with trio.move_on_after(1, shield=True):
                await response.aclose()

    async def _post(self, body: Json) -> "httpx2.Response":
        try:
            stream = await self._client.post(
                self.path, body=body, cast_to=object, stream=True, stream_cls=self._sdk.AsyncStream[object]
            )
        except self._sdk.APIStatusError as error:
            said = self._without_key(error.body)
            raise failure(self._who, error.status_code, said, error.response.headers) from None
        except self._sdk.APITimeoutError:
            raise ModelUnavailable(
                f"{self._who} did not answer in time. Raise `timeout` if it is slow."
            ) from None
        except self._network_errors():
            cure = "Check the network." if self._at_home else "Check that it runs, and `base_url`."
            raise ModelUnavailable(f"{self._who} cannot be reached. {cure}") from None
        response: httpx2.Response = stream.response
        return response

    async def _next(self, events: AsyncIterator["httpx2.ServerSentEvent"]) -> str | None:
        try:
            event = await anext(events, None)
        except self._network_errors() as error:
            raise ModelUnavailable(f"{self._who} broke off its reply ({type(error).__name__}).") from None
        return None if event is None else event.data

    def _feed(self, reader: Reader, data: str) -> str:
        if data.strip() == "[DONE]":
            reader.stop_reason, reader.ended = reader.stop_reason or "stop", True
            return ""
        try:
            event = json.loads(data or "{}", strict=False)
            if error := event.get("error"):
                raise failure(self._who, status_of(error), self._without_key(error), {})
            return reader.feed(event)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise ModelUnavailable(f"{self._who} sent a stream that cannot be read.") from None

    def _without_key(self, said: Any) -> Any:
        if isinstance(said, dict):
            return {key: self._without_key(value) for key, value in said.items()}
        return str(said).replace(self._key, "***") if said and self._key else said

    def _network_errors(self) -> tuple[type[Exception], ...]:
        import httpx2

        return self._sdk.APIConnectionError, httpx2.HTTPError, httpx2.StreamError, OSError


def _system_and_turns(request: Request) -> tuple[str, list[Turn]]:
    """One system text, then turns whose roles alternate: the shape that every chat template accepts."""
    system: list[str] = []
    turns: list[Turn] = []
    for turn in request.turns:
        role = "user" if turn.role == "system" else turn.role
        if turn.role == "system" and not turns:
            system.append(turn.text)
        elif not (turn.text.strip() or turn.calls or role == "tool"):
            continue
        elif turns and turns[-1].role == role != "tool" and not (turns[-1].calls or turn.native):
            turns[-1] = replace(turn, role=role, text=f"{turns[-1].text}\n\n{turn.text}")
        else:
            turns.append(replace(turn, role=role))
    if request.schema is not None:
        schema = json.dumps(request.schema, ensure_ascii=False, separators=(",", ":"))
        system.append(f"Your answer must be only JSON that fits this JSON Schema: {schema}")
    if not turns or turns[0].role != "user":
        turns.insert(0, Turn("user", "(no message)"))
    if turns[-1].role == "assistant":
        turns.append(Turn("user", "(no message)"))
    return "\n\n".join(system).strip(), turns
