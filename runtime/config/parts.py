"""The parts that brains use: models, ROM sources and tools. Ours and plug-ins come by one door."""

import os
import re
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from brains.errors import ToolError
from brains.models.base import Model
from brains.models.local import LocalModel
from brains.settings import Price
from brains.tools.approval import needing_approval
from brains.tools.base import Tool
from brains.tools.choice import BUILT_IN, GROUPS
from brains.tools.files import file_tools
from brains.tools.function import tool
from brains.tools.mcp import McpServer, connect
from rom import Source
from runtime.config.checking import checked, keys_of, unknown_key
from runtime.config.importing import imported, imported_class
from runtime.config.node import ConfigNode
from runtime.config.places import name_or_folder, place
from runtime.config.report import suggestion
from runtime.config.schema import Approve, FileTools, McpTools, ModelEntry, PythonTool
from runtime.config.sources import SOURCES
from runtime.plan import ModelPlan, RomPlan, Toolbox

PROVIDERS = {
    "local": "brains.models.local:LocalModel",
    "openai": "brains.models.openai:OpenAIModel",
    "anthropic": "brains.models.anthropic:AnthropicModel",
}
_TOOLS: dict[str, type[PythonTool | FileTools | McpTools]] = {
    "python": PythonTool,
    "files": FileTools,
    "mcp": McpTools,
}


def model_plan(node: ConfigNode, folder: Path) -> ModelPlan | None:
    entry = checked(node, ModelEntry, folder)
    if entry is None or (kind := _provider(replace(node["provider"], value=entry.provider), folder)) is None:
        return None
    node.report.keep_secrets(SecretStr(os.environ.get(getattr(kind, "key_variable", ""), "")))
    local = issubclass(kind, LocalModel)
    if local and isinstance(node["model"].value, str):
        node["model"].value = str(name_or_folder(node["model"], folder))
    model = _built(kind, node, folder, beside=list(keys_of(ModelEntry)))
    if model is None:
        return None
    provider = entry.provider if isinstance(entry.provider, str) else kind.__name__
    price = entry.price or (Price(input=0, output=0) if local else None)
    return ModelPlan(model, provider, entry.concurrency, entry.requests_per_minute, price)


def _provider(node: ConfigNode, folder: Path) -> type[Model] | None:
    if isinstance(node.value, str) and ":" not in node.value:
        if node.value not in PROVIDERS:
            node.fail(
                f"Unknown provider {node.value!r}. {suggestion(node.value, PROVIDERS)} "
                "For a compatible server such as Ollama, use openai with `base_url`."
            )
            return None
        node = replace(node, value=PROVIDERS[node.value])
    return imported_class(node, Model, folder)  # type: ignore[type-abstract]


def rom_plans(node: ConfigNode, scope: str, folder: Path) -> list[RomPlan]:
    sources = {name: _source(entry, folder) for name, entry in node.entries.items()}
    return [RomPlan(name, source, scope) for name, source in sources.items() if source is not None]


def _source(node: ConfigNode, folder: Path) -> Source | None:
    if not isinstance(node.value, dict):
        node = replace(node, value={"text": node})
    if "source" in node.entries:
        kind = imported_class(node["source"], Source, folder)  # type: ignore[type-abstract]
        return _built(kind, node, folder, beside=["source"]) if kind else None
    key = _kind_of(node, [*SOURCES, "source"])
    if key == "python":
        node["python"].value = imported(node["python"], folder)
    return _built(SOURCES[key], node, folder) if key else None


def toolbox(name: str, node: ConfigNode, folder: Path) -> Toolbox | None:
    if name in BUILT_IN or name in GROUPS:
        node.fail("A built-in tool, or a group of them, has this name. Choose another.")
    elif not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        node.fail("A tool's name takes 1 to 64 ASCII letters, digits, '_' or '-'.")
    key = _kind_of(node, _TOOLS)
    match checked(node, _TOOLS[key], folder) if key else None:
        case PythonTool(approve=guarded) if function := _function_tool(name, node["python"], folder):
            return lambda: nullcontext(needing_approval(name, [function], guarded))
        case FileTools(write=write, encoding=encoding, approve=approve) if files := place(
            node["files"], folder
        ):
            if not files.is_dir() and (files.exists() or not write):
                node["files"].fail(f"There is no folder {files}.")
            try:
                tools = needing_approval(name, file_tools(files, write, encoding), approve)
            except ToolError as error:
                node["approve"].fail(str(error))
                return None
            return lambda: nullcontext(tools)
        case McpTools(mcp=server, approve=approve):
            return partial(_mcp_tools, name, server, folder, approve)
    return None


@asynccontextmanager
async def _mcp_tools(
    name: str, server: McpServer, folder: Path, approve: Approve
) -> AsyncIterator[Sequence[Tool]]:
    async with connect(name, server, folder) as offered:
        offered[:] = needing_approval(name, offered, approve)
        yield offered


def _function_tool(name: str, node: ConfigNode, folder: Path) -> Tool | None:
    """The model calls it by its name in the config, whatever the function is called."""
    found = imported(node, folder)
    if isinstance(found, Tool):
        return replace(found, spec=replace(found.spec, name=name))
    if not callable(found):
        node.fail(f"{node.text} is not a function.")
        return None
    try:
        return tool(found, name=name)
    except (TypeError, ValueError) as error:
        node.fail(str(error))
        return None


def _kind_of(node: ConfigNode, kinds: Collection[str]) -> str | None:
    """The one key that says what kind of entry this is."""
    stated = [key for key in node.entries if key in kinds]
    if len(stated) == 1:
        return stated[0]
    if (
        node.entries
        and not stated
        and (key := next(iter(node.entries))) not in ("every", "timeout", "write", "approve")
    ):
        unknown_key(node[key], list(kinds))
    else:
        node.fail(f"This takes exactly one of the keys {', '.join(kinds)}.")
    return None


def _built(kind: Any, node: ConfigNode, folder: Path, beside: Sequence[str] = ()) -> Any:
    """An instance of a class that takes its `Options`, which are the node's keys but for those `beside`."""
    options = checked(node.without(beside), kind.Options, folder, beside)
    if options is None:
        return None
    try:
        return kind(options)
    except Exception as error:
        node.fail(f"{kind.__name__}(options) raised {type(error).__name__}: {error}")
        return None
