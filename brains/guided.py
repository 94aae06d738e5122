"""What `LLMBrain` does on a small model, which cannot be trusted to choose among the memory tools.

Code decides the steps, and the model answers one narrow question at each.
"""

from contextlib import suppress

from brains.cycle import Cycle
from brains.facts import CANDIDATES, Fact, extract_facts, find_match
from brains.tools.choice import BUILT_IN
from ltm import Conflict, Memory, NotFound

REPLY = "Reply to the message as your instructions say, in plain words."


async def respond(cycle: Cycle) -> str:
    """File the facts that the message states, and then answer it from the desk."""
    tools = {tool.spec.name for tool in cycle.tools}
    if cycle.message.kind != "system" and tools & {"remember", "revise"}:
        filed: list[Memory] = []
        for fact in await extract_facts(cycle.model.request, cycle.message.speaker, cycle.message.text):
            with suppress(PermissionError):  # The config's `write` forbids it.
                filed += await _file(cycle, fact, tools, filed)
    return await cycle.ask(REPLY, tools=[tool for tool in cycle.tools if tool.spec.name not in BUILT_IN])


async def _file(cycle: Cycle, fact: Fact, tools: set[str], filed: list[Memory]) -> list[Memory]:
    """The memory that now holds the fact, if any. Facts of one message do not replace each other."""
    while True:
        hits = await cycle.memory.search(fact.text, CANDIDATES, relevant=True)
        known = [hit.item for hit in hits if hit.item not in filed]
        match = await find_match(cycle.model.request, fact.text, [memory.text for memory in known])
        if match and not match.corrects:
            return [known[match.index]]
        if match and "revise" in tools and known[match.index].namespace == cycle.namespace:
            try:
                return [await cycle.memory.update(known[match.index].id, fact.text)]
            except (Conflict, NotFound):
                continue  # Another brain got there first, so compare with what it left.
            except PermissionError:
                pass
        if "remember" not in tools:
            return []
        return [await cycle.memory.create(fact.keyword, fact.text, rename=True)]
