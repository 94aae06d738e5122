"""The tools for messages, the timeline, the scratchpad and ledgers."""

import json
import math
from dataclasses import replace
from datetime import time
from typing import TYPE_CHECKING, Any

from brains.cycle.ledgers import Ledger, Status
from brains.desk.text import entry, hit_entry, page_of, turn_heading, without_marks
from brains.errors import NoReply, ToolError
from brains.tools.base import Tool
from brains.tools.dates import instant_of
from brains.tools.function import built_in, reading

if TYPE_CHECKING:
    from brains.cycle import Cycle

HIT_CHARACTERS = 800


@built_in
async def send(cycle: "Cycle", to: str, text: str) -> str:
    """Hand work over to another brain, without waiting. What it says goes to the person, not to you.

    Args:
        text: All that it needs to know, as it does not see your conversation.
    """
    return f"Sent to {(await cycle.send(to, text)).recipient}."


def delegate(timeout: float = math.inf) -> Tool:
    """The tool of that name, which waits for this many seconds."""

    async def delegate(cycle: "Cycle", to: str, text: str) -> str:
        """Ask another brain to do something, and get its reply. Calls in one turn run side by side.

        Args:
            text: All that it needs to know, as it does not see your conversation.
        """
        try:
            reply = await cycle.request(to, text, timeout=timeout, deliver_late=True)
        except NoReply as error:
            raise ToolError(str(error)) from None
        return entry(f"Reply from {without_marks(reply.speaker)}", reply.text)

    return replace(built_in(delegate, idempotent=True), timeout=math.inf)


@reading
async def search_timeline(cycle: "Cycle", query: str, k: int = 5, since: str = "", until: str = "") -> str:
    """Search what was said in past conversations.

    Args:
        since: The first day, as YYYY-MM-DD.
        until: The last day.
    """
    days = {"said_from": (since, time.min), "said_until": (until, time.max)}
    span: dict[str, Any] = {name: instant_of(*day) for name, day in days.items() if day[0]}
    hits = await cycle.timeline.search(query, max(1, min(k, 50)) + 1, **span)
    turns = [hit for hit in hits if hit.item.id != cycle.message.id][: max(k, 1)]
    found = [hit_entry(turn_heading(hit.item), hit.item.text, HIT_CHARACTERS, hit.spans) for hit in turns]
    return "\n".join(found) or "Nothing found."


@reading
async def read_block(cycle: "Cycle", block: int, offset: int = 0) -> str:
    """Read on in a past message or a tool's result that was cut, from a character offset."""
    return page_of(await cycle.timeline.get(block), offset)


@reading
async def scratch_read(cycle: "Cycle", key: str = "") -> str:
    """Read a value of your private scratchpad, or with no key, list its keys."""
    if not key:
        return entry("Keys", "\n".join(await cycle.scratch.keys()) or "none")
    value = await cycle.scratch.get(key)
    if value is None:
        return "Nothing is under that key."
    return entry("Value", value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


@built_in
async def scratch_write(cycle: "Cycle", key: str, value: str) -> str:
    """Keep a value in your private scratchpad. An empty value deletes the key."""
    await (cycle.scratch.set(key, value) if value else cycle.scratch.delete(key))
    return "Done."


@built_in
async def open_ledger(cycle: "Cycle", name: str, goal: str, steps: list[str]) -> str:
    """Start a task list for long work. It stays in your RAM until every step is settled."""
    return _progress(await cycle.ledgers.open(name, goal, steps))


@built_in
async def update_ledger(cycle: "Cycle", id: str, step: int, status: Status, note: str = "") -> str:
    """Set the status of one step of a ledger. Steps count from 1."""
    return _progress(await cycle.ledgers.update(id, step, status, note))


TOOLS = (
    delegate(),
    send,
    search_timeline,
    read_block,
    scratch_read,
    scratch_write,
    open_ledger,
    update_ledger,
)


def _progress(ledger: Ledger) -> str:
    if not ledger.remaining:
        return f"{ledger.id.delimited} is closed."
    step = ledger.remaining[0]
    return entry(f"{ledger.id.delimited} is open. Step {step.number} is next:", step.text)
