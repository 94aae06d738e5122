"""The tools for the LTM and RAM."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from brains.desk.ram import RamFull
from brains.errors import ToolError
from brains.tools.dates import instant_of
from brains.tools.function import built_in, reading
from ltm import Conflict, MemId, Memory, NotFound
from ltm.ids import EOT, as_id, clean_name, clean_tagged_name, fold, without_tag
from ltm.memory import names, versions

if TYPE_CHECKING:
    from brains.cycle import Cycle

HIT_CHARACTERS = 1_500
HISTORY_SHOWN = 20


@built_in
async def remember(cycle: "Cycle", name: str, text: str) -> str:
    """Store a new fact in the long-term memory. To change one that exists, use revise.

    Args:
        name: A short name, such as RoofRepairDate.
    """
    name = without_tag(_last_name(name))
    _refuse_rom(cycle, name)
    if known := next((memory for memory in cycle.shown if _is_same_text(memory.text, text)), None):
        with suppress(NotFound):  # What was shown may be an old version, or gone by now.
            if _is_same_text((current := await cycle.memory.get(known.id.latest)).text, text):
                return f"That is already remembered, as {current.id.delimited}."
    if any(_is_same_text(value, text) for value in cycle.rom.values()):
        return "That is in ROM, and needs no remembering."
    memory = await cycle.memory.create(clean_name(name), text, rename=True)
    cycle.shown.add(memory)
    return f"Remembered as {memory.id.delimited}."


@built_in
async def revise(cycle: "Cycle", id: str, text: str) -> str:
    """Replace the whole text of a memory that you have been shown. Its old text stays in its history."""
    target = await _target(cycle, id)
    versions.refuse_relative(target)
    shown = cycle.shown.get(target)
    if shown is None or not cycle.shown.is_whole(shown):
        current = await cycle.memory.get(target.latest)
        raise ToolError(
            f"Not revised: you had not seen {'all of it' if shown else 'it'}. "
            f"If this needs it and is shown whole, revise it again.\n{cycle.shown.quote(current)}"
        )
    version = min(target.version or shown.version, shown.version)
    try:
        memory = await cycle.memory.update(target.with_version(version), text)
    except Conflict as conflict:
        assert conflict.current is not None
        now = cycle.shown.quote(conflict.current)
        raise ToolError(
            f"Conflict: it has changed, so it was not revised. Work from its current text.\n{now}"
        ) from None
    cycle.shown.add(memory)
    return f"It is now {memory.id.delimited}."


@reading
async def read(cycle: "Cycle", id: str) -> str:
    """Read a memory. End its id with a version number for an older text."""
    return cycle.shown.quote(await cycle.memory.get(await _target(cycle, id)))


@reading
async def history(cycle: "Cycle", id: str) -> str:
    """List a memory's versions, newest first."""
    found = await cycle.memory.history(await _target(cycle, id))
    return _show_all(cycle, found[: -HISTORY_SHOWN - 1 : -1], "")


@reading
async def search(
    cycle: "Cycle", query: str, k: int = 5, valid_at: str = "", as_of: str = "", all_versions: bool = False
) -> str:
    """Search the long-term memory by words and meaning.

    Args:
        valid_at: YYYY-MM-DD. What was true then.
        as_of: YYYY-MM-DD. What the memory held then.
        all_versions: Also what has since been replaced.
    """
    dates = {"valid_at": valid_at, "as_of": as_of}
    past: dict[str, Any] = {name: instant_of(text) for name, text in dates.items() if text}
    if all_versions:
        past["all_versions"] = True
    hits = await cycle.memory.search(query, max(1, min(k, 50)), **past)
    found = [cycle.shown.quote(hit.item, characters=HIT_CHARACTERS, spans=hit.spans) for hit in hits]
    if past and found:
        found.insert(0, "These may since have been replaced.")
    return "\n".join(found) or "Nothing found."


@built_in
async def pin(cycle: "Cycle", id: str) -> str:
    """Keep a fact for good, so that it does not fade."""
    return f"Pinned {(await cycle.memory.pin(await _target(cycle, id))).id.delimited}."


@built_in
async def forget(cycle: "Cycle", id: str) -> str:
    """Remove a memory from every brain's sight."""
    target = await _target(cycle, id)
    await cycle.memory.forget(target)
    return f"Forgot {target.latest.delimited}."


