"""The tools that an MCP client gets. They are the brains' own, but where a client needs something else."""

from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

from brains import Cycle
from brains.errors import ToolError
from brains.tools import memory, work
from brains.tools.base import Tool
from brains.tools.function import built_in, reading
from ltm.ids import as_id
from runtime.errors import UsageError
from runtime.moments import parse_moment

MOST_HITS = 50

_SEND = "Send a message to a brain of the swarm. Its answer, if any, can be found with search_timeline."


@reading
async def search(
    cycle: Cycle,
    query: str,
    k: int = 5,
    as_of: str | None = None,
    valid_at: str | None = None,
    agent: str | None = None,
    brain: str | None = None,
    author: str | None = None,
    tier: Literal["salient", "fading"] | None = None,
    meta: dict[str, Any] | None = None,
    all_versions: bool = False,
) -> str:
    """Search the shared memory by words and meaning.

    Args:
        k: How many results to give, up to 50.
        as_of: Search the memory as it stood then: 2026-03-01T09:30Z, "2 hours ago" or a commit number.
        valid_at: Search what was true in the world at this date or time, such as 2024-06-01.
        agent: Only ids whose first part is this.
        brain: Only ids whose second part is this.
        author: Only what this author wrote, such as Ops:Clerk.
        tier: Only facts that are kept for good (salient), or only those said once (fading).
        meta: Only memories with this meta, such as {"team": "ops", "priority": {"$gte": 3}}.
        all_versions: Also search texts that have since been revised.
    """
    stood, was_true = _moment("as_of", as_of), _moment("valid_at", valid_at)
    if isinstance(was_true, int):
        raise ToolError("valid_at is a time in the world, so not a bare number. Write a date: 2024-06-01.")
    k = max(1, min(k, MOST_HITS))
    hits = await cycle.memory.search(
        query,
        k,
        agent=agent,
        brain=brain,
        author=author,
        tier=tier,
        meta=meta,
        all_versions=all_versions,
        as_of=stood,
        valid_at=was_true,
    )
    found = [cycle.shown.quote(hit.item, characters=memory.HIT_CHARACTERS, spans=hit.spans) for hit in hits]
    return "\n".join(found) or "Nothing found."


@built_in
async def revise(cycle: Cycle, id: str, text: str) -> str:
    """Replace the whole text of a memory. Read all of it first. Its old text stays in its history.

    Args:
        id: The whole id with the version that you read, such as Ops:Shared:Plan:3.
    """
    current = await memory.read.run(cycle, {"id": id})
    if id.count(":") < 3 or (as_id(id).version or 0) < 1:
        raise ToolError(f"Not revised: give the whole id, ending with the version that you read.\n{current}")
    return await memory.revise.run(cycle, {"id": id, "text": text})


def _moment(name: str, text: str | None) -> datetime | int | None:
    try:
        return None if text is None else parse_moment(text)
    except UsageError as error:
        raise ToolError(f"{name}: {error}") from None


def _by_name(*tools: Tool) -> dict[str, Tool]:
    return {tool.spec.name: tool for tool in tools}


READING = _by_name(search, memory.read, memory.history, memory.peek, work.search_timeline, work.read_block)
TOOLS = READING | _by_name(
    *(memory.remember, memory.revise, memory.pin, memory.forget),
    replace(work.send, spec=replace(work.send.spec, description=_SEND)),
)
STATELESS = TOOLS | _by_name(revise)
"""For a client that we do not know from one call to the next, and so cannot tell what it has been shown."""
