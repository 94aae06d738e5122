"""Imitations of model servers. Each holds a client to the rules that the real server is known to have.

They are scripts for `ModelServer`, and all play one model: it calls `weather` for two cities, one after
the other, and then answers with JSON. An imitation knows only the wire, and nothing of our providers.
"""

import hashlib
import json

from tests.support.model_server import Call, Fail, Raw, Say, Whole

CITIES = ("Oslo", "Rome")
ANSWER = '{"warmer": "Rome"}'


def chat(*deltas, **last):
    """A stream of chat completions. `last` has more keys for its last event."""
    end = {"choices": [{"delta": {}, "finish_reason": "stop"}]} | last
    return Raw([*({"choices": [{"delta": delta}]} for delta in deltas), end, "[DONE]"])


def next_move(body):
    """The next call, or the answer."""
    done = json.dumps(body).count(" degrees")
    if done >= len(CITIES) or not body.get("tools"):
        return Say(ANSWER)
    return Say(calls=[Call("weather", {"place": {"city": CITIES[done]}})])


def delta_of(say, **of_call):
    calls = [
        {"index": 0, "id": call.id, "function": {"name": call.name, "arguments": call.json}} | of_call
        for call in say.calls
    ]
    return {"tool_calls": calls} if calls else {"content": say.text}


def replies_in(body):
    return [message for message in body["messages"] if message["role"] == "assistant"]


def openai(body):
    if "messages" in body:
        refusal = "Function tools are not supported for m in /v1/chat/completions. Use /v1/responses instead."
        return Fail(400, refusal) if body.get("tools") else next_move(body)
    if body.get("store") is not False or any(tool["strict"] for tool in body.get("tools", ())):
        return Fail(400, "This imitation stores nothing, and takes no strict tools.")
    for before, item in zip(body["input"], body["input"][1:], strict=False):
        if item.get("type") == "function_call" and before.get("encrypted_content") != "sealed":
            return Fail(400, "A 'function_call' was provided without its required 'reasoning' item.")
    move = next_move(body)
    return Say(move.text, move.calls, "Hmm.")


def openai_without_reasoning(body):
    return (
        Fail(400, "Encrypted content is not supported with this model.")
        if "include" in body
        else next_move(body)
    )


def openrouter(body):
    details = [{"type": "reasoning.encrypted", "data": "sealed", "index": 0}]
    if any(reply.get("reasoning_details") != details for reply in replies_in(body) if "tool_calls" in reply):
        cause = json.dumps({"error": {"message": "Function call is missing a thought_signature."}})
        return Whole({"error": {"message": "Provider returned error", "metadata": {"raw": cause}}}, 400)
    return chat({"reasoning": None, "reasoning_details": details}, delta_of(next_move(body)))


def mistral(body):
    known = {"model", "messages", "tools", "max_tokens", "response_format", "stream"}
    strays = [
        *body.keys() - known,
        *{k for r in replies_in(body) for k in r} - {"role", "content", "tool_calls"},
    ]
    if strays:
        detail = [{"loc": ["body", key], "msg": "Extra inputs are not permitted"} for key in strays]
        return Whole({"object": "error", "message": {"detail": detail}}, 422)
    thinking = {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]}]}
    move = next_move(body)
    return chat(
        thinking, delta_of(move) if move.calls else {"content": [{"type": "text", "text": move.text}]}
    )


def deepseek(body):
    if body.get("response_format", {}).get("type") == "json_schema":
        return Fail(400, "This response_format type is unavailable now")
    if body.get("tools") and any("reasoning_content" not in reply for reply in replies_in(body)):
        return Fail(400, "The `reasoning_content` in the thinking mode must be passed back to the API.")
    return chat({"content": None, "reasoning_content": ""}, delta_of(next_move(body)))


def gemini(body):
    signed = {"google": {"thought_signature": "signed"}}
    if any(call.get("extra_content") != signed for r in replies_in(body) for call in r.get("tool_calls", ())):
        return Whole(
            [{"error": {"code": 400, "message": "Function call is missing a thought_signature."}}], 400
        )
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 50}
    return chat(delta_of(next_move(body), extra_content=signed, id=""), usage=usage)


def groq(body):
    """Its model gets the first call wrong."""
    if strays := {key for reply in replies_in(body) for key in reply} - {"role", "content", "tool_calls"}:
        return Fail(400, f"for 'role:assistant', property '{min(strays)}' is unsupported")
    if body.get("tools") and "missing properties" not in json.dumps(body):
        attempt = json.dumps({"name": "weather", "arguments": {"town": "Oslo"}})
        error = {"code": "tool_use_failed", "message": "missing properties: 'place'", "status_code": 400}
        return Raw([{"error": error | {"failed_generation": attempt}}])
    usage = {"usage": {"prompt_tokens": 10, "completion_tokens": 5}}
    return chat({"reasoning": "Hmm.", "channel": "analysis"}, delta_of(next_move(body)), x_groq=usage)


def ollama(body, context=4096):
    """Its model sees only a parameter's `type`, and writes text where there is none."""
    move, read = next_move(body), min(context, len(json.dumps(body)) // 4)
    if (
        move.calls
        and body["tools"][0]["function"]["parameters"]["properties"]["place"].get("type") != "object"
    ):
        move.calls[0].arguments = {"place": "Oslo"}
    usage = {"prompt_tokens": read, "completion_tokens": 5}
    return chat(delta_of(move), usage=usage, system_fingerprint="fp_ollama")


def azure(body):
    if "max_tokens" in body:
        return Fail(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    return next_move(body)


def open_model(body):
    return chat({"content": "Hmm, {maybe}.\n</th"}, {"content": "ink>\n\n"}, delta_of(next_move(body)))


def anthropic(body):
    """A signature is a digest of all that came before its block."""

    def signature(messages):
        before = [body.get("system"), body.get("tools"), messages]
        return hashlib.sha256(json.dumps(before, sort_keys=True).encode()).hexdigest()

    for place, message in enumerate(body["messages"]):
        for block in message["content"]:
            if block["type"] == "thinking" and block["signature"] != signature(body["messages"][:place]):
                return Fail(400, "The block is bound to a different conversation.")
    move = next_move(body)
    uses = [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in move.calls]
    thinking = {"type": "thinking", "thinking": "Hmm.", "signature": signature(body["messages"])}
    blocks = [thinking, *(uses or [{"type": "text", "text": move.text}])]
    starts = [{"type": "content_block_start", "index": n, "content_block": b} for n, b in enumerate(blocks)]
    return Raw([*starts, {"type": "message_delta", "delta": {"stop_reason": "end_turn"}}])
