"""The tools of an MCP server, over stdio or HTTP."""

from brains.tools.mcp.options import McpServer
from brains.tools.mcp.server import Offered, connect

__all__ = ["McpServer", "Offered", "connect"]
