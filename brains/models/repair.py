"""Reading what a model meant from what it sent.

Faults of form are mended. Missing content is never guessed: a call that was cut short carries an
error for the model, since running half of it would be silently wrong.
"""

import ast
import json
import re
import secrets
import warnings
from dataclasses import dataclass, replace
from typing import Any

from brains.models.base import Reply, Request, ToolCall
from ltm import InvalidInput
from ltm.limits import checked_json, encodable

_FENCE = re.compile(r"```(?:json|tool_call)?(?P<json>(?:(?!```).)*)```\s*\Z", re.DOTALL)
_TAGGED = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.DOTALL)
_FUNCTION = re.compile(r"<function=([\w.-]+)[^{]*(\{.*\})?", re.DOTALL)
_MARKER = re.compile(r"\A\s*(?:\[TOOL_CALLS\]|<\|python_tag\|>)")
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,\s*(?=[}\]])', re.DOTALL)
_SAFE = re.compile(r"[A-Za-z0-9_-]{1,64}")
_DOUBTFUL_ESCAPE = re.compile(r"(?<!\\)(?:\\\\)*+\\[0-7av]")
_LONGEST_LITERAL = 100_000  # Characters. Python's parser takes hundreds of bytes for each.
_DECODER = json.JSONDecoder(strict=False)

_CUT = "The reply reached its token limit before this call was complete. Send it again, shorter."


@dataclass
class RawCall:
    """A tool call as it arrived. Its arguments may be text, an object, or nonsense.

    `error` is the server's own reason why it cannot be made.
    """

    name: str = ""
    arguments: Any = ""
    id: str = ""
    error: str | None = None


def repair(reply: Reply, raw_calls: list[RawCall], request: Request) -> Reply:
    """The reply with calls that any server will take back: safe names, JSON objects and unique ids."""
    names = [spec.name for spec in request.tools]
    text = reply.text
    if names and not raw_calls:
        text, raw_calls = _calls_in_text(text, names)
    if request.schema is not None and not raw_calls:
        text = _json_in_text(text, "[{]" if request.schema.get("type") == "object" else r"[{\[]")
    taken = {call.id for turn in request.turns for call in turn.calls}
    calls = []
    for raw in raw_calls:
        arguments, error = _arguments(raw.arguments, cut=reply.truncated and raw is raw_calls[-1])
        calls.append(ToolCall(_name(raw.name, names), arguments, _unique(raw.id, taken), raw.error or error))
    return replace(reply, text=encodable(text), thinking=encodable(reply.thinking), calls=tuple(calls))


def attempted_call(text: str, error: str) -> RawCall:
    """What can be read of a call that the server refused, so that the model sees its own mistake."""
    inner = tagged[1] if (tagged := _TAGGED.search(text)) else text
    if function := _FUNCTION.search(inner):
        return RawCall(function[1], function[2], error=error)
    return replace(_as_call(_parse(inner)) or _broken_call(inner), error=error)


def plain_json(value: Any) -> Any:
    """A copy that a strict encoder accepts, or a ValueError or TypeError."""
    return json.loads(encodable(json.dumps(value, ensure_ascii=False, allow_nan=False)))


def _arguments(raw: Any, cut: bool) -> tuple[dict[str, Any], str | None]:
    """The arguments, or none and the reason."""
    if raw is None or (isinstance(raw, str) and raw.strip() in ("", "null")):
        return {}, _CUT if cut else None
    value = _parse(raw) if isinstance(raw, str) else raw
    if isinstance(value, str):
        value = _parse(value)
    try:
        if isinstance(value, dict):
            arguments = plain_json(value)
            checked_json(arguments, "call")
            return arguments, None
    except InvalidInput as error:
        return {}, str(error)
    except (ValueError, TypeError, RecursionError):
        pass
    start = encodable(raw[:200]) if isinstance(raw, str) else type(raw).__name__
    return {}, _CUT if cut else f"The arguments were not one whole JSON object; you sent: {start}"


def _parse(text: str) -> Any:
    """The value of JSON, even fenced or with a comma too many, or of a Python literal; else None."""
    text = text.strip()
    if fenced := _FENCE.match(text):
        text = fenced["json"].strip()
    if text.startswith("{}{"):  # Some servers open a call with empty arguments, then stream the real ones.
        text = text[2:]
    try:
        return _DECODER.decode(_STRING_OR_LAST_COMMA.sub(lambda found: found[1] or "", text))
    except (ValueError, RecursionError):
        return _literal(text)


def _literal(text: str) -> Any:
    # A `\1` or `\a` is far more often part of a pattern or a path than the control character of Python.
    if len(text) > _LONGEST_LITERAL or _DOUBTFUL_ESCAPE.search(text):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, OverflowError):
        return None


def _name(name: str, names: list[str]) -> str:
    bare = name.strip().removeprefix("functions.")
    if bare in names:
        return bare
    offered = {known.lower(): known for known in names}
    return offered.get(bare.lower()) or re.sub(r"[^A-Za-z0-9_-]", "_", bare)[:64] or "unnamed"


def _unique(id: str, taken: set[str]) -> str:
    while id in taken or not _SAFE.fullmatch(id):
        id = secrets.token_hex(5)[:9]  # Mistral's templates want exactly nine letters or digits.
    taken.add(id)
    return id


def _calls_in_text(text: str, names: list[str]) -> tuple[str, list[RawCall]]:
    """Calls in tags, or JSON that ends the reply and names offered tools. JSON within prose is prose."""
    if tagged := _TAGGED.findall(text):
        calls = [_as_call(_parse(inner)) or _broken_call(inner) for inner in tagged]
        if any(call.name for call in calls):
            return _TAGGED.sub("", text).strip(), calls
    fenced = _FENCE.search(text)
    rest, value = (
        (text[: fenced.start()], _parse(fenced[0])) if fenced else ("", _parse(_MARKER.sub("", text)))
    )
    items = value if isinstance(value, list) else [value]
    calls = [call for item in items if (call := _as_call(item)) and _name(call.name, names) in names]
    return (rest.strip(), calls) if calls and len(calls) == len(items) else (text, [])


def _as_call(value: Any) -> RawCall | None:
    if isinstance(value, dict) and isinstance(value.get("name"), str):
        for key in ("arguments", "parameters"):
            if key in value:
                return RawCall(value["name"], value[key])
    return None


def _broken_call(text: str) -> RawCall:
    name = re.search(r'"name"\s*:\s*"([^"]*)"', text)
    return RawCall(name[1] if name else "", "" if name and _parse(text) == {"name": name[1]} else f"<{text}>")


def _json_in_text(text: str, openers: str) -> str:
    """The JSON without the fence or the sentences around it, or the text as it is."""
    if fenced := _FENCE.search(text):
        text = text if is_json(text) else fenced["json"].strip()
    if is_json(text) or not (opening := re.search(openers, text)):
        return text
    try:
        return text[opening.start() : _DECODER.raw_decode(text, opening.start())[1]]
    except (ValueError, RecursionError):
        return text


def is_json(text: str) -> bool:
    try:
        _DECODER.decode(text)
    except (ValueError, RecursionError):
        return False
    return True
