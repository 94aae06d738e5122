"""`cycle.model`: asking this brain's model, with no desk."""

from brains.loop.requests import Requests
from brains.models.base import Reply, Request


class CycleModel:
    """`cycle.model`: this brain's model, for a prompt of your own."""

    def __init__(self, requests: Requests) -> None:
        self._requests = requests

    @property
    def small(self) -> bool:
        """Whether the model needs narrow questions, one at a time."""
        return self._requests.gate.model.small

    async def request(self, request: Request) -> Reply:
        """Send exactly this `request`, with no desk, and return the reply. No tool call in it is run.

        Raises `ModelError` if the request fails for good.
        """
        return (await self._requests.step(request, request, None))[0]
