"""The routes of the HTTP API. Each module has a `router`, which `runtime.server.app` lists."""
