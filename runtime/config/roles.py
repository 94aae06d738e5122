"""From an entry under `brains:` to its role, and to what wakes it."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from brains.brain import Brain
from brains.llm import LLMBrain
from brains.role import Role
from brains.settings import BrainSettings, Limits
from brains.tools.choice import BUILT_IN, GROUPS
from ltm import MemId
from runtime.config.addresses import Addresses
from runtime.config.checking import checked
from runtime.config.importing import imported_class
from runtime.config.node import ConfigNode
from runtime.config.report import suggestion
from runtime.config.schema import BrainEntry, Wake
from runtime.plan import WakePlan


def role_of(
    node: ConfigNode, entry: BrainEntry, root: ConfigNode, limits: Limits, addresses: Addresses, folder: Path
) -> Role | None:
    _, agent, _, name = map(str, node.path)
    models = ["default", *root["models"].entries]
    for key, model in (("model", entry.model), ("compactor_model", entry.compactor_model)):
        if model is not None and model not in models:
            node[key].fail(f"`models` has no {model!r}. {suggestion(model, models)}")
    tools = None if entry.tools is None else _tools(node["tools"], root["tools"])
    stated = {key: getattr(entry, key) for key in entry.model_fields_set & BrainSettings.model_fields.keys()}
    if entry.route:
        stated["route"] = tuple(dict.fromkeys(map(addresses.canonical, node["route"].items)))
    kind = _brain_class(replace(node["class"], value=entry.kind or LLMBrain), folder)
    if kind is None:
        return None
    options = checked(node["options"], kind.Options, folder)
    settings, own_limits = BrainSettings(**stated), limits.overlaid(entry.limits)  # type: ignore[arg-type]
    return Role(
        agent,
        name,
        kind,
        options,
        settings,
        own_limits,
        entry.model,
        tools,
        replicas=entry.replicas,
        description=entry.description,
    )


def _brain_class(node: ConfigNode, folder: Path) -> type[Brain] | None:
    kind = imported_class(node, Brain, folder)  # type: ignore[type-abstract]
    if kind is None:
        return None
    if not inspect.iscoroutinefunction(kind.think) or not _takes(kind.think, "self", "cycle"):
        node.fail(f"{kind.__name__} must have `async def think(self, cycle)`.")
    if kind.__init__ is not object.__init__ and not _takes(kind.__init__, "self"):
        node.fail(f"{kind.__name__}.__init__ can take no arguments. Declare them in `class Options`.")
    if not isinstance(kind.Options, type) or not issubclass(kind.Options, BaseModel):
        node.fail(f"{kind.__name__}.Options must be a pydantic model: write `class Options(Brain.Options)`.")
        return None
    return kind


def _takes(function: object, *arguments: str) -> bool:
    try:
        inspect.signature(function).bind(*arguments)  # type: ignore[arg-type]
    except TypeError:
        return False
    return True


def _tools(node: ConfigNode, declared: ConfigNode) -> tuple[str, ...]:
    known = [*declared.entries, *GROUPS, *BUILT_IN]
    for item in node.items:
        if item.text not in known:
            item.fail(f"There is no tool {item.text!r}. {suggestion(item.text, known)}")
    return tuple(dict.fromkeys(name for item in node.items for name in GROUPS.get(item.text, [item.text])))


def wake_of(node: ConfigNode, wake: Wake, address: str, rom: Sequence[ConfigNode]) -> WakePlan | None:
    """`rom` is the ROM entries that this brain sees, from the widest scope to its own."""
    visible = {name: entry for scope in rom for name, entry in scope.entries.items()}
    for item in node["rom"].items if wake.rom else ():
        if item.text not in visible:
            item.fail(f"This brain's ROM has no {item.text!r}. {suggestion(item.text, visible)}")
        elif "clock" in visible[item.text].entries:
            item.fail("A clock wakes nobody. Use `every` or `at`.")
    memories = tuple(MemId.parse(text) for text in wake.memories)
    if any(id.version is not None for id in memories):
        node["memories"].fail("A version never changes. Watch the id without its version.")
    if wake.timezone and "at" not in node.entries:
        node["timezone"].fail("`timezone` goes with `at`. Add that, or remove this.")
    if not (wake.every or wake.at or wake.rom or memories):
        return None
    zone = ZoneInfo(wake.timezone) if wake.timezone else None
    return WakePlan(address, wake.every, tuple(sorted(set(wake.at))), zone, wake.rom, memories)
