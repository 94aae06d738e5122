"""A local model that stays loaded from one swarm to the next."""

from brains.models.local import LocalModel


class WarmModel(LocalModel):
    async def close(self) -> None:
        """Its process ends with ours."""
