"""A custom brain, which needs no model. To ask one, `await cycle.ask(...)`."""

from brains import Brain, Cycle
from ltm import Conflict


class Notebook(Brain):
    """Files "Topic: text" as a memory. A second note on a topic is that memory's next version."""

    class Options(Brain.Options):
        separator: str = ":"

    async def think(self, cycle: Cycle) -> None:
        topic, _, text = (part.strip() for part in cycle.message.text.partition(self.options.separator))
        if not topic or not text:
            await cycle.say(f"Write a note as: Topic{self.options.separator} text")
            return
        id = f"{cycle.address}:{topic.replace(':', ' ')}"
        try:
            memory = await cycle.memory.create(id, text)
        except Conflict:
            memory = await cycle.memory.update(id, text)
        await cycle.say(f"Filed as {memory.id}")
