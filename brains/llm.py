"""The default brain."""

from brains import guided
from brains.brain import Brain
from brains.cycle import Cycle


class LLMBrain(Brain):
    """The default brain. It shows a model the desk, lets it use its tools, and passes on its final text.

    A small model does not choose among the memory tools, but is led through fixed steps.
    """

    compactor = "people"
    streams = True

    async def think(self, cycle: Cycle) -> None:
        """Put the message of `cycle` to the model. The answer goes to a waiting brain, or the person."""
        answer = guided.respond(cycle) if cycle.model.small else cycle.ask(tools=cycle.tools)
        text = (await answer).strip()
        if cycle.requested:
            await cycle.reply(text)
        elif text:
            await cycle.say(text)
