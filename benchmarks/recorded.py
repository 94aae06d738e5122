"""Serve recorded replies of real model servers to our providers, and judge what they make of each.

    python -m benchmarks.recorded FOLDER

Each `.jsonl` file in the folder has one HTTP response a line: `api` (chat, responses or anthropic),
`server`, `model`, `status`, `stream` and the raw `body`. What is right is worked out by `expected`, which
reads a whole body at once and uses nothing of the providers.
"""

import argparse
import json
import sys
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import trio

from brains.models import ModelError, Request, ToolSpec, Turn
from brains.models.anthropic import AnthropicModel
from brains.models.openai import OpenAIModel

Json = dict[str, Any]

REQUEST = Request((Turn("user", "Hello"),), (ToolSpec("offered", "", {"type": "object"}),))


def expected(record: Json) -> Json:
    """The class of error, or the text, the calls, and the tokens in, out and cached if any are reported."""
    if record["stream"] and record["status"] == 200:
        data = [line[5:].strip() for line in record["body"].split("\n") if line.startswith("data:")]
        events = [json.loads(text) for text in data if text != "[DONE]"]
    else:
        events = [json.loads(record["body"])]
    error = next((event["error"] for event in events if event.get("error")), None)
    if error and error.get("code") == "tool_use_failed":
        return refused_call(error, events)
    if error or record["status"] != 200:
        status = record["status"] if record["status"] != 200 else error.get("code")
        if status in (401, 402, 403, 404):
            return {"error": "ModelRefused"}
        return {"error": "ModelError" if status in (400, 413, 422) else "ModelUnavailable"}
    return {"chat": from_chat, "responses": from_responses, "anthropic": from_anthropic}[record["api"]](
        events
    )


def refused_call(error: Json, events: list[Json]) -> Json:
    """The model's attempt is to come out as a call that is marked as bad, or as text if it was no call."""
    attempt = error["failed_generation"]
    if attempt.startswith("{"):
        call = json.loads(attempt)
        return {"text": "", "calls": [[call["name"], call["arguments"], "bad"]]}
    return {"text": attempt or from_chat(events)["text"], "calls": []}


def from_chat(events: list[Json]) -> Json:
    text, names, arguments, right = "", dict[int, str](), dict[int, str](), {}
    for event in events:
        for choice in event.get("choices", []):
            said = choice["delta"] if "delta" in choice else choice["message"]
            content = said.get("content") or ""
            text += content if isinstance(content, str) else "".join(p.get("text", "") for p in content)
            for place, call in enumerate(said.get("tool_calls") or []):
                index = call.get("index", place)
                names[index] = names.get(index, "") + (call["function"].get("name") or "")
                arguments[index] = arguments.get(index, "") + (call["function"].get("arguments") or "")
        for counts in filter(None, [event.get("x_groq", {}).get("usage"), event.get("usage")]):
            details = counts.get("prompt_tokens_details") or {}
            cached = details.get("cached_tokens", counts.get("num_cached_tokens", 0))
            read = counts["prompt_tokens"]
            right["usage"] = [read, counts["total_tokens"] - read, cached]
    calls = [[name, json.loads(arguments[index] or "{}"), "good"] for index, name in names.items()]
    return right | {"text": text, "calls": calls}


def from_responses(events: list[Json]) -> Json:
    response = events[-1].get("response", events[-1])
    parts = [part for item in response["output"] if item["type"] == "message" for part in item["content"]]
    calls = [item for item in response["output"] if item["type"] == "function_call"]
    counts = response["usage"]
    return {
        "text": "".join(part["text"] for part in parts),
        "calls": [[call["name"], json.loads(call["arguments"]), "good"] for call in calls],
        "usage": [
            counts["input_tokens"],
            counts["output_tokens"],
            counts["input_tokens_details"]["cached_tokens"],
        ],
    }


def from_anthropic(events: list[Json]) -> Json:
    blocks: list[Json] = events[0].get("content", [])
    counts = events[0].get("message", events[0])["usage"]
    for event in events[1:]:
        blocks += [event["content_block"]] if event["type"] == "content_block_start" else []
        if event["type"] == "content_block_delta":
            for key in ("text", "partial_json"):
                blocks[-1][key] = blocks[-1].get(key, "") + event["delta"].get(key, "")
        counts |= {key: count for key, count in event.get("usage", {}).items() if count is not None}
    calls = [block for block in blocks if block["type"] == "tool_use"]
    read = sum(count or 0 for key, count in counts.items() if key.endswith("input_tokens"))
    return {
        "text": "".join(block["text"] for block in blocks if block["type"] == "text"),
        "calls": [[c["name"], json.loads(c.get("partial_json") or "0") or c["input"], "good"] for c in calls],
        "usage": [read, counts["output_tokens"], counts.get("cache_read_input_tokens") or 0],
    }


async def actual(record: Json, url: str) -> Json:
    if record["api"] == "anthropic":
        model: Any = AnthropicModel(AnthropicModel.Options(model=record["model"], base_url=url))
    else:
        model = OpenAIModel(OpenAIModel.Options(model=record["model"], base_url=url, api=record["api"]))
    heard: list[str] = []

    async def hear(text: str) -> None:
        heard.append(text)

    try:
        reply = await model.request(REQUEST, hear)
    except ModelError as error:
        return {"error": type(error).__name__}
    finally:
        await model.close()
    return {
        "text": reply.text,
        "streamed": "".join(heard),
        "calls": [[call.name, call.arguments, "bad" if call.error else "good"] for call in reply.calls],
        "usage": [reply.usage.input_tokens, reply.usage.output_tokens, reply.usage.cached_tokens],
    }


def serve(records: list[Json]) -> ThreadingHTTPServer:
    """A loopback server that answers a request under /N/ with record N."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            record = records[int(self.path.split("/")[1])]
            streams = record["stream"] and record["status"] == 200
            self.send_response(record["status"])
            self.send_header("Content-Type", "text/event-stream" if streams else "application/json")
            self.end_headers()
            self.wfile.write(record["body"].encode())

        def log_message(self, *arguments: Any) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


async def judge(records: list[Json], port: int) -> int:
    """Print each difference and each server's score, and give the number of replies that were right."""
    right, seen = Counter[str](), Counter[str]()
    for number, record in enumerate(records):
        wanted, got = expected(record), await actual(record, f"http://127.0.0.1:{port}/{number}")
        if "text" in wanted:
            wanted["streamed"] = wanted["text"]
        faults = {key: (value, got.get(key, got)) for key, value in wanted.items() if got.get(key) != value}
        kind = f"{record['server']} ({record['api']})"
        seen[kind] += 1
        right[kind] += not faults
        for key, (value, other) in faults.items():
            print(f"Reply {number + 1} of {kind}: {key} is {other!r:.200}, and should be {value!r:.200}")
    for kind in sorted(seen):
        print(f"{right[kind]:4} of {seen[kind]:<4} {kind}")
    return right.total()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    files = sorted(parser.parse_args().folder.glob("*.jsonl"))
    records = [json.loads(line) for file in files for line in file.read_bytes().splitlines() if line.strip()]
    if not records:
        parser.error("the folder has no .jsonl file with replies")
    with serve(records) as server:
        right = trio.run(judge, records, server.server_port)
        server.shutdown()
    print(f"{right} of {len(records)} replies were read rightly.")
    return right != len(records)


if __name__ == "__main__":
    sys.exit(main())
