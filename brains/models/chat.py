"""OpenAI's chat completions API, as OpenAI and many other servers speak it."""

import json
import re
from typing import Any

from brains.models.base import ModelError, ModelUnavailable, Reply, Request, ToolSpec, Turn, Usage
from brains.models.exchange import Exchange, Json, Target
from brains.models.failures import FILTERED, one_line
from brains.models.repair import RawCall, attempted_call, plain_json
from brains.models.schemas import FORMAT_REFUSALS, OPENAI_HOSTS, format_for, portable

NEEDS_RESPONSES = r"v1/responses|Responses API"
"""How a server says that a model is not to be had through this API."""

_AZURE_HOSTS = (".services.ai.azure.com", ".cognitiveservices.azure.com")
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")
"""Finish reasons that other servers give for a reply that they gave up on."""

_NOT_OPAQUE = {"role", "content", "refusal", "tool_calls", "function_call", "audio", "annotations"} | {
    *("channel", "executed_tools", "token_id", "index")  # These describe one piece of a stream, not the turn.
}
_OF_A_CALL = {"index", "id", "type", "function"}
_FLOWING = {"reasoning", "reasoning_content", "thinking", "text", "summary"}
"""Keys whose value arrives in pieces. That of any other is mostly sent once, or repeated whole."""


class ChatCompletion(Exchange):
    """The fields of a reply that we do not know go back with its turn: servers keep their reasoning there."""

    path = "/chat/completions"

    def __init__(self, request: Request, target: Target) -> None:
        super().__init__(request, target)
        self.fingerprint: str | None = None
        self._text = ""
        self._calls: list[RawCall] = []
        self._position_of_index: dict[int | None, int] = {}
        self._usage = Usage()
        self._opaque: Json = {}
        self._opaque_of_calls: dict[str, Json] = {}

    def body(self) -> Json:
        turns = [Turn("system", self._system), *self._turns] if self._system else self._turns
        body: Json = {
            "messages": [self._message(turn) for turn in turns],
            "tools": [_tool(spec, self._target.avoided) for spec in self._request.tools] or None,
            self._limit_key(): self._target.max_tokens,
            "stream_options": None if "stream_options" in self._target.avoided else {"include_usage": True},
        }
        if kind := format_for(self._request, self._target):
            schema = {"json_schema": {"name": "answer", "schema": self._request.schema}}
            body["response_format"] = {"type": kind} | (schema if kind == "json_schema" else {})
        return body

    def refusals(self) -> dict[str, str]:
        natives = [_native_of(turn) for turn in self._turns]
        parts = [part for n in natives for part in (n.get("message", {}), *n.get("calls", {}).values())]
        return {
            "chat": NEEDS_RESPONSES,
            "max_tokens": r"max_completion_tokens|(unsupported|unknown) parameter\W+max_tokens",
            "max_completion_tokens": "max_completion_tokens",
            "stream_options": "stream_options",
            **FORMAT_REFUSALS,
            "turns without reasoning": r"reasoning_content.*(passed back|missing)|missing\W+reasoning",
            **{f"field {key}": rf"\b{re.escape(key)}\b" for part in parts for key in part},
        }

    def _limit_key(self) -> str:
        """OpenAI's reasoning models refuse `max_tokens`, and Ollama reads nothing else."""
        avoided, host = self._target.avoided, self._target.host
        is_newer = host.endswith(OPENAI_HOSTS + _AZURE_HOSTS) or "max_tokens" in avoided
        return (
            "max_completion_tokens" if is_newer and "max_completion_tokens" not in avoided else "max_tokens"
        )

    def _message(self, turn: Turn) -> Json:
        message: Json = {"role": turn.role, "content": turn.text}
        if turn.role == "tool":
            message["tool_call_id"] = turn.call_id
        if turn.role == "assistant" and "turns without reasoning" in self._target.avoided:
            message["reasoning_content"] = ""
        native = _native_of(turn)
        message |= self._accepted(native.get("message", {}))
        if isinstance(message["content"], list) and turn.text:
            message["content"] = [*message["content"], {"type": "text", "text": turn.text}]
        if turn.calls:
            message["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {
                        "name": call.name,
                        "arguments": json.dumps(call.arguments, ensure_ascii=False),
                    },
                    **self._accepted(native.get("calls", {}).get(str(position), {})),
                }
                for position, call in enumerate(turn.calls)
            ]
        return message

    def _accepted(self, fields: Json) -> Json:
        return {key: value for key, value in fields.items() if f"field {key}" not in self._target.avoided}

    def events_of(self, whole: Json) -> list[Json]:
        choice = whole["choices"][0]
        calls = [call | {"index": n} for n, call in enumerate(choice["message"].get("tool_calls") or ())]
        delta = choice["message"] | {"tool_calls": calls}
        return [
            whole | {"choices": [{"delta": delta, "finish_reason": choice.get("finish_reason") or "stop"}]}
        ]

    def feed(self, event: Json) -> str:
        self.fingerprint = event.get("system_fingerprint") or self.fingerprint
        if usage := event.get("usage") or (event.get("x_groq") or {}).get("usage"):
            self._usage = _usage_of(usage)
        choice = (event.get("choices") or [{}])[0]
        self.stop_reason = choice.get("finish_reason") or self.stop_reason
        delta = choice.get("delta") or {}
        opaque = {key: value for key, value in delta.items() if key not in _NOT_OPAQUE}
        text = delta.get("content") or delta.get("refusal") or ""
        if isinstance(text, list):
            opaque["content"] = [part for part in text if part.get("type") == "thinking"]
            text = _text_in([part for part in text if part.get("type") == "text"])
        _merge(self._opaque, opaque)
        self.has_reasoning = self.has_reasoning or bool(self._thinking())
        for part in delta.get("tool_calls") or ():
            self._add_to_call(part)
        self._text += text
        return str(text)

    def _add_to_call(self, part: Json) -> None:
        index, id, function = part.get("index"), str(part.get("id") or ""), part.get("function") or {}
        name, arguments = str(function.get("name") or ""), function.get("arguments")
        position = self._position_of_index.get(index)
        if position is None or _starts_another(self._calls[position], id, name):
            position = self._position_of_index[index] = len(self._calls)
            self._calls.append(RawCall(id=id))
        call = self._calls[position]
        call.name = call.name or name
        if isinstance(arguments, str) and isinstance(call.arguments, str):
            call.arguments += arguments
        elif arguments:
            call.arguments = arguments
        if opaque := {key: value for key, value in part.items() if value and key not in _OF_A_CALL}:
            _merge(self._opaque_of_calls.setdefault(str(position), {}), opaque)

    def recover(self, error: Any) -> bool:
        """Groq checks calls and JSON itself, and answers a bad one with an error that holds the attempt."""
        code = error.get("code") if isinstance(error, dict) else None
        is_call = code == "tool_use_failed" and bool(self._request.tools)
        if not (is_call or (code == "json_validate_failed" and error.get("failed_generation"))):
            return False
        attempt, reason = str(error.get("failed_generation") or ""), one_line(error.get("message"))
        if is_call and "did not call a tool" not in reason:
            self._calls.append(attempted_call(attempt, f"The server refused this call: {reason}"))
        else:
            self._text = attempt or self._text
        self.stop_reason, self.ended = "stop", True
        return True

    def result(self) -> tuple[Reply, list[RawCall]]:
        if self.stop_reason == "content_filter":
            raise ModelError(FILTERED)
        if self.stop_reason in _BROKEN_OFF:
            raise ModelUnavailable(f"The server gave up in the middle of a reply ({self.stop_reason}).")
        native = {"message": self._opaque, "calls": self._opaque_of_calls}
        reply = Reply(
            text=self._text,
            usage=self._usage,
            thinking=self._thinking(),
            truncated=self.stop_reason in ("length", "model_length"),
            native=plain_json({key: part for key, part in native.items() if part}) or None,
        )
        return reply, self._calls

    def _thinking(self) -> str:
        """A server may send the same reasoning in several fields."""
        fields = ("reasoning_content", "reasoning", "reasoning_details", "content")
        return next(filter(None, (_text_in(self._opaque.get(key)) for key in fields)), "")


