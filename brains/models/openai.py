"""OpenAI, and every server that speaks its chat completions protocol."""

import json
from typing import Any

from brains.models.base import ModelError, ModelUnavailable, Reply, Request, ToolSpec, Turn, Usage
from brains.models.failures import FILTERED
from brains.models.hosted import HostedModel, Json, Reader
from brains.models.repair import RawCall, plain_json
from brains.models.schemas import portable

_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")
"""Finish reasons that other servers give for a reply that they gave up on."""


class OpenAIModel(HostedModel):
    home = "https://api.openai.com/v1"
    home_context = 128_000
    key_variable = "OPENAI_API_KEY"
    path = "/chat/completions"

    def _connect(self, **settings: Any) -> tuple[Any, Any]:
        import openai

        return openai, openai.AsyncOpenAI(**settings)

    def _body(self, system: str, turns: list[Turn], request: Request) -> Json:
        # OpenAI's reasoning models refuse `max_tokens`, and Ollama reads nothing else.
        by_openai = (self._url.hostname or "").endswith((".openai.com", ".openai.azure.com"))
        body: Json = {
            "messages": [_message(turn) for turn in ([Turn("system", system), *turns] if system else turns)],
            "tools": [_tool(spec) for spec in request.tools] or None,
            "max_completion_tokens" if by_openai else "max_tokens": self.max_tokens,
            "stream_options": {"include_usage": True},
        }
        # Other servers enforce a schema from the first token on, which would rule out a tool call.
        if request.schema and request.schema.get("type") == "object" and (by_openai or not request.tools):
            schema = {"name": "answer", "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return body

    def _reader(self) -> Reader:
        return _Reader()


def _tool(spec: ToolSpec) -> Json:
    function = {"name": spec.name, "description": spec.description, "parameters": portable(spec.parameters)}
    return {"type": "function", "function": function}


def _message(turn: Turn) -> Json:
    message: Json = {"role": turn.role, "content": turn.text}
    if turn.role == "tool":
        message["tool_call_id"] = turn.call_id
    if turn.calls:
        native = turn.native if isinstance(turn.native, dict) else {}
        message |= native.get("message", {})
        message["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)},
                **native.get("calls", {}).get(str(position), {}),
            }
            for position, call in enumerate(turn.calls)
        ]
    return message


class _Reader(Reader):
    def __init__(self) -> None:
        self._text = self._thinking = ""
        self._calls: list[RawCall] = []
        self._position_of_index: dict[int | None, int] = {}
        self._usage = Usage()
        self._native: Json = {}

    def feed(self, event: Json) -> str:
        if usage := event.get("usage"):
            cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
            counts = usage.get("prompt_tokens"), usage.get("completion_tokens"), cached
            self._usage = Usage(*(int(count or 0) for count in counts))
        choice = (event.get("choices") or [{}])[0]
        self.stop_reason = choice.get("finish_reason") or self.stop_reason
        delta = choice.get("delta") or {}
        self._thinking += delta.get("reasoning_content") or delta.get("reasoning") or ""
        if delta.get("reasoning_content"):  # DeepSeek wants it back beside the calls that it led to.
            self._native["message"] = {"reasoning_content": self._thinking}
        for part in delta.get("tool_calls") or ():
            self._add_to_call(part)
        text: str = delta.get("content") or delta.get("refusal") or ""
        self._text += text
        return text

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
        if signature := part.get("extra_content"):  # Gemini wants it back with its call.
            self._native.setdefault("calls", {})[str(position)] = {"extra_content": signature}

    def result(self) -> tuple[Reply, list[RawCall]]:
        if self.stop_reason == "content_filter":
            raise ModelError(FILTERED)
        if self.stop_reason in _BROKEN_OFF:
            raise ModelUnavailable(f"The server gave up in the middle of a reply ({self.stop_reason}).")
        reply = Reply(
            text=self._text,
            usage=self._usage,
            thinking=self._thinking,
            truncated=self.stop_reason == "length",
            native=plain_json(self._native) if self._native and self._calls else None,
        )
        return reply, self._calls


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
