"""`brains check`: whether a swarm could run."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from runtime.cli.display import counted, show, show_json
from runtime.cli.groups import app
from runtime.errors import Failure, UsageError

if TYPE_CHECKING:
    from brains.models.base import Model
    from runtime.plan import Plan, Toolbox

REPLY_WAIT = 120.0


@app.command()
def check(
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="A swarm's YAML file.")] = None,
    offline: Annotated[bool, typer.Option("--offline", help="Reach no model and no MCP server.")] = False,
    schema: Annotated[bool, typer.Option("--schema", help="Print the JSON Schema, for editors.")] = False,
) -> None:
    """Check a swarm's file without running it.

    The code that it names is imported, each model gets one tiny request, and each MCP server is started.

    Example: brains check brains.yaml
    """
    import trio

    from runtime.config import load
    from runtime.config.editors import json_schema

    if schema:
        show_json(json_schema())
        return
    if file is None:
        raise UsageError("Name the file to check, as in: brains check brains.yaml")
    plan = load(file)
    brains = sum(role.replicas or 1 for role in plan.roles)
    agents = len({role.agent for role in plan.roles})
    show(("ok      ", "green"), f"{file}: {counted(brains, 'brain')} in {counted(agents, 'agent')}")
    if not offline and (failures := trio.run(_reach_all, plan)):
        raise Failure(f"{counted(failures, 'check')} failed. The file itself is valid.")


async def _reach_all(plan: "Plan") -> int:
    """Try every model and toolbox, and count those that fail."""
    probes = {f"tools {name}": partial(_list_tools, toolbox) for name, toolbox in plan.toolboxes.items()}
    for name, entry in plan.models.items():
        if _is_spare(name, plan):
            show(("skipped ", "dim"), f"model {name}: no LLMBrain uses it, so it is not downloaded")
        else:
            probes[f"model {name}"] = partial(_greet, entry.model)
    return [await _passes(title, probe, plan) for title, probe in probes.items()].count(False)


def _is_spare(name: str, plan: "Plan") -> bool:
    """Whether this is only the local model that every swarm has, and nothing is known to ask it."""
    from brains import LLMBrain

    entry = plan.models[name]
    stock = name == "default" and entry.provider == "local" and not entry.model.options.model_fields_set
    asking = [
        r for r in plan.roles if issubclass(r.kind, LLMBrain) or r.settings.compactor in ("people", "all")
    ]
    return stock and all(role.model != name for role in asking)


async def _passes(title: str, probe: Callable[[], Awaitable[str]], plan: "Plan") -> bool:
    from brains.models.base import ModelError
    from brains.redaction import redact
    from brains.tools.base import ToolError

    try:
        show(("ok      ", "green"), f"{title}: {await probe()}")
    except Exception as error:  # A plug-in may raise anything.
        message = str(error) if isinstance(error, ModelError | ToolError) else repr(error)
        show(("failed  ", "bold red"), f"{title}: {redact(message, plan.secrets)}")
        return False
    return True


async def _list_tools(toolbox: "Toolbox") -> str:
    async with toolbox() as tools:
        return ", ".join(tool.spec.name for tool in tools) or "none offered"


async def _greet(model: "Model") -> str:
    import trio

    from brains.models.base import ModelUnavailable, Request, Turn

    async def ignore(text: str) -> None:
        pass

    try:
        await model.open()
        with trio.move_on_after(REPLY_WAIT):
            await model.request(Request((Turn("user", "Reply with the one word: ok"),)), ignore)
            return f"answered, with a context of {model.context:,} tokens"
        raise ModelUnavailable(f"no answer in {REPLY_WAIT:g} s")
    finally:
        with trio.CancelScope(shield=True):
            await model.close()
