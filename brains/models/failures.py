"""What a server's error means for the run, and what a person can do about it."""

import json
import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from brains.models.base import ModelError, ModelRefused, ModelUnavailable

_QUOTA = re.compile(
    r"insufficient_quota|billing_(error|hard_limit|not_active)|credit.balance|spend.limit"
    r"|API usage limits|usage_limit_exceeded",
    re.I,
)
_WRONG_KEY = re.compile(r"API.key.(not.valid|invalid|expired)|(incorrect|invalid|pass a valid).API.key", re.I)
_NO_TOOLS = re.compile(r"does not support tools|enable-auto-tool-choice")
_TOO_LONG = re.compile(r"context.(length|size|window)|prompt is too long|request_too_large", re.I)
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
}
_REFUSED_PROMPT = re.compile(r"^invalid_|_policy|_mismatch$|^context_length_exceeded$")
"""The codes with which the Responses API ends a stream that would only fail again."""


FILTERED = "The provider's content filter stopped the reply. Reword the message."


class Objection(Exception):
    """A server's error that may be about one part of a request, which could then be sent another way.

    `said` is the server's words, and `error` is what to raise if there is no other way.
    """

    def __init__(self, said: str, error: ModelError) -> None:
        self.said = said
        self.error = error

    def after(self, first: "Objection | None") -> ModelError:
        """The error to raise. If the request had been changed to meet a `first` objection, it tells both."""
        if first is not None and first.said != self.said:
            self.error.args = (f"{self.error} To the request's first form, it said: {one_line(first.said)}",)
        return self.error


def failure(who: str, status: int, body: Any, headers: Mapping[str, str]) -> ModelError | Objection:
    """The error for an HTTP status. `body` must have had its secrets removed."""
    error, message = _classified(who, status, body, headers), _message(body)
    if status not in (400, 401, 403, 404, 422, 500, 501) or _TOO_LONG.search(message):
        return error
    return Objection(f"{message} {body.get('param') or ''}" if isinstance(body, dict) else message, error)


def _classified(who: str, status: int, body: Any, headers: Mapping[str, str]) -> ModelError:
    said = f"{who} answered {status} ({one_line(_message(body))})."
    whole = json.dumps(body)
    if status == 401 or (status == 400 and _WRONG_KEY.search(whole)):  # Not quoted: servers echo part of it.
        return ModelRefused(f"{who} refused the API key ({status}). Check `api_key` in the config.")
    if status == 407:
        return ModelRefused(f"{who} was stopped by the proxy (407). Put its user and password in its URL.")
    if status == 402 or (status in (400, 403, 429) and _QUOTA.search(whole)):
        return ModelRefused(f"{said} The account's quota is spent: add credit, or raise its limit.")
    if status == 403:
        return ModelRefused(f"{said} Check that `api_key` may use this model.")
    if status in (404, 405) or status < 400 or "model_not_found" in whole:
        return ModelRefused(f"{said} Check `model` and `base_url` in the config.")
    if status == 413 or (status != 429 and _TOO_LONG.search(whole)):
        return ModelError(f"{said} Set `context` to what this model really takes.")
    if status == 429 and "Request too large" in whole:  # It exceeds a whole minute's allowance of tokens.
        return ModelError(f"{said} Lower `context` or `max_tokens`, or raise the account's rate limit.")
    if status == 400 and "Token limit reached" in whole:
        return ModelError(f"{said} Raise `max_tokens`, which includes the model's reasoning.")
    if _NO_TOOLS.search(whole):
        return ModelError(f"{said} Choose a model that can call tools, or give the brain `tools: []`.")
    transient = status in (408, 409, 429) or status >= 500
    if {"true": True, "false": False}.get(headers.get("x-should-retry", ""), transient):
        return ModelUnavailable(said, _retry_after(headers))
    if transient:
        return ModelError(f"{said} It asks that the request not be sent again.")
    return ModelError(f"{said} If it names a key of the request, change or remove that key with `extra`.")


def status_of(error: Any) -> int:
    """The HTTP status that an error inside a stream stands for."""
    if not isinstance(error, dict):
        return 500
    code = error.get("status_code") or error.get("code")
    if isinstance(code, int) and 400 <= code < 600:
        return code
    if _QUOTA.search(str(error)):
        return 402
    known = _STATUS_OF_TYPE.get(str(code)) or _STATUS_OF_TYPE.get(str(error.get("type")))
    return known or (400 if _REFUSED_PROMPT.search(str(code)) else 500)


def one_line(said: Any) -> str:
    """The start of what a server said, fit for a terminal."""
    printable = "".join(c if c.isprintable() else " " for c in str(said or "no reason given")[:400])
    return " ".join(printable.split())


def _message(body: Any) -> str:
    """The words of an error, out of whatever wraps them."""
    if isinstance(body, list):
        return "; ".join(map(_message, body))
    if not isinstance(body, dict):
        return str(body or "")
    if isinstance(body.get("loc"), list):  # A server that checks its requests with pydantic.
        return f"{'.'.join(map(str, body['loc']))}: {body.get('msg')}"
    message = next(
        (_message(body[key]) for key in ("error", "message", "detail") if body.get(key)), str(body)
    )
    # A gateway passes on the error of the server behind it, as text that may be JSON.
    if isinstance(body.get("metadata"), dict) and (cause := body["metadata"].get("raw")):
        with suppress(ValueError, TypeError, RecursionError):
            cause = json.loads(cause)
        return f"{message}: {_message(cause)}"
    return message


def _retry_after(headers: Mapping[str, str]) -> float | None:
    readings: tuple[Callable[[], float], ...] = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: (parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds(),
    )
    for read in readings:
        with suppress(KeyError, ValueError, TypeError):
            if math.isfinite(seconds := read()):
                return max(seconds, 0.0)
    return None