@built_in
async def load(cycle: "Cycle", id: str, hold: bool = False) -> str:
    """Put a memory in your RAM, where you will always see it. Without a version, it follows the latest.

    Args:
        hold: Keep it even when RAM is full.
    """
    try:
        memory = await cycle.ram.load(await _target(cycle, id), hold=hold)
    except RamFull as error:
        raise ToolError(str(error)) from None
    return f"Loaded.\n{cycle.shown.quote(memory)}"


@built_in
async def unload(cycle: "Cycle", id: str) -> str:
    """Take a memory out of your RAM. It stays in the long-term memory."""
    target = await _target(cycle, id)
    if target not in cycle.ram:
        raise ToolError(f"{target.latest.delimited} is not in your RAM.")
    await cycle.ram.unload(target)
    return f"Unloaded {target.latest.delimited}."


@reading
async def peek(cycle: "Cycle", address: str) -> str:
    """See another brain's RAM, which may be out of date."""
    if ":" not in address:
        _refuse_rom(cycle, address)
    return _show_all(cycle, await cycle.ram.peek(address), "Its RAM is empty.")


TOOLS = (remember, revise, read, history, search, pin, forget, load, unload, peek)


async def _target(cycle: "Cycle", id: str) -> MemId:
    """The memory that a model means. A bare name is one that it was shown, or else its own."""
    bare, name = id.strip().strip(EOT + "␄"), _last_name(id)
    if bare.count(":") < 2:
        _refuse_rom(cycle, name)
        shown = _shown_as(cycle, name)
        if ":" in bare and not bare.startswith(f"{name}:"):
            owner = fold(bare.partition(":")[0])
            shown = [memory for memory in shown if owner in (fold(memory.id.agent), fold(memory.id.brain))]
            if not shown and owner not in fold(cycle.address).split(":"):
                raise ToolError(f"{bare!r} is only part of an id. Give all of it: Agent:Brain:Name.")
        if len(shown) > 1:
            raise ToolError(
                f"Several memories have that name. Give a whole id, such as {shown[0].id.delimited}."
            )
        version = bare.removeprefix(f"{name}:") if bare.startswith(f"{name}:") else None
        whole = shown[0].id.latest if shown else f"{cycle.address}:{clean_tagged_name(name)}"
        return as_id(f"{whole}:{version}" if version else whole)
    target = as_id(bare)
    if meant := names.nearest(target, cycle.shown):
        target = meant.id.with_version(target.version)
    if _is_rom(cycle, name):
        try:
            await cycle.memory.get(target.latest)
        except NotFound:
            _refuse_rom(cycle, name)
    return target


def _shown_as(cycle: "Cycle", name: str) -> list[Memory]:
    """For each owner, the nearest memory that has this name, with or without its tag."""
    owners = {
        fold(f"{m.id.agent}:{m.id.brain}"): m.id
        for m in cycle.shown
        if fold(without_tag(m.id.name)) == fold(without_tag(name))
    }
    found = (
        names.nearest(MemId(id.agent, id.brain, clean_tagged_name(name)), cycle.shown)
        for id in owners.values()
    )
    return [memory for memory in found if memory]


def _last_name(id: str) -> str:
    parts = id.strip().strip(EOT + "␄").split(":")
    has_version = len(parts) not in (1, 3) and parts[-1].lstrip("-").isdecimal()
    return parts[-2] if has_version else parts[-1]


def _is_rom(cycle: "Cycle", name: str) -> bool:
    return fold(clean_name(name)).removeprefix("rom.") in {fold(clean_name(known)) for known in cycle.rom}


def _refuse_rom(cycle: "Cycle", name: str) -> None:
    if _is_rom(cycle, name):
        raise ToolError(f"{name!r} is ROM, not a memory. The system sets it, and you can only read it above.")


def _is_same_text(one: str, other: str) -> bool:
    return one.strip(" .\n").split() == other.strip(" .\n").split()


def _show_all(cycle: "Cycle", memories: list[Memory], nothing: str) -> str:
    return "\n".join(cycle.shown.quote(memory, characters=HIT_CHARACTERS) for memory in memories) or nothing