def _tool(spec: ToolSpec, avoided: frozenset[str]) -> Json:
    parameters = portable(spec.parameters, avoided)
    function = {"name": spec.name, "description": spec.description, "parameters": parameters}
    return {"type": "function", "function": function}


def _native_of(turn: Turn) -> Json:
    return turn.native if isinstance(turn.native, dict) else {}


def _usage_of(usage: Json) -> Usage:
    """Some servers leave reasoning out of `completion_tokens`, and count it only in the total."""
    prompt, completion, total = (
        int(usage.get(f"{key}_tokens") or 0) for key in ("prompt", "completion", "total")
    )
    cached = (
        (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
        or usage.get("num_cached_tokens")
        or usage.get("prompt_cache_hit_tokens")
    )
    return Usage(prompt, max(completion, total - prompt if prompt else 0), int(cached or 0))


def _text_in(value: Any) -> str:
    if isinstance(value, list):
        return "".join(map(_text_in, value))
    if isinstance(value, dict):
        return _text_in(value.get("text") or value.get("summary") or value.get("thinking"))
    return value if isinstance(value, str) else ""


def _merge(whole: Json, piece: Json) -> None:
    """Add the fields of one event to those that came before. An empty string counts as having come."""
    for key, new in piece.items():
        old = whole.get(key)
        if new is None or new == []:
            continue
        if isinstance(new, list):
            whole[key] = items = old if isinstance(old, list) else []
            for item in new:
                if items and _continues(items[-1], item):
                    _merge(items[-1], item)
                else:
                    items.append(item)
        elif isinstance(old, dict) and isinstance(new, dict):
            _merge(old, new)
        elif isinstance(old, str) and isinstance(new, str) and (key in _FLOWING or new != old):
            whole[key] = old + new
        else:
            whole[key] = new


def _continues(last: Any, item: Any) -> bool:
    """Whether an item of a streamed list is more of the one before it: they differ only in their text."""
    if not (isinstance(last, dict) and isinstance(item, dict) and last.keys() & _FLOWING):
        return False
    shared = (last.keys() & item.keys()) - _FLOWING
    return all(last[key] == item[key] or last[key] in (None, "") or item[key] in (None, "") for key in shared)


def _starts_another(call: RawCall, id: str, name: str) -> bool:
    """Some servers give every call the same index, or none."""
    if not (name and call.name):
        return False
    if id and call.id:
        return id != call.id
    if name != call.name or not isinstance(call.arguments, str):
        return True
    try:
        return json.loads(call.arguments) is not None
    except ValueError:
        return False
