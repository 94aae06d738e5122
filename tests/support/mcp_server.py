"""A real MCP server: on stdio, or on loopback HTTP if a port is given as its argument."""

import os
import sys
from pathlib import Path

import anyio
from mcp.server.mcpserver import Context, Image, MCPServer

server = MCPServer("test", log_level="ERROR")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool(name="who.asks")
def who_asks(context: Context) -> str:
    """The caller's token, and the folder that the server runs in."""
    token = os.environ.get("TOKEN") or context.request_context.request.headers["x-token"]
    return f"{token} in {Path.cwd().name}"


@server.tool()
def picture() -> Image:
    return Image(data=b"not really", format="png")


@server.tool()
async def hang() -> None:
    await anyio.sleep_forever()


@server.tool()
def die() -> None:
    print("out of cheese", file=sys.stderr, flush=True)
    os._exit(1)


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()
