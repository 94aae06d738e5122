"""Anthropic, and every server that speaks its messages protocol."""

import hashlib
import json
from typing import Any

from brains.models.base import ModelError, Reply, Request, Turn, Usage
from brains.models.exchange import Exchange, Json, Target
from brains.models.failures import FILTERED
from brains.models.hosted import HostedModel
from brains.models.repair import RawCall, plain_json
from brains.models.schemas import portable

_CACHE = {"type": "ephemeral"}
_THINKING = ("thinking", "redacted_thinking")
_UNFINISHED = ("max_tokens", "model_context_window_exceeded", "pause_turn")


class AnthropicModel(HostedModel):
    home = "https://api.anthropic.com"
    home_context = 200_000
    key_variable = "ANTHROPIC_API_KEY"

    def _connect(self, **settings: Any) -> tuple[Any, Any]:
        import anthropic

        return anthropic, anthropic.AsyncAnthropic(open_telemetry=False, **settings)

    def _api(self, avoided: frozenset[str]) -> type[Exchange]:
        return MessagesExchange


class MessagesExchange(Exchange):
    """A thinking block is valid only after the very prompt that led to it.

    So a reply's blocks are kept with a digest of its prompt. Once an earlier turn has been replaced, as
    when a long tool loop is compacted, the digest differs, and the turn goes back without its thinking.
    """

    path = "/v1/messages"

    def __init__(self, request: Request, target: Target) -> None:
        super().__init__(request, target)
        self._digest = hashlib.sha256()
        self._blocks: dict[int, Json] = {}
        self._counts: dict[str, int] = {}

    def body(self) -> Json:
        system = self._system
        tools = [
            {
                "name": spec.name,
                "description": spec.description,
                "input_schema": portable(spec.parameters, self._target.avoided),
            }
            for spec in self._request.tools
        ]
        self._digest = hashlib.sha256(_canonical([self._target.model, system, tools]))
        body: Json = {
            "system": system or None,
            "messages": self._messages(),
            "tools": tools or None,
            "max_tokens": self._target.max_tokens,
        }
        if self._target.at_home:
            # One mark serves the later steps of this cycle, and the other serves later cycles.
            body["cache_control"] = _CACHE
            body["system"] = [{"type": "text", "text": system, "cache_control": _CACHE}] if system else None
        return body

    def extended(self, body: Json, extra: Json) -> Json:
        """Older models do not think on in a tool loop whose first reply has lost its thinking."""
        if "thinking after none" in self._target.avoided and _loop_lacks_thinking(body["messages"]):
            return body | extra | {"thinking": None}
        return body | extra

    def refusals(self) -> dict[str, str]:
        return {
            "thinking after none": r"expected\W+thinking|must start with a thinking block",
            "thinking blocks": r"invalid\W+signature\W+in\W+thinking",
        }

    def _messages(self) -> list[Json]:
        """All results of one reply's calls share the next message."""
        messages: list[Json] = []
        for turn in self._turns:
            role = "assistant" if turn.role == "assistant" else "user"
            if not messages or messages[-1]["role"] != role:
                messages.append({"role": role, "content": []})
            blocks = _blocks_of(turn, self._still_valid(turn))
            self._digest.update(_canonical([role, blocks]))
            messages[-1]["content"] += blocks
        for message in messages:
            message["content"].sort(key=lambda block: block["type"] != "tool_result")
        return messages

    def _still_valid(self, turn: Turn) -> list[Json] | None:
        """The blocks that a turn came with, if the server will take them at this place."""
        if "thinking blocks" in self._target.avoided:
            return None
        if isinstance(turn.native, list):  # As the first release recorded them, with no digest.
            return turn.native
        if not isinstance(turn.native, dict) or turn.native.get("after") != self._digest.hexdigest():
            return None
        blocks: list[Json] = turn.native["blocks"]
        return blocks if not turn.calls or _text_of(blocks).strip() == turn.text.strip() else None

    def events_of(self, whole: Json) -> list[Json]:
        starts = [
            {"type": "content_block_start", "index": index, "content_block": block}
            for index, block in enumerate(whole["content"])
        ]
        return [*starts, {"type": "message_delta", "delta": whole, "usage": whole.get("usage")}]

    def feed(self, event: Json) -> str:
        usage = event.get("usage") or event.get("message", {}).get("usage") or {}
        self._counts |= {key: count for key, count in usage.items() if isinstance(count, int)}
        match event.get("type"):
            case "content_block_start":
                block = event["content_block"]
                self._blocks[event["index"]] = {**block, "type": block["type"]}
                self.has_reasoning |= block["type"] in _THINKING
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
            text=_text_of(blocks),
            usage=self._usage(),
            thinking="".join(block.get("thinking") or "" for block in blocks),
            truncated=self.stop_reason in _UNFINISHED,
            native={"after": self._digest.hexdigest(), "blocks": plain_json(places)}
            if self.has_reasoning
            else None,
        )
        return reply, calls

    def _usage(self) -> Usage:
        count = self._counts.get
        cached = count("cache_read_input_tokens", 0)
        prompt = count("input_tokens", 0) + count("cache_creation_input_tokens", 0) + cached
        return Usage(prompt, count("output_tokens", 0), cached)


def _blocks_of(turn: Turn, kept: list[Json] | None) -> list[Json]:
    if turn.role == "tool":
        result = turn.text if turn.text.strip() else "(empty)"
        return [{"type": "tool_result", "tool_use_id": turn.call_id, "content": result}]
    calls = [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in turn.calls]
    blocks: list[Json] = []
    # Signed thinking must go back in its place among the other blocks.
    for block in kept or [{"type": "text", "text": turn.text}]:
        if block["type"] == "tool_use":
            blocks += calls[:1]
            del calls[:1]
        elif block["type"] != "text" or block["text"].strip():
            blocks.append(block)
    return blocks + calls


def _text_of(blocks: list[Json]) -> str:
    return "".join(block.get("text") or "" for block in blocks)


def _canonical(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True).encode()


def _loop_lacks_thinking(messages: list[Json]) -> bool:
    """Whether the first reply since the last words of the user does not begin with thinking."""
    asked = max(
        n for n, m in enumerate(messages) if m["role"] == "user" and m["content"][0]["type"] == "text"
    )
    return any(reply["content"][0]["type"] not in _THINKING for reply in messages[asked + 1 : asked + 2])
