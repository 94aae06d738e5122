"""The checks that all input passes on its way into the store."""

import json
from datetime import timedelta
from typing import Any

from ltm.errors import InvalidInput

MAX_TEXT = 16_000_000
MAX_TEXT_BYTES = 4 * MAX_TEXT + 8
"""The longest text in any encoding, with a byte order mark and a line end."""
MAX_JSON = 1_000_000
MAX_DEPTH = 64
MAX_LABEL = 500
MAX_TIMER = timedelta(days=365_000)


def checked_text(text: str, what: str = "text", limit: int = MAX_TEXT) -> str:
    """The text, with any lone surrogate replaced: UTF-8 has no way to hold one."""
    if not isinstance(text, str):
        raise InvalidInput(f"The {what} must be a str, not a {type(text).__name__}.")
    if len(text) > limit:
        raise InvalidInput(f"The {what} has {len(text):,} characters. Split or shorten it to {limit:,}.")
    return encodable(text)


def encodable(text: str) -> str:
    """The text with its split surrogate pairs joined, and its lone surrogates replaced."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def checked_label(label: str, what: str) -> str:
    """A short text that names something: a thread, a speaker, an author."""
    label = checked_text(label, what, MAX_LABEL)
    if not label.strip():
        raise InvalidInput(f"The {what} is empty. Give it a name.")
    return label


def checked_json(value: Any, what: str) -> str:
    """The value as JSON, written the same way whenever it is equal."""
    try:
        text = json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"The {what} must be plain JSON: {error}.") from None
    text = checked_text(text, what, MAX_JSON)
    if text.count("{") + text.count("[") > MAX_DEPTH and _depth(value) > MAX_DEPTH:
        raise InvalidInput(f"The {what} is nested more than {MAX_DEPTH} deep. Flatten it.")
    return text


def checked_meta(meta: dict[str, Any] | None) -> str | None:
    if meta is None:
        return None
    if not isinstance(meta, dict):
        raise InvalidInput(f'The meta must be a dict such as {{"team": "ops"}}, not a {type(meta).__name__}.')
    return checked_json(meta, "meta")


def checked_count(count: int | None, what: str) -> int:
    """A number of rows for SQL, where None stands for all of them."""
    if count is not None and (not isinstance(count, int) or count < 0):
        raise InvalidInput(f"{what} must be a whole number, 0 or more, not {count!r}.")
    return 2**62 if count is None else min(count, 2**62)


def checked_timer(fade_after: timedelta) -> timedelta:
    if not isinstance(fade_after, timedelta) or not timedelta(0) < fade_after <= MAX_TIMER:
        raise InvalidInput(
            f"fade_after must be a timedelta above 0 and up to 1,000 years, not {fade_after!r:.60}."
        )
    return fade_after


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while nested := [item for item in level if isinstance(item, dict | list | tuple)]:
        depth += 1
        level = [child for item in nested for child in (item.values() if isinstance(item, dict) else item)]
    return depth
