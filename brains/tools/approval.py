"""Making the tools of one config entry wait for a person's approval."""

from collections.abc import Sequence
from dataclasses import replace

from brains.errors import ToolError
from brains.tools.base import Tool


def needing_approval(entry: str, tools: Sequence[Tool], approve: bool | Sequence[str]) -> list[Tool]:
    """`approve` is all, none or their names. An unknown name raises, lest a slip leave a tool unguarded."""
    names = [tool.spec.name for tool in tools]
    guarded = (names if approve else []) if isinstance(approve, bool) else approve
    if unknown := [name for name in guarded if name not in names]:
        raise ToolError(f"`approve` names {unknown[0]!r}, but the tools of {entry} are: {', '.join(names)}.")
    return [replace(tool, approve=True) if tool.spec.name in guarded else tool for tool in tools]
