"""The store for other programs: an HTTP API, the inspector that is built on it, and an MCP server."""
