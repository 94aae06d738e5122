"""A loopback model server that streams in OpenAI's two protocols and in Anthropic's.

    with ModelServer([Fail(429), Say(calls=[Call("remember", {"text": "x"})]), "Done."]) as server:
        model = OpenAIModel(OpenAIModel.Options(model="m", base_url=server.openai_url))
        ...
        server.requests  # the JSON bodies, in order of arrival

A script is a list of answers, or a function from a request's body to one. An answer is a string,
a `Call`, a `Say`, a `Fail`, a `Raw` or a `Whole`. A function runs on the request's own thread, and may block.
"""

import contextlib
import itertools
import json
import socket
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

_ids = itertools.count(1)


@dataclass
class Call:
    """A tool call. Arguments given as a string are sent as they are, so they may be malformed."""

    name: str
    arguments: dict | str = field(default_factory=dict)
    id: str = field(default_factory=lambda: f"call_{next(_ids)}")

    @property
    def json(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass
class Say:
    """A streamed reply. `usage` is (input, output, cached), with cached counted in input, or None.

    `broken` spoils the stream before its end: "drop" cuts the connection, "end" closes the body
    cleanly, "error" sends an error event, and "garbage" sends an event that is not JSON.
    "late" cuts the connection after the last event.
    """

    text: str = ""
    calls: Sequence[Call] = ()
    thinking: str = ""
    usage: tuple | None = (10, 5, 0)
    truncated: bool = False
    broken: str | None = None


@dataclass
class Fail:
    """An HTTP error. `code` is the provider's own, such as "insufficient_quota"."""

    status: int
    message: str = "scripted failure"
    code: str = "error"
    retry_after: float | str | None = None
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """A stream of exactly these events."""

    events: Sequence
    content_type: str = "text/event-stream"


@dataclass
class Whole:
    """Exactly this JSON, not streamed."""

    body: object
    status: int = 200


class ModelServer:
    def __init__(self, script=()):
        self.script = script if callable(script) else list(script)
        self.requests = []
        self.headers = []
        self.paths = []
        self.pages = {}
        """The JSON with which a GET of each path is answered."""
        self._lock = threading.Lock()
        self._http = _Http(self)
        self.anthropic_url = f"http://127.0.0.1:{self._http.server_port}"
        self.openai_url = f"{self.anthropic_url}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._http.shutdown()
        self._http.server_close()

    def answer(self, body, headers):
        with self._lock:
            self.requests.append(body)
            self.headers.append({name.lower(): value for name, value in headers.items()})
            if not callable(self.script):
                return self.script.pop(0) if self.script else Fail(400, "the script has run out")
        return self.script(body)


class _Http(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, owner):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.owner = owner


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError):  # Tests cancel and kill their clients.
            super().handle()

    def do_GET(self):
        page = self.server.owner.pages.get(self.path)
        self._send(404 if page is None else 200, page, {})

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        data = self.rfile.read(length)
        protocols = {"/v1/chat/completions": _openai, "/v1/responses": _responses, "/v1/messages": _anthropic}
        protocol = protocols.get(path := urlsplit(self.path).path)
        known = protocol or path == "/v1/embeddings"  # There, the script gives a `Whole` or a `Fail`.
        if len(data) < length:
            return
        self.server.owner.paths.append(self.path)
        answer = self.server.owner.answer(json.loads(data), self.headers) if known else Fail(404)
        if isinstance(answer, str):
            answer = Say(answer)
        if isinstance(answer, Call):
            answer = Say(calls=[answer])
        if isinstance(answer, Fail):
            self._fail(answer)
        elif isinstance(answer, Whole):
            self._send(answer.status, answer.body, {})
        elif isinstance(answer, Raw):
            self._stream(answer.events, answer.content_type)
        else:
            start, end = protocol(answer)
            overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
            end = {None: end, "late": end, "drop": [], "end": [], "error": [overloaded], "garbage": ['{"cho']}
            self._stream(start + end[answer.broken], drop=answer.broken in ("drop", "late"))

    def _fail(self, fail):
        error = {"type": fail.code, "code": fail.code, "message": fail.message}
        wait = {} if fail.retry_after is None else {"Retry-After": str(fail.retry_after)}
        self._send(fail.status, {"type": "error", "error": error}, wait | fail.headers)

    def _send(self, status, body, headers):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def _stream(self, events, content_type="text/event-stream", drop=False):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
            data = event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)
            chunk = f"{name}data: {data}\n\n".encode(errors="backslashreplace")
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        if drop:
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_WR)
        else:
            self.wfile.write(b"0\r\n\r\n")


