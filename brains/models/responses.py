"""OpenAI's Responses API. Nothing is stored on the server, so each request carries the whole `ask`."""

import json

from brains.models.base import ModelError, ModelUnavailable, Reply, Request, ToolSpec, Turn, Usage
from brains.models.exchange import Exchange, Json, Target
from brains.models.failures import FILTERED
from brains.models.repair import RawCall, plain_json
from brains.models.schemas import FORMAT_REFUSALS, format_for, portable

_FEWEST_TOKENS = 16  # The API refuses a lower limit.
_BETWEEN_MESSAGES = "\n\n"


class Response(Exchange):
    """A reply is a list of items. They go back with its turn, so that the model keeps its reasoning."""

    path = "/responses"

    def __init__(self, request: Request, target: Target) -> None:
        super().__init__(request, target)
        self._items: dict[int, Json] = {}
        self._streaming: int | None = None
        self._response: Json = {}

    def body(self) -> Json:
        # Not as `instructions`: the format `json_object` wants the word "JSON" in the input itself.
        turns = [Turn("system", self._system), *self._turns] if self._system else self._turns
        body: Json = {
            "input": [item for turn in turns for item in _items_of(turn)],
            "tools": [_tool(spec) for spec in self._request.tools] or None,
            "max_output_tokens": max(self._target.max_tokens, _FEWEST_TOKENS),
            "store": False,
            "include": None if "include" in self._target.avoided else ["reasoning.encrypted_content"],
        }
        if kind := format_for(self._request, self._target):
            schema = {"name": "answer", "schema": self._request.schema, "strict": False}
            body["text"] = {"format": {"type": kind} | (schema if kind == "json_schema" else {})}
        return body

    def extended(self, body: Json, extra: Json) -> Json:
        """`text` holds both the config's `verbosity` and our `format`."""
        both = "text" in body and isinstance(extra.get("text"), dict)
        return body | extra | ({"text": body["text"] | extra["text"]} if both else {})

    def refusals(self) -> dict[str, str]:
        return {
            "responses": r"not supported (with|in) the Responses API|missing scopes: api\.responses",
            "include": r"encrypted.content|\binclude\b",
            **FORMAT_REFUSALS,
        }

    def events_of(self, whole: Json) -> list[Json]:
        if "output" not in whole:
            raise ValueError("not a response")
        return [{"type": "response.completed", "response": whole}]

    def feed(self, event: Json) -> str:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                index = event.get("output_index", 0)
                is_another, self._streaming = self._streaming not in (None, index), index
                return _BETWEEN_MESSAGES * is_another + str(event["delta"])
            case "response.output_item.added":
                self.has_reasoning |= event["item"]["type"] == "reasoning"
            case "response.output_item.done":
                self._items[event.get("output_index", len(self._items))] = _checked(event["item"])
            case "response.completed" | "response.incomplete":
                self._response = event["response"]
                listed = map(_checked, self._response.get("output") or ())
                self._items = dict(enumerate(listed)) | self._items
                details = self._response.get("incomplete_details") or {}
                is_cut = "incomplete" in (self._response.get("status"), event["type"].partition(".")[2])
                self.stop_reason = (details.get("reason") or "incomplete") if is_cut else "completed"
                self.ended = True
            case "response.failed":
                self.ended = True
        return ""

    def result(self) -> tuple[Reply, list[RawCall]]:
        if not self._response:
            raise ModelUnavailable("The server ended its stream in the middle of a reply.")
        if self.stop_reason == "content_filter":
            raise ModelError(FILTERED)
        items = [item for _, item in sorted(self._items.items())]
        calls = [
            RawCall(str(item.get("name") or ""), item.get("arguments"), str(item.get("call_id") or ""))
            for item in items
            if item["type"] == "function_call"
        ]
        thoughts = [
            part.get("text") or ""
            for item in items
            if item["type"] == "reasoning"
            for part in item.get("content") or item.get("summary") or ()
        ]
        reply = Reply(
            text=_text_of(items),
            usage=_usage_of(self._response.get("usage") or {}),
            thinking="\n\n".join(thoughts),
            truncated=self.stop_reason != "completed",
            native=_native_of(items),
        )
        return reply, calls


def _tool(spec: ToolSpec) -> Json:
    # Unless it is told, this API is strict, and then makes the model fill in every optional parameter.
    described = {"name": spec.name, "description": spec.description, "parameters": portable(spec.parameters)}
    return {"type": "function", **described, "strict": False}


def _checked(item: Json) -> Json:
    """The item without its nulls, which the API sends but does not take."""
    return {"type": item["type"]} | {key: value for key, value in item.items() if value is not None}


def _text_of(items: list[Json]) -> str:
    """A message that is marked as the final answer stands without the commentary before it."""
    messages = [item for item in items if item["type"] == "message"]
    final = [message for message in messages if message.get("phase") == "final_answer"]
    texts = (
        "".join(part.get("text") or part.get("refusal") or "" for part in message.get("content", ()))
        for message in final or messages
    )
    return _BETWEEN_MESSAGES.join(filter(None, texts))


def _usage_of(usage: Json) -> Usage:
    cached = (usage.get("input_tokens_details") or {}).get("cached_tokens")
    return Usage(*(int(n or 0) for n in (usage.get("input_tokens"), usage.get("output_tokens"), cached)))


def _native_of(items: list[Json]) -> Json | None:
    """The items to send back, unless the turn's text and calls say it all. A call keeps only its place."""
    kept = [item | {"arguments": ""} if item["type"] == "function_call" else item for item in items]
    while kept and kept[-1]["type"] == "reasoning":  # The API refuses reasoning that leads to nothing.
        kept.pop()
    thoughts = [item for item in kept if item["type"] == "reasoning"]
    if not all(item.get("encrypted_content") or item.get("content") for item in thoughts):
        return None  # It is only an id, and the server has stored nothing under it.
    is_plain = all(item["type"] in ("message", "function_call") and "phase" not in item for item in kept)
    return None if is_plain else {"items": plain_json(kept)}


def _items_of(turn: Turn) -> list[Json]:
    if turn.role == "tool":
        return [{"type": "function_call_output", "call_id": turn.call_id, "output": turn.text}]
    calls = [
        {
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": json.dumps(call.arguments, ensure_ascii=False),
        }
        for call in turn.calls
    ]
    items: list[Json] = turn.native.get("items", []) if isinstance(turn.native, dict) else []
    places = sum(item["type"] == "function_call" for item in items)
    if not items or places != len(calls) or _text_of(items) != turn.text:
        return [{"role": turn.role, "content": turn.text}] * bool(turn.text.strip()) + calls
    return [item | calls.pop(0) if item["type"] == "function_call" else item for item in items]
