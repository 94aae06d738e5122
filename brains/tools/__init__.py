"""What a model can call: the memory tools, functions, files and MCP servers."""
