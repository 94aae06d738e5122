"""The routes of the HTTP API."""

from runtime.server.api import inspector, memories, stream, swarm, timeline

ROUTES = [*memories.routes, *timeline.routes, *swarm.routes, *stream.routes]
"""The public ones, which the OpenAPI document describes."""

ALL_ROUTES = [*ROUTES, *inspector.routes]
