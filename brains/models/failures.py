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
_NO_TOOLS = re.compile(r"does not support tools|enable-auto-tool-choice")
_TOO_LONG = re.compile(r"context.(length|size|window)|prompt is too long|request_too_large", re.I)
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
}

FILTERED = "The provider's content filter stopped the reply. Reword the message."


def failure(who: str, status: int, body: Any, headers: Mapping[str, str]) -> ModelError:
    """The error for an HTTP status. `body` must have had its secrets removed."""
    said = f"{who} answered {status} ({_message(body)})."
    whole = json.dumps(body)
    if status == 401:  # Not quoted: servers echo part of the key.
        return ModelRefused(f"{who} refused the API key (401). Check `api_key` in the config.")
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
    code = error.get("code")
    if isinstance(code, int) and 400 <= code < 600:
        return code
    return 402 if _QUOTA.search(str(error)) else _STATUS_OF_TYPE.get(str(error.get("type")), 500)


def _message(body: Any) -> str:
    for key in ("error", "message", "detail"):
        if isinstance(body, dict) and body.get(key):
            return _message(body[key])
    printable = "".join(c if c.isprintable() else " " for c in str(body or "no reason given")[:400])
    return " ".join(printable.split())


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
