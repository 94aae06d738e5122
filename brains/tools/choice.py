"""Which tools a brain gets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from brains.host import Directory
from brains.role import Role
from brains.tools import memory, work
from brains.tools.base import Tool

BUILT_IN = {tool.spec.name: tool for tool in (*memory.TOOLS, *work.TOOLS)}

_WRITING = {"remember", "revise", "pin", "forget", "open_ledger", "update_ledger"}
_SOCIAL = {"send", "peek"}
_ADDRESSES_LISTED = 40


def tools_of(role: Role, directory: Directory, toolboxes: Mapping[str, Sequence[Tool]]) -> list[Tool]:
    """Those that the role names, or else all that it has a use for."""
    names = role.tools
    if names is None:
        alone = len(directory.roles) == 1 and len(role.members) == 1
        useless = (_WRITING if role.settings.write == "none" else set()) | (_SOCIAL if alone else set())
        names = (*(name for name in BUILT_IN if name not in useless), *toolboxes)
    chosen: dict[str, Tool] = {}
    for name in dict.fromkeys(names):
        for tool in toolboxes[name] if name in toolboxes else [_built_in(name, role, directory)]:
            unique = f"{name}_{tool.spec.name}"[:64] if tool.spec.name in chosen else tool.spec.name
            chosen[unique] = replace(tool, spec=replace(tool.spec, name=unique))
    return list(chosen.values())


def _built_in(name: str, role: Role, directory: Directory) -> Tool:
    tool = BUILT_IN[name]
    if name != "send":
        return tool
    others = [
        other.address for other in directory.roles[:_ADDRESSES_LISTED] if other is not role or role.replicas
    ]
    return replace(
        tool, spec=replace(tool.spec, description=f"{tool.spec.description} Brains: {', '.join(others)}.")
    )
