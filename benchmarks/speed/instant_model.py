"""An OpenAI-compatible server on loopback that answers at once: first with a tool call, then in words.

It runs as a process of its own. The reply begins with what the prompt held, so that a trial can check that.
"""

import asyncio
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

TOOL = "opening_hours"
WORDS = (
    "Thank you for asking. I have looked at what I remember and at the opening hours, and the shop is open "
    "from nine until five on every working day, so you can come whenever it suits you."
)


@contextmanager
def served() -> Iterator[str]:
    """The server's base URL."""
    with subprocess.Popen([sys.executable, "-m", __name__], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            yield f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
        finally:
            server.kill()


def reply_for(questions: int, recalled: bool = True) -> str:
    return f"Question {questions}, {'recalled' if recalled else 'not recalled'}. {WORDS}"


def _deltas(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each question is a memory's text, so a prompt that has recalled it has it twice."""
    asked = [message["content"] for message in messages if message["role"] == "user"]
    if messages[-1]["role"] != "tool":
        function = {"name": TOOL, "arguments": '{"shop": "Leeds"}'}
        return [
            {"tool_calls": [{"index": 0, "id": f"c{len(asked)}", "type": "function", "function": function}]}
        ]
    question = asked[-1].rpartition("\n")[2].removeprefix("> ")
    recalled = sum((message["content"] or "").count(question) for message in messages) > 1
    first, *rest = reply_for(len(asked), recalled).split()
    return [{"content": first}, *({"content": f" {word}"} for word in rest)]


def _events(request: dict[str, Any]) -> bytes:
    first, *rest = _deltas(request["messages"])
    choices: list[dict[str, Any]] = [{"delta": delta} for delta in (first | {"role": "assistant"}, *rest)]
    choices.append({"delta": {}, "finish_reason": "stop" if rest else "tool_calls"})
    chunk = {"id": "1", "object": "chat.completion.chunk", "created": 0, "model": request["model"]}
    chunks = [chunk | {"choices": [{"index": 0, "finish_reason": None} | choice]} for choice in choices]
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    lines = [*map(json.dumps, [*chunks, chunk | {"choices": [], "usage": usage}]), "[DONE]"]
    return "".join(f"data: {line}\n\n" for line in lines).encode()


async def _answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while head := (await reader.readuntil(b"\r\n\r\n")).lower():
            length = int(head.partition(b"content-length:")[2].split()[0])
            body = _events(json.loads(await reader.readexactly(length)))
            headers = b"content-type: text/event-stream\r\ncontent-length: %d" % len(body)
            writer.write(b"HTTP/1.1 200 OK\r\n%s\r\n\r\n%s" % (headers, body))
    except (asyncio.IncompleteReadError, ConnectionError):
        pass  # The client has hung up.
    finally:
        writer.close()


async def _serve() -> None:
    server = await asyncio.start_server(_answer, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve())
