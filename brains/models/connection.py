"""The way to a model's server: its key, its proxy, and what it means when the way fails."""

import contextlib
import json
from collections.abc import AsyncIterator, Callable, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import SplitResult, parse_qsl

import trio

from brains.models.base import ModelError, ModelRefused, ModelUnavailable, OnText
from brains.models.exchange import Exchange, Json
from brains.models.failures import failure, one_line, status_of
from ltm.limits import encodable
from ltm.proxies import UnusableProxy, proxy_for, transport_through

if TYPE_CHECKING:
    import httpx2

_DRAIN = 0.25
_LARGEST_EVENT = 64_000_000  # Bytes. The last event of the Responses API repeats the tools and the reply.
_PLAIN_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "anthropic-version"}
_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class ServerClient:
    """An SDK's client for one server. Making it imports the SDK, which takes a while, and sends nothing.

    `connect` takes the client's settings, and gives the SDK and its client. `who` begins each error.
    """

    def __init__(
        self,
        connect: Callable[..., tuple[Any, Any]],
        who: str,
        url: SplitResult,
        key: str,
        timeout: float,
        at_home: bool,
    ) -> None:
        import httpx2
        from socksio import SOCKSError

        self._who, self._key, self._at_home = who, key, at_home
        self._proxy = proxy_for(url.geturl())
        try:
            transport = transport_through(self._proxy)
        except UnusableProxy as error:
            raise ModelRefused(f"{who} cannot be reached: {error}.") from None
        self._sdk, self._client = connect(
            api_key=key or "none",
            base_url=url.geturl().partition("?")[0],
            default_query=dict(parse_qsl(url.query)),
            max_retries=0,
            timeout=httpx2.Timeout(timeout, connect=min(10, timeout)),
            http_client=httpx2.AsyncClient(
                transport=transport, event_hooks={"request": [] if at_home else [self._keep_credentials_home]}
            ),
        )
        of_http = httpx2.HTTPError, httpx2.StreamError, SOCKSError
        self._network_errors = self._sdk.APIConnectionError, *of_http, OSError
        if self._proxy:
            self._who += f", through {self._proxy},"

    async def close(self) -> None:
        await self._client.close()

    async def send(self, body: Json, exchange: Exchange, on_text: OnText) -> None:
        """Post the body, and feed the reply to the exchange until it is whole.

        Raises a `ModelError`, or an `Objection`.
        """
        try:
            response = await self._post(exchange.path, body)
        except self._sdk.APIStatusError as error:
            if not exchange.recover(self._without_key(error.body)):
                raise self._failure(error.status_code, error.body, error.response.headers) from None
            return
        try:
            if "text/event-stream" in response.headers.get("content-type", ""):
                await self._read_stream(response, exchange, on_text)
            else:
                await self._read_whole(response, exchange, on_text)
        finally:
            with trio.move_on_after(1, shield=True):
                await response.aclose()
        if exchange.stop_reason is None:
            raise ModelUnavailable(f"{self._who} ended its stream in the middle of a reply.")

    async def fetch(self, url: str) -> Any:
        """The JSON at a URL of this server, or None if it has none there."""
        with contextlib.suppress(self._sdk.APIError, *self._network_errors, ValueError):
            return await self._client.get(url, cast_to=object)

    async def _keep_credentials_home(self, request: "httpx2.Request") -> None:
        """Drop what the SDK took from the environment for its own provider."""
        for name in set(request.headers) - _PLAIN_HEADERS - {"user-agent"}:
            del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    async def _post(self, path: str, body: Json) -> "httpx2.Response":
        # Encoded here, as the SDK would first walk through all of it in Python.
        content = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()
        try:
            stream = await self._client.post(
                path, content=content, cast_to=object, stream=True, stream_cls=self._sdk.AsyncStream[object]
            )
        except self._network_errors as error:
            raise self._unreached(error) from None
        response: httpx2.Response = stream.response
        return response

    def _unreached(self, error: Exception) -> ModelError:
        import httpx2

        cause = error.__cause__ or error
        if isinstance(error, self._sdk.APITimeoutError) and not isinstance(cause, httpx2.ConnectTimeout):
            return ModelUnavailable(f"{self._who} did not answer in time. Raise `timeout` if it is slow.")
        if self._proxy is None:
            cure = "Check the network." if self._at_home else "Check that it runs, and `base_url`."
            return ModelUnavailable(f"{self._who} cannot be reached. {cure}")
        # Only the proxy's own status line is quoted: the other errors may repeat its password.
        status = str(cause) if isinstance(cause, httpx2.ProxyError) and str(cause)[:3].isdigit() else ""
        kind = ModelRefused if status.startswith(("403", "407")) else ModelUnavailable
        return kind(
            f"{self._who} cannot be reached ({one_line(status or type(cause).__name__)}). "
            "Check the proxy, or add the server to NO_PROXY."
        )

    async def _read_stream(self, response: "httpx2.Response", exchange: Exchange, on_text: OnText) -> None:
        import httpx2

        events = aiter(httpx2.EventSource(response, max_event_size=_LARGEST_EVENT))
        try:
            while not exchange.ended and (data := await self._next(events)) is not None:
                if data.strip() == "[DONE]":
                    exchange.stop_reason, exchange.ended = exchange.stop_reason or "stop", True
                elif text := self._feed(exchange, data):
                    await on_text(encodable(text))
        finally:
            # Only an exception from the innermost read unwinds all of the HTTP client's nested generators.
            # After a whole reply, reading on to the end lets the connection serve the next request.
            with trio.move_on_after(_DRAIN * exchange.ended), contextlib.suppress(Exception):
                async for _ in events:
                    pass

    async def _next(self, events: AsyncIterator["httpx2.ServerSentEvent"]) -> str | None:
        try:
            event = await anext(events, None)
        except self._network_errors as error:
            raise self._broken_off(error) from None
        return None if event is None else event.data

    def _feed(self, exchange: Exchange, data: str) -> str:
        try:
            event = json.loads(data or "{}", strict=False)
            return "" if self._is_error(exchange, event) else exchange.feed(event)
        except _UNREADABLE:
            raise ModelUnavailable(f"{self._who} sent a stream that cannot be read.") from None

    async def _read_whole(self, response: "httpx2.Response", exchange: Exchange, on_text: OnText) -> None:
        """Some servers and gateways ignore `stream`."""
        try:
            whole = json.loads(await response.aread(), strict=False)
            events = [] if self._is_error(exchange, whole) else exchange.events_of(whole)
            text = "".join(exchange.feed(event) for event in events)
        except self._network_errors as error:
            raise self._broken_off(error) from None
        except _UNREADABLE:
            raise ModelRefused(f"{self._who} did not answer as a model does. Check `base_url`.") from None
        if text:
            await on_text(encodable(text))

    def _is_error(self, exchange: Exchange, event: Any) -> bool:
        """Whether an event is an error that the exchange has made the best of. Any other error is raised."""
        event = event[0] if isinstance(event, list) else event
        error = event.get("error") or (event.get("response") or {}).get("error")
        if not error and event.get("type") != "error":
            return False
        if not exchange.recover(self._without_key(error)):
            raise self._failure(status_of(error or event), error or event, {})
        return True

    def _broken_off(self, error: Exception) -> ModelError:
        return ModelUnavailable(f"{self._who} broke off its reply ({type(error).__name__}).")

    def _failure(self, status: int, said: Any, headers: Mapping[str, str]) -> Exception:
        return failure(self._who, status, self._without_key(said), headers)

    def _without_key(self, said: Any) -> Any:
        if isinstance(said, dict):
            return {key: self._without_key(value) for key, value in said.items()}
        if isinstance(said, list):
            return [self._without_key(item) for item in said]
        return said.replace(self._key, "***") if isinstance(said, str) and self._key else said
