"""From a whole config to its plan."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from urllib.parse import unquote

from pydantic import SecretStr

from ltm import EmbeddingModel, InvalidInput, MemId
from ltm.db.opening import is_url
from ltm.ids import key_of
from runtime.config.addresses import Addresses
from runtime.config.checking import checked
from runtime.config.node import ConfigNode, from_python
from runtime.config.parsing import parse
from runtime.config.parts import model_plan, rom_plans, toolbox
from runtime.config.places import name_or_folder, place
from runtime.config.report import Report
from runtime.config.roles import role_of, wake_of
from runtime.config.schema import AgentEntry, BrainEntry, EmbedderEntry, InputEntry, KnowledgeEntry, SwarmFile
from runtime.plan import Input, Knowledge, Plan

_PASSWORD = re.compile(r"://[^:/@]*:(.*)@|[?&](?:ssl)?password=([^&]*)")


def load(path: str | os.PathLike[str]) -> Plan:
    """Read a YAML file, and import the code that it names. Raises `ConfigError` with every fault."""
    file = Path(path).expanduser()
    return _plan(parse(file, Report(str(file))), file.parent.resolve(), f"{file.stem}.db")


def from_mapping(data: Mapping[str, object], folder: str | os.PathLike[str] = ".") -> Plan:
    """The same for a config made in Python, which may hold classes and functions in place of names."""
    return _plan(from_python(data, Report("config")), Path(folder).resolve(), "brains.db")


def store_of(path: str | os.PathLike[str]) -> Path | str:
    """The store that a YAML file names, found without importing its code or needing its other variables."""
    file = Path(path).expanduser()
    node = parse(file, Report(str(file)))["store"]
    node.expand_variables()
    store = _store(node, f"{file.stem}.db" if node.value is None else node.text, file.parent.resolve())
    node.report.raise_faults()
    return store


def embedder_of(path: str | os.PathLike[str]) -> EmbeddingModel | None:
    """A YAML file's embedder, if it has keys. A mere name is left to the store, which has recorded it."""
    file = Path(path).expanduser()
    node = parse(file, Report(str(file)))["embedder"]
    if not isinstance(node.value, dict):
        return None
    node.expand_variables()
    embedder = _embedder(node, file.parent.resolve())
    node.report.raise_faults()
    return embedder if isinstance(embedder, EmbeddingModel) else None


def _plan(root: ConfigNode, folder: Path, default_store: str) -> Plan:
    root.expand_variables()
    file = checked(root, SwarmFile, folder)
    if file is None:
        raise root.report.error()
    models = {"default": root["models"]["default"]} | root["models"].entries
    tools = root["tools"].entries
    plan = Plan(
        folder,
        store=_store(root["store"], file.store or default_store, folder),
        roles=[],
        models={name: model for name, node in models.items() if (model := model_plan(node, folder))},
        rom=rom_plans(root["rom"], "", folder),
        toolboxes={name: box for name, node in tools.items() if (box := toolbox(name, node, folder))},
        memories=_memories(root["memories"]),
        knowledge=_knowledge(root["knowledge"], folder) if file.knowledge else [],
        limits=file.limits,
        embedder=_embedder(root["embedder"], folder),
        durability=file.durability,
        cache_mb=file.cache_mb,
        fade_after=timedelta(seconds=file.fade_after),
    )
    addresses = _add_agents(plan, root)
    for node in root["input"].items:
        if entry := checked(node, InputEntry, folder):
            plan.input.append(
                Input(
                    addresses.canonical(node["to"]),
                    entry.text,
                    entry.thread,
                    entry.wait,
                    entry.namespace,
                    entry.speaker,
                )
            )
    _check_prices(plan, root["models"])
    root.report.raise_faults()
    plan.secrets = tuple(root.report.secrets)
    return plan


def _store(node: ConfigNode, location: str, folder: Path) -> Path | str:
    if not is_url(location):
        return place(node, folder, location) or location
    for found in _PASSWORD.finditer(location):
        password = found[1] or found[2] or ""
        node.report.keep_secrets([SecretStr(password), SecretStr(unquote(password))])
    if not location.startswith(("postgresql://", "postgres://")):
        node.fail("A store is the path of a file, such as team.db, or a postgresql:// URL.")
    return location


