"""Which tools a brain gets."""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from functools import cache

from brains.directory import Directory, Listing
from brains.role import Role
from brains.tools import memory, work
from brains.tools.base import Tool

BUILT_IN = {tool.spec.name: tool for tool in (*memory.TOOLS, *work.TOOLS)}

GROUPS: dict[str, tuple[str, ...]] = {
    "memory": ("remember", "revise", "read", "history", "search", "pin", "forget"),
    "ram": ("load", "unload", "peek"),
    "messages": ("delegate", "send"),
    "timeline": ("search_timeline", "read_block"),
    "scratchpad": ("scratch_read", "scratch_write"),
    "ledgers": ("open_ledger", "update_ledger"),
}
"""Names that a config may use for several built-in tools."""

_WRITING = {"remember", "revise", "pin", "forget", "open_ledger", "update_ledger"}
_SOCIAL = {"delegate", "send", "peek"}
_ADDRESSES_LISTED = 100
_LONGEST_NAME = 64
_delegate = cache(work.delegate)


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
            chosen[name] = _built_in(name, role, directory, names)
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


def _built_in(name: str, role: Role, directory: Directory[Listing], names: Container[str]) -> Tool:
    if name == "remember" and "revise" not in names:
        tool = BUILT_IN[name]
        return _described(tool, tool.spec.description.partition(" To change")[0])
    if name not in GROUPS["messages"]:
        return BUILT_IN[name]
    tool = _delegate(role.limits.delegate or math.inf) if name == "delegate" else BUILT_IN[name]
    listed = name == "delegate" or "delegate" not in names
    whom = _reachable(role, directory) if listed else "It reaches the same brains as delegate."
    return _described(tool, f"{tool.spec.description} {whom}")


def _described(tool: Tool, description: str) -> Tool:
    return replace(tool, spec=replace(tool.spec, description=description))


def _reachable(role: Role, directory: Directory[Listing]) -> str:
    others = [other for other in directory.roles[:_ADDRESSES_LISTED] if other is not role]
    lines = [" ".join(f"- {other.address}: {other.description}".split()).rstrip(":") for other in others]
    if (role.replicas or 1) > 1:
        lines.append(f"- {role.address}: Another brain like you.")
    if len(directory.roles) > _ADDRESSES_LISTED:
        lines.append(f"There are {len(directory.roles) - _ADDRESSES_LISTED:,} more.")
    return "\n".join(["The brains:", *lines])