def _pieces(text):
    size = max(4, len(text) // 8)
    return [text[at : at + size] for at in range(0, len(text), size)]


def _openai(say):
    def chunk(finish=None, **delta):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return {"id": "reply", "object": "chat.completion.chunk", "choices": [choice]}

    start = [chunk(role="assistant")]
    start += [chunk(reasoning_content=piece) for piece in _pieces(say.thinking)]
    start += [chunk(content=piece) for piece in _pieces(say.text)]
    for index, call in enumerate(say.calls):
        head = {"index": index, "id": call.id, "type": "function", "function": {"name": call.name}}
        rest = [{"index": index, "function": {"arguments": piece}} for piece in _pieces(call.json)]
        start += [chunk(tool_calls=[part]) for part in [head, *rest]]
    end = [chunk("length" if say.truncated else "tool_calls" if say.calls else "stop")]
    if say.usage:
        prompt, completion, cached = say.usage
        usage = {"prompt_tokens": prompt, "completion_tokens": completion}
        end.append({"choices": [], "usage": usage | {"prompt_tokens_details": {"cached_tokens": cached}}})
    return start, [*end, "[DONE]"]


def _responses(say):
    items = []
    if say.thinking:
        summary = [{"type": "summary_text", "text": say.thinking}]
        items.append({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "sealed"})
    if say.text:
        content = [{"type": "output_text", "text": say.text, "annotations": []}]
        items.append({"type": "message", "id": "msg_1", "role": "assistant", "content": content})
    for call in say.calls:
        named = {"id": f"fc_{call.id}", "call_id": call.id, "name": call.name}
        items.append({"type": "function_call", **named, "arguments": call.json})

    start = [{"type": "response.created", "response": {"status": "in_progress", "error": None}}]
    for index, item in enumerate(items):
        place = {"output_index": index}
        start.append({"type": "response.output_item.added", "item": {"type": item["type"]}} | place)
        pieces = _pieces(say.text) if item["type"] == "message" else []
        start += [{"type": "response.output_text.delta", "delta": piece} | place for piece in pieces]
        start.append({"type": "response.output_item.done", "item": item} | place)
    response = {"status": "incomplete" if say.truncated else "completed", "output": items}
    if say.truncated:
        response["incomplete_details"] = {"reason": "max_output_tokens"}
    if say.usage:
        prompt, completion, cached = say.usage
        details = {"input_tokens_details": {"cached_tokens": cached}}
        response["usage"] = {"input_tokens": prompt, "output_tokens": completion} | details
    return start, [{"type": f"response.{response['status']}", "response": response}]


def _anthropic(say):
    blocks = []
    if say.thinking:
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in _pieces(say.thinking)]
        signature = {"type": "signature_delta", "signature": "signed"}
        blocks.append(({"type": "thinking", "thinking": ""}, [*deltas, signature]))
    if say.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(say.text)]
        blocks.append(({"type": "text", "text": ""}, deltas))
    for call in say.calls:
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in _pieces(call.json)]
        blocks.append(({"type": "tool_use", "id": call.id, "name": call.name, "input": {}}, deltas))

    before, after = {}, {}
    if say.usage:
        prompt, completion, cached = say.usage
        before = {"input_tokens": prompt - cached, "cache_read_input_tokens": cached, "output_tokens": 1}
        after = {"output_tokens": completion}
    start = [{"type": "message_start", "message": {"role": "assistant", "content": [], "usage": before}}]
    for index, (block, deltas) in enumerate(blocks):
        start.append({"type": "content_block_start", "index": index, "content_block": block})
        start += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        start += [{"type": "content_block_stop", "index": index}, {"type": "ping"}]
    reason = "max_tokens" if say.truncated else "tool_use" if say.calls else "end_turn"
    stop = {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": after}
    return start, [stop, {"type": "message_stop"}]