def _embedder(node: ConfigNode, folder: Path) -> EmbeddingModel | str | Path | None:
    if node.value is None:
        return None
    keys = node if isinstance(node.value, dict) else replace(node, value={"model": node})
    if (entry := checked(keys, EmbedderEntry, folder)) is None:
        return None
    model = entry.model if entry.base_url else name_or_folder(keys["model"], folder)
    if keys is not node:
        return model
    key = entry.api_key.get_secret_value() if entry.api_key else None
    try:
        return EmbeddingModel(model, api_key=key, **entry.model_dump(exclude={"model", "api_key"}))
    except InvalidInput as error:
        node.fail(str(error))
        return None


def _knowledge(node: ConfigNode, folder: Path) -> list[Knowledge]:
    found = []
    for item in node.items:
        keys = item if isinstance(item.value, dict) else replace(item, value={"path": item})
        if (entry := checked(keys, KnowledgeEntry, folder)) is None:
            continue
        if (path := place(keys["path"], folder)) and path.exists():
            found.append(Knowledge(path, entry.encoding, entry.namespace))
        else:
            keys["path"].fail(f"There is no file or folder {path}.")
    return found


def _memories(node: ConfigNode) -> dict[MemId, str]:
    memories: dict[MemId, str] = {}
    seen: dict[str, MemId] = {}
    for key, entry in node.entries.items():
        try:
            id = MemId.parse(key)
        except InvalidInput as error:
            entry.fail(str(error))
            continue
        if id.version is not None:
            entry.fail(f"A new memory has no version yet. Write {id.latest}.")
        elif (first := seen.setdefault(key_of(id), id)) is not id:
            entry.fail(f"This is the same id as {first}, since case is ignored. Rename one.")
        memories[id] = entry.text
    return memories


def _add_agents(plan: Plan, root: ConfigNode) -> Addresses:
    """Addresses come first, since a brain may route to one that is declared after it."""
    addresses = Addresses()
    brains: list[tuple[str, ConfigNode, ConfigNode, BrainEntry]] = []
    for agent, agent_node in root["agents"].entries.items():
        addresses.add_agent(agent, agent_node)
        misplaced = agent_node.without(["rom", "brains"]).entries
        if checked(agent_node, AgentEntry, plan.folder) and not misplaced:
            _require_brains(agent_node["brains"])
        plan.rom += rom_plans(agent_node["rom"], agent, plan.folder)
        for name, node in agent_node["brains"].entries.items():
            entry = checked(node, BrainEntry, plan.folder) or BrainEntry()
            addresses.add_role(agent, name, entry.replicas, node)
            brains.append((f"{agent}:{name}", agent_node, node, entry))
    if not root["agents"].entries:
        _require_brains(root["agents"])
    for address, agent_node, node, entry in brains:
        plan.rom += rom_plans(node["rom"], address, plan.folder)
        if role := role_of(node, entry, root, plan.limits, addresses, plan.folder):
            plan.roles.append(role)
        if wake := wake_of(node["wake"], entry.wake, address, [root["rom"], agent_node["rom"], node["rom"]]):
            plan.wakes.append(wake)
    return addresses


def _require_brains(node: ConfigNode) -> None:
    if not node.entries:
        node.fail("This needs a brain, as in `agents: {Ops: {brains: {Helper: {instructions: Help.}}}}`.")


def _check_prices(plan: Plan, models: ConfigNode) -> None:
    for role in plan.roles:
        limited = plan.limits.run.cost or role.limits.brain.cost or role.limits.cycle.cost
        for name in dict.fromkeys([role.model, role.settings.compactor_model or role.model]):
            if limited and name in plan.models and plan.models[name].price is None:
                models[name].fail(
                    f"{role.address} has a cost limit, so its model needs a price for a million tokens. "
                    "Add `price: {input: 3, output: 15}`, with your own figures."
                )
