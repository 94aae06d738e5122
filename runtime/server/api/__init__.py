"""The routes of the HTTP API."""

from runtime.server.api import memories, stream, swarm, timeline

ROUTES = [*memories.routes, *timeline.routes, *swarm.routes, *stream.routes]
