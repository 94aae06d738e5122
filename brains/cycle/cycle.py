"""`Cycle`: all that a brain's `think` can see and do."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeVar, overload

from brains.budgets import Accounts
from brains.cycle.asking import Exchange
from brains.cycle.entries import Entries
from brains.cycle.journal import Journal
from brains.cycle.laying import Layer
from brains.cycle.ledgers import Ledgers
from brains.cycle.memory import CycleMemory
from brains.cycle.model import CycleModel, Requests
from brains.cycle.post import Post
from brains.cycle.ram import Ram
from brains.cycle.scratch import Scratchpad
from brains.cycle.shown import CALLER, Shown
from brains.cycle.snapshot import Start
from brains.cycle.timeline import CycleTimeline
from brains.role import Role
from brains.tools.base import Tool
from ltm import Block, Memory
from ltm.backend.inbox import Origin

T = TypeVar("T")


class Cycle:
    """Each awaited call is a step: it commits before it returns, and a resumed cycle does not repeat it."""

    def __init__(
        self, journal: Journal, role: Role, origin: Origin, start: Start, ram: Entries, accounts: Accounts
    ) -> None:
        self.id = journal.outcome.cycle
        self.address = journal.outcome.brain
        self.message = journal.outcome.message
        self.requested = start.awaited
        """Whether the sender is waiting for `reply`."""
        self.rom = start.rom
        self.memory = CycleMemory(journal, ram, role.settings.write)
        self._journal = journal
        self._role = role
        self._entries = ram
        self._post = Post(journal, origin)
        self._accounts = accounts

    @property
    def tools(self) -> Sequence[Tool]:
        """The tools that the config gives this brain."""
        return self._journal.host.tools[self._role]

    @property
    def shown(self) -> Shown:
        """For a tool: the memories that the model that called it has in front of it."""
        return CALLER.get(self._shown_outside_ask)

    @cached_property
    def ram(self) -> Ram:
        return Ram(self._journal, self._entries)

    @cached_property
    def scratch(self) -> Scratchpad:
        return Scratchpad(self._journal)

    @cached_property
    def ledgers(self) -> Ledgers:
        return Ledgers(self.address, self.memory, self.ram)

    @cached_property
    def timeline(self) -> CycleTimeline:
        return CycleTimeline(self._journal)

    @cached_property
    def model(self) -> CycleModel:
        return CycleModel(self._requests)

    @overload
    async def ask(self, task: str = "", *, tools: Sequence[Tool] = ()) -> str: ...
    @overload
    async def ask(self, task: str = "", *, result: type[T], tools: Sequence[Tool] = ()) -> T: ...
    async def ask(self, task: str = "", *, result: type | None = None, tools: Sequence[Tool] = ()) -> Any:
        """Show the model the desk and then `task`, let it call `tools`, and return its answer.

        With `result`, a pydantic model or any type that pydantic knows, the answer is of that type.
        """
        return await Exchange(self, self._journal, self._requests, tools, result).run(self._layer, task)

    async def recall(self) -> list[Memory]:
        """The memories outside RAM that match the message, best first. The desk shows these."""
        return (await self._layer.recall())[0]

    async def say(self, text: str) -> Block:
        """Tell the person, and any brains that the config routes this one to."""
        said = await self._post.say(text)
        for address in self._role.settings.route:
            await self.send(address, text)
        return said

    async def send(self, to: str, text: str, *, thread: str | None = None) -> Block:
        """Send a message to `Agent:Brain`, or to a brain of this agent by its name."""
        return await self._post.send(to, text, thread)

    async def request(self, to: str, text: str, *, timeout: float = 600.0) -> Block:
        """Send a message and wait for its reply. Raises `NoReply` if none can come, as in a deadlock."""
        if not (isinstance(timeout, int | float) and timeout > 0):
            raise ValueError(f"timeout must be a number of seconds above 0, or math.inf, not {timeout!r}.")
        return await self._post.reply_to(await self._post.send(to, text, None, timeout), timeout)

    async def reply(self, text: str) -> Block:
        """Answer whoever sent the message: a brain that waits, a brain that does not, or the person."""
        if self.requested:
            return await self._post.answer(text)
        if self.message.kind == "assistant" and self._journal.host.directory.role_of(self.message.speaker):
            return await self.send(self.message.speaker, text, thread=self.message.thread)
        return await self.say(text)

    @cached_property
    def _layer(self) -> Layer:
        return Layer(self._journal, self._role, self.rom, self._entries, self._requests)

    @cached_property
    def _requests(self) -> Requests:
        return Requests(self._journal, self._journal.host.gates[self._role.model], self._accounts)

    @cached_property
    def _shown_outside_ask(self) -> Shown:
        return Shown()
