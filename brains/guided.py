"""What `LLMBrain` does on a small model, which cannot be trusted to choose among the memory tools.

Code decides the steps, and the model answers one narrow question at each.
"""

from brains.cycle import Cycle
from brains.cycle.cycle import journal_of
from brains.facts import grounding
from brains.facts.compare import CANDIDATES, find_match
from brains.facts.extract import extract_facts
from brains.facts.fact import Fact, Heard
from brains.tools.choice import BUILT_IN
from ltm import Conflict, Memory, NotFound

REPLY = "Reply to the message as your instructions say, in plain words."

_FILING = {"model", "search", "create", "update"}
"""The steps that filed facts in format 1, which asked other questions."""


async def respond(cycle: Cycle) -> str:
    """File the facts that the message states, and then answer it from the desk."""
    tools = {tool.spec.name for tool in cycle.tools}
    is_filed = journal_of(cycle).replay.pass_format_1(_FILING)
    if cycle.message.kind != "system" and tools & {"remember", "revise"} and not is_filed:
        await _learn(cycle, tools)
    return await cycle.ask(REPLY, tools=[tool for tool in cycle.tools if tool.spec.name not in BUILT_IN])


async def _learn(cycle: Cycle, tools: set[str]) -> None:
    journal, notes, filed = journal_of(cycle), list[str](), list[Memory]()
    earlier = await journal.commit("context", (), lambda tx: Heard.of(tx, cycle.message).earlier)
    heard = Heard(cycle.message, earlier)
    for fact in await extract_facts(cycle.model.request, heard, notes.append):
        try:
            memory = await _file(cycle, fact, tools, filed)
            if memory is None:
                notes.append(grounding.dropped(fact.text, "the brain lacks the tool `remember`"))
                continue
            filed.append(memory)
            if fact.pin and memory.tier != "salient" and cycle.message.kind == "user":
                await cycle.memory.pin(memory.id.latest)
        except (PermissionError, NotFound) as error:
            notes.append(grounding.dropped(fact.text, f"it was refused: {error}".rstrip(".")))
    if notes:
        await journal.commit("facts", (), lambda _: None, "\n".join(notes))


async def _file(cycle: Cycle, fact: Fact, tools: set[str], filed: list[Memory]) -> Memory | None:
    """The memory that now holds the fact, if any. Facts of one message do not replace each other."""
    while True:
        hits = await cycle.memory.search(fact.text, CANDIDATES, relevant=True)
        known = [hit.item for hit in hits if hit.item not in filed]
        match = await find_match(cycle.model.request, fact.text, [memory.text for memory in known])
        if match and not match.corrects:
            return known[match.index]
        if match and "revise" in tools and (old := known[match.index]).namespace == cycle.namespace:
            try:
                return await cycle.memory.update(
                    old.id, fact.text, valid_from=fact.since, correction=fact.mistake
                )
            except (Conflict, NotFound):
                continue  # Another brain got there first, so compare with what it left.
            except PermissionError:
                pass
        if "remember" not in tools:
            return None
        return await cycle.memory.create(fact.keyword, fact.text, rename=True, valid_from=fact.since)
