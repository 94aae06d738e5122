"""Which tools a brain gets."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace

from brains.directory import Directory, Listing
from brains.role import Role
from brains.tools import memory, work
from brains.tools.base import Tool

BUILT_IN = {tool.spec.name: tool for tool in (*memory.TOOLS, *work.TOOLS)}

GROUPS: dict[str, tuple[str, ...]] = {
    "memory": ("remember", "revise", "read", "history", "search", "pin", "forget"),
    "ram": ("load", "unload", "peek"),
    "messages": ("send",),
    "timeline": ("search_timeline", "read_block"),
    "scratchpad": ("scratch_read", "scratch_write"),
    "ledgers": ("open_ledger", "update_ledger"),
}
"""Names that a config may use for several built-in tools."""

_WRITING = {"remember", "revise", "pin", "forget", "open_ledger", "update_ledger"}
_SOCIAL = {"send", "peek"}
_ADDRESSES_LISTED = 40
_LONGEST_NAME = 64


def tools_of(
    role: Role, directory: Directory[Listing], toolboxes: Mapping[str, Sequence[Tool]]
) -> list[Tool]:
    """Those that the role names, or else all that it has a use for."""
    names = role.tools
    if names is None:
        alone = len(directory.roles) == 1 and len(role.members) == 1
        useless = (_WRITING if role.settings.write == "none" else set()) | (_SOCIAL if alone else set())
        names = (*(name for name in BUILT_IN if name not in useless), *toolboxes)
    chosen: dict[str, Tool] = {}
    for name in dict.fromkeys(names):
        if name not in toolboxes:
            chosen[name] = _built_in(name, role, directory)
        for tool in toolboxes.get(name, ()):
            free = _free_name(name, tool.spec.name, chosen.keys() | (BUILT_IN.keys() - {name}))
            chosen[free] = replace(tool, spec=replace(tool.spec, name=free))
    return list(chosen.values())


def _free_name(box: str, name: str, taken: Container[str]) -> str:
    free, number = name, 1
    while free in taken:
        suffix = f"_{number}" * (number > 1)
        free, number = f"{box}_{name}"[: _LONGEST_NAME - len(suffix)] + suffix, number + 1
    return free


def _built_in(name: str, role: Role, directory: Directory[Listing]) -> Tool:
    tool = BUILT_IN[name]
    if name != "send":
        return tool
    others = [
        other.address for other in directory.roles[:_ADDRESSES_LISTED] if other is not role or role.replicas
    ]
    return replace(
        tool, spec=replace(tool.spec, description=f"{tool.spec.description} Brains: {', '.join(others)}.")
    )
