"""Trying each toolbox, model, brain and embedder of a plan."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import trio

from brains import LLMBrain
from brains.directory import Directory
from brains.errors import ToolError
from brains.facts.feeds import compacts
from brains.models.base import Model, ModelError, ToolSpec
from brains.models.hosted import HostedModel
from brains.models.local import LocalModel
from brains.models.local.download import size_to_download
from brains.models.openai import OpenAIModel
from brains.redaction import redact
from brains.role import Role
from brains.tools.base import Tool
from brains.tools.choice import BUILT_IN, tools_of
from brains.tools.mcp import Offered
from ltm import StoreError
from ltm.search.encoder import try_out
from runtime.checks.finding import Finding, Tell, Verdict
from runtime.checks.room import shortage
from runtime.checks.trial import try_tool_call, try_typed_answer
from runtime.plan import Plan

LARGE_DOWNLOAD = 10**9


class Checks:
    """`report` hears each finding as it is made. `agrees`, if given, is asked before a large download."""

    def __init__(
        self, plan: Plan, report: Callable[[Finding], None], agrees: Callable[[str], bool] | None = None
    ) -> None:
        self._plan = plan
        self._report = report
        self._agrees = agrees
        self._directory = Directory(plan.roles)
        self._toolboxes: dict[str, Sequence[Tool]] = dict.fromkeys(plan.toolboxes, ())

    def offline(self) -> None:
        """What can be told of each brain's room while no model is loaded and no toolbox is open."""
        for role in self._plan.roles:
            self._check_room(role, is_exact=False)

    async def online(self) -> None:
        for name, toolbox in self._plan.toolboxes.items():
            with self._about(f"tools {name}") as tell:
                async with toolbox() as tools:
                    self._toolboxes[name] = tools
                tell("ok", ", ".join(tool.spec.name for tool in tools) or "none offered")
                for tool, reason in (tools.left_out if isinstance(tools, Offered) else {}).items():
                    tell("skipped", f"{tool} is not offered, as {reason}")
        for name, entry in self._plan.models.items():
            roles = [role for role in self._plan.roles if role.model == name]
            if skipped := await self._reason_to_skip(name, roles):
                self._report(Finding("skipped", f"model {name}", skipped))
                continue
            with self._about(f"model {name}") as tell:
                await self._check_model(entry.model, roles, tell)
        if self._plan.embedder or any(map(_asks_its_model, self._plan.roles)):
            with self._about("embedder") as tell:
                tried = await trio.to_thread.run_sync(try_out, self._plan.embedder, abandon_on_cancel=True)
                tell("ok", f"{tried.name} gave a vector of {tried.dimension} dimensions")

    @contextmanager
    def _about(self, subject: str) -> Iterator[Tell]:
        def tell(verdict: Verdict, text: str) -> None:
            self._report(Finding(verdict, subject, redact(text, self._plan.secrets)))

        try:
            yield tell
        except Exception as error:  # A plug-in may raise anything.
            tell(
                "failed",
                str(error) if isinstance(error, ModelError | ToolError | StoreError) else repr(error),
            )

    async def _reason_to_skip(self, name: str, roles: list[Role]) -> str | None:
        if self._is_spare(name, roles):
            return "no LLMBrain uses it, so it is not downloaded"
        if isinstance(model := self._plan.models[name].model, LocalModel) and self._agrees:
            size = await trio.to_thread.run_sync(size_to_download, model.options.model)
            question = f"Download {model.options.model} ({size / 1e9:.1f} GB)?"
            if size >= LARGE_DOWNLOAD and not self._agrees(question):
                return "it was not downloaded, so it was not tried"
        return None

    async def _check_model(self, model: Model, roles: list[Role], tell: Tell) -> None:
        try:
            await model.open()
            for role in roles:
                self._check_room(role, is_exact=True)
            await self._try(model, roles, tell)
        finally:
            with trio.CancelScope(shield=True):
                await model.close()

    async def _try(self, model: Model, roles: list[Role], tell: Tell) -> None:
        known = model.avoided if isinstance(model, HostedModel) else frozenset()
        typing_fault = await try_typed_answer(model, model.small or self._is_a_compactors(model))
        if isinstance(model, OpenAIModel):
            await model.check_context()
        tool_faults = [await _tool_fault(model, *tools) for tools in self._tool_sets(roles)]
        done = ["gave a typed answer"] * (not typing_fault)
        done += ["called a tool and took its result"] * (None in tool_faults)
        tell("ok", f"{', '.join(done) or 'answered'}, with a context of {model.context:,} tokens")
        if isinstance(model, HostedModel) and (refused := model.avoided - known):
            tell("ok", f"its server refuses {', '.join(sorted(refused))}, and gets another form")
        for fault in dict.fromkeys(filter(None, [typing_fault, *tool_faults])):
            tell("warning", fault)

    def _is_a_compactors(self, model: Model) -> bool:
        names = {role.settings.compactor_model or role.model for role in self._plan.roles if compacts(role)}
        return any(self._plan.models[name].model is model for name in names)

    def _tool_sets(self, roles: list[Role]) -> list[tuple[list[ToolSpec], bool]]:
        """The brains' sets of tools that are part of no other, and whether each is sure to be offered."""
        sets = [(self._tools_of(role), issubclass(role.kind, LLMBrain)) for role in roles] or [([], False)]
        chosen: list[tuple[list[ToolSpec], bool]] = []
        for tools, is_sure in sorted(sets, key=lambda pair: (pair[1], len(pair[0])), reverse=True):
            names = {tool.name for tool in tools}
            if (tools or not roles) and not any(
                names <= {tool.name for tool in other} for other, _ in chosen
            ):
                chosen.append((tools, is_sure))
        return chosen

    def _tools_of(self, role: Role) -> list[ToolSpec]:
        """An `LLMBrain` does not offer the built-in tools to a small model."""
        is_guided = issubclass(role.kind, LLMBrain) and self._plan.models[role.model].model.small
        specs = [tool.spec for tool in tools_of(role, self._directory, self._toolboxes)]
        return [spec for spec in specs if not (is_guided and spec.name in BUILT_IN)]

    def _check_room(self, role: Role, is_exact: bool) -> None:
        """A brain of the user's own class is judged only by tools that its config lists, and never fails."""
        is_stock = issubclass(role.kind, LLMBrain)
        tools = self._tools_of(role) if is_stock or role.tools is not None else []
        if found := shortage(role, self._plan.models[role.model].model, tools):
            verdict = found[0] if is_exact and is_stock else "warning"
            self._report(Finding(verdict, f"brain {role.address}", found[1]))

    def _is_spare(self, name: str, roles: list[Role]) -> bool:
        """Whether this is only the local model that every swarm has, and nothing is known to ask it."""
        entry = self._plan.models[name]
        stock = name == "default" and entry.provider == "local" and not entry.model.options.model_fields_set
        is_named = any(role.settings.compactor_model == name for role in self._plan.roles)
        return stock and not is_named and not any(map(_asks_its_model, roles))


def _asks_its_model(role: Role) -> bool:
    """Whether it is sure to, and so to recall. What a brain of the user's own class does is not known."""
    return issubclass(role.kind, LLMBrain) or role.settings.compactor in ("people", "all")


async def _tool_fault(model: Model, tools: list[ToolSpec], is_sure: bool) -> str | None:
    """A model that takes no tools is no failure, unless a brain is sure to offer them."""
    try:
        return await try_tool_call(model, tools)
    except ModelError as error:
        if is_sure:
            raise
        return f"a request with tools failed. {error}"
