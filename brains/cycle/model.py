"""`cycle.model`: asking this brain's model, with no desk."""

from brains.loop.requests import Requests
from brains.models.base import Reply, Request


class CycleModel:
    def __init__(self, requests: Requests) -> None:
        self._requests = requests

    @property
    def small(self) -> bool:
        """Whether the model needs narrow questions, one at a time."""
        return self._requests.gate.model.small

    async def request(self, request: Request) -> Reply:
        """Send exactly this, with no desk."""
        return (await self._requests.step(request, request, None))[0]
