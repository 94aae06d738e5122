"""Anthropic, and every server that speaks its messages protocol."""

from typing import Any

from brains.models.base import ModelError, Reply, Request, Turn, Usage
from brains.models.failures import FILTERED
from brains.models.hosted import HostedModel, Json, Reader
from brains.models.repair import RawCall, plain_json
from brains.models.schemas import portable

_CACHE = {"type": "ephemeral"}
_THINKING = ("thinking", "redacted_thinking")
_UNFINISHED = ("max_tokens", "model_context_window_exceeded", "pause_turn")


class AnthropicModel(HostedModel):
    home = "https://api.anthropic.com"
    home_context = 200_000
    key_variable = "ANTHROPIC_API_KEY"
    path = "/v1/messages"

    def _connect(self, **settings: Any) -> tuple[Any, Any]:
        import anthropic

        return anthropic, anthropic.AsyncAnthropic(open_telemetry=False, **settings)

    def _body(self, system: str, turns: list[Turn], request: Request) -> Json:
        tools = [
            {"name": spec.name, "description": spec.description, "input_schema": portable(spec.parameters)}
            for spec in request.tools
        ]
        body: Json = {
            "system": system or None,
            "messages": _messages(turns),
            "tools": tools or None,
            "max_tokens": self.max_tokens,
        }
        if self._at_home:
            # One mark serves the later steps of this cycle, and the other serves later cycles.
            body["cache_control"] = _CACHE
            body["system"] = [{"type": "text", "text": system, "cache_control": _CACHE}] if system else None
        return body

    def _reader(self) -> Reader:
        return _Reader()


def _messages(turns: list[Turn]) -> list[Json]:
    """All results of one reply's calls share the next message."""
    messages: list[Json] = []
    for turn in turns:
        role = "assistant" if turn.role == "assistant" else "user"
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        messages[-1]["content"] += _blocks(turn)
    for message in messages:
        message["content"].sort(key=lambda block: block["type"] != "tool_result")
    return messages


def _blocks(turn: Turn) -> list[Json]:
    if turn.role == "tool":
        result = turn.text if turn.text.strip() else "(empty)"
        return [{"type": "tool_result", "tool_use_id": turn.call_id, "content": result}]
    calls = [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in turn.calls]
    blocks: list[Json] = []
    # Signed thinking must go back in its place among the other blocks.
    for block in turn.native if isinstance(turn.native, list) else [{"type": "text", "text": turn.text}]:
        if block["type"] == "tool_use":
            blocks += calls[:1]
            del calls[:1]
        elif block["type"] != "text" or block["text"].strip():
            blocks.append(block)
    return blocks + calls


class _Reader(Reader):
    def __init__(self) -> None:
        self._blocks: dict[int, Json] = {}
        self._counts: dict[str, int] = {}

    def feed(self, event: Json) -> str:
        usage = event.get("usage") or event.get("message", {}).get("usage") or {}
        self._counts |= {key: count for key, count in usage.items() if isinstance(count, int)}
        match event.get("type"):
            case "content_block_start":
                block = event["content_block"]
                self._blocks[event["index"]] = {**block, "type": block["type"]}
                return str(block.get("text") or "")
            case "content_block_delta":
                block, delta = self._blocks[event["index"]], event["delta"]
                for key in delta.keys() & {"text", "thinking", "partial_json"}:
                    block[key] = (block.get(key) or "") + delta[key]
                if "signature" in delta:
                    block["signature"] = delta["signature"]
                return str(delta.get("text", ""))
            case "message_delta":
                self.stop_reason = event["delta"].get("stop_reason") or self.stop_reason
            case "message_stop":
                self.ended = True
        return ""

    def result(self) -> tuple[Reply, list[RawCall]]:
        if self.stop_reason == "refusal":
            raise ModelError(FILTERED)
        if self.stop_reason == "schema_enforcement_failed":
            raise ModelError("The provider withdrew the reply, as it did not fit a schema.")
        blocks = list(self._blocks.values())
        calls = [
            RawCall(
                str(b.get("name") or ""),
                b.get("partial_json") or b.get("input") or "",
                str(b.get("id") or ""),
            )
            for b in blocks
            if b["type"] == "tool_use"
        ]
        places = [{"type": "tool_use"} if block["type"] == "tool_use" else block for block in blocks]
        reply = Reply(
            text="".join(block.get("text") or "" for block in blocks),
            usage=self._usage(),
            thinking="".join(block.get("thinking") or "" for block in blocks),
            truncated=self.stop_reason in _UNFINISHED,
            native=plain_json(places) if any(block["type"] in _THINKING for block in blocks) else None,
        )
        return reply, calls

    def _usage(self) -> Usage:
        count = self._counts.get
        cached = count("cache_read_input_tokens", 0)
        prompt = count("input_tokens", 0) + count("cache_creation_input_tokens", 0) + cached
        return Usage(prompt, count("output_tokens", 0), cached)
