"""The default brain."""

from brains.brain import Brain
from brains.cycle import Cycle


class LLMBrain(Brain):
    """Shows a model the desk, lets it use its tools, and passes on its final text."""

    compactor = "people"

    async def think(self, cycle: Cycle) -> None:
        text = (await cycle.ask(tools=cycle.tools)).strip()
        if cycle.requested:
            await cycle.reply(text)
        elif text:
            await cycle.say(text)
