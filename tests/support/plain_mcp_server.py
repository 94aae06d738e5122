"""An MCP server without the SDK, for what the SDK's own servers never do. As a script it serves stdio."""

import contextlib
import json
import os
import signal
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PAGES = {None: ("pid", "next"), "next": ("busy", ""), "": ("misfit", "last"), "last": ("long", "last")}
"""For each cursor, a tool and the next cursor. One is empty, and the last leads to itself."""

MORE = [
    {"name": "echo", "description": "Its arguments are its result.", "inputSchema": {"type": "object"}},
    {"name": "redraw", "inputSchema": {"type": "object"}, "_meta": {"ui": {"visibility": ["app"]}}},
]

MISFIT = [
    {"type": "text", "text": "Done."},
    {"type": "resource", "resource": {"uri": "file:///a", "text": "Inside."}},
    {"type": "resource", "resource": {"uri": "file:///b", "blob": ""}},
    {"type": "resource_link", "uri": "file:///c", "name": "c"},
    {"type": "audio", "data": "", "mimeType": "audio/wav"},
]


def answer(request):
    params = request.get("params") or {}
    match request["method"], params.get("name"):
        case "initialize", _:
            info = {"name": "plain", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
        case "tools/list", _:
            name, cursor = PAGES[params.get("cursor")]
            tool = {"name": name, "inputSchema": {"type": "object"}}
            promise = {"outputSchema": {"type": "object", "required": ["n"]}} if name == "misfit" else {}
            result = {"tools": [tool | promise, *MORE * (name == "long")], "nextCursor": cursor}
        case "tools/call", "echo":
            result = params["arguments"]
        case "tools/call", "pid":
            result = {"content": [], "structuredContent": {"pid": os.getpid()}}
        case "tools/call", "misfit":
            result = {"content": MISFIT}
        case "tools/call", "long":
            result = {"content": [{"type": "text", "text": "x" * 2_000_000}]}
        case _, name:
            error = {"code": -32000 if name == "busy" else -32601, "message": "Not now."}
            return json.dumps({"jsonrpc": "2.0", "id": request["id"], "error": error})
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result})


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = 401 if self.headers["X-Token"] is None else 200 if "id" in request else 202
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        if status == 200:
            self.wfile.write(f"data: {answer(request)}\n\n".encode())


@contextlib.contextmanager
def over_http():
    """Gives its URL. It wants the header `X-Token`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/mcp"
        finally:
            server.shutdown()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    for line in sys.stdin:
        if "id" in (request := json.loads(line)):
            print(answer(request), flush=True)
    if "--linger" in sys.argv:
        time.sleep(60)
