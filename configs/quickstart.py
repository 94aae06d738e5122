from brains import Cycle, LLMBrain


class Guide(LLMBrain):
    """All input arrives at once, so this brain waits until the scribe has got through its inbox."""

    async def think(self, cycle: Cycle) -> None:
        # The long timeout allows for the model's first download.
        await cycle.request("Scribe", "Is everything filed?", timeout=6 * 3600)
        await super().think(cycle)
