"""`Cycle`: all that a brain's `think` can see and do."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import cached_property
from typing import Any, TypeVar, overload

from brains.access import Access
from brains.cycle.ledgers import Ledgers
from brains.cycle.memory import CycleMemory
from brains.cycle.messaging import Messaging
from brains.cycle.model import CycleModel
from brains.cycle.pauses import ask_person, sleep
from brains.cycle.ram import Ram
from brains.cycle.scratch import Scratchpad
from brains.cycle.timeline import CycleTimeline
from brains.desk.builder import DeskBuilder
from brains.desk.shown import CALLER, Shown
from brains.directory import Directory, Listing
from brains.durable.attempt import Attempt
from brains.durable.journal import Journal
from brains.durable.waiting import Waiting
from brains.loop.calls import Calls
from brains.loop.requests import Requests
from brains.loop.tool_loop import ToolLoop
from brains.settings import BrainSettings
from brains.tools.base import Tool
from ltm import LTM, Block, Memory, NotFound

T = TypeVar("T")


class Cycle:
    """All that a brain can see and do while it handles one message. `Brain.think` is given one.

    - `message` is the block to handle, and `requested` says whether its sender is waiting for `reply`.
    - `id` is the cycle's number, and `address` the brain's "Agent:Brain".
    - `namespace` is the message's, or None. The cycle sees only that namespace and those above it.
    - `rom` has the ROM's values as they were when the cycle began.
    - `memory`, `ram`, `scratch`, `ledgers`, `timeline` and `model` each have calls of their own.

    Each awaited call is a step: it commits before it returns, and a resumed cycle does not repeat it.
    """

    memory: CycleMemory

    def __init__(
        self,
        attempt: Attempt,
        role: Listing,
        settings: BrainSettings,
        store: LTM,
        directory: Directory[Listing],
        tools: Sequence[Tool],
        memory: CycleMemory,
        messaging: Messaging,
        waiting: Waiting,
        new_requests: Callable[[], Requests],
        fade_after: timedelta,
    ) -> None:
        outcome = attempt.journal.outcome
        self.id = outcome.cycle
        self.address = outcome.brain
        self.message = outcome.message
        self.namespace = outcome.message.namespace
        """That of the message, or None if it is shared. The cycle sees nothing beside it or below it."""
        self.requested = attempt.start.awaited
        """Whether the sender is waiting for `reply`."""
        self.rom = attempt.start.rom
        self.memory = memory
        self._attempt = attempt
        self._journal = attempt.journal
        self._entries = attempt.ram
        self._role = role
        self._settings = settings
        self._store = store
        self._directory = directory
        self._tools = tools
        self._messaging = messaging
        self._waiting = waiting
        self._new_requests = new_requests
        self._fade_after = fade_after

    @property
    def tools(self) -> Sequence[Tool]:
        """The tools that the config gives this brain."""
        return self._tools

    @property
    def shown(self) -> Shown:
        """For a tool: the memories that the model that called it has in front of it."""
        return CALLER.get(self._shown_outside_ask)

    @cached_property
    def ram(self) -> Ram:
        """The memories that are in every prompt of this brain."""
        return Ram(self._journal, self._entries, Access(self.address, self._settings.write), self._directory)

    @cached_property
    def scratch(self) -> Scratchpad:
        """This brain's private values, which last from one cycle to the next."""
        return Scratchpad(self._journal)

    @cached_property
    def ledgers(self) -> Ledgers:
        """This brain's task lists, for work that takes many cycles."""
        return Ledgers(self.address, self.namespace, self.memory, self.ram)

    @cached_property
    def timeline(self) -> CycleTimeline:
        """What was said before, to search and read."""
        return CycleTimeline(self._journal, self._store)

    @cached_property
    def model(self) -> CycleModel:
        """This brain's model, for a prompt of your own. `ask` is the usual way to use it."""
        return CycleModel(self._requests)

    @overload
    async def ask(self, task: str = "", *, tools: Sequence[Tool] = ()) -> str: ...
    @overload
    async def ask(self, task: str = "", *, result: type[T], tools: Sequence[Tool] = ()) -> T: ...
    async def ask(self, task: str = "", *, result: type | None = None, tools: Sequence[Tool] = ()) -> Any:
        """Show the model the desk and then `task`, let it call `tools`, and return its answer.

        The desk has the brain's instructions, ROM, RAM, recalled memories and the thread's recent turns. It
        does not have earlier asks. The model gets no tools unless you pass some, such as `cycle.tools`.

        With `result`, a pydantic model or any type that pydantic knows, the answer is of that type. If the
        reply does not match, the model gets two more tries. Raises `ModelError` after that, or if the request
        fails for good.
        """
        return await ToolLoop(self._calls, self._journal, self._requests, tools, result).run(
            self._desk_builder, task
        )

    async def call(self, tool: Tool | str, /, **arguments: Any) -> str:
        """Run `tool` with these `arguments`, and return its result as text.

        `tool` is a `Tool`, or the name of one in `cycle.tools`. As for a model's call, it is approved first
        if it must be, and a resumed cycle does not repeat it.

        Raises `ToolError` if it fails, is denied or was cut off, `NotFound` for an unknown name, and
        `TypeError` if the arguments are not JSON.
        """
        named = {each.spec.name: each for each in self.tools}
        if isinstance(tool, str) and tool not in named:
            raise NotFound(f"{self.address} has no tool {tool[:80]!r}. It has: {', '.join(named) or 'none'}.")
        return await self._calls.from_code(
            named[tool] if isinstance(tool, str) else tool, arguments, self.shown
        )

    async def ask_person(self, question: str, timeout: float | timedelta | None = None) -> str:
        """Add `question` to what is pending, and return the person's answer. The cycle is parked meanwhile.

        Raises `NoReply` if the person denies it, or after `timeout`, which is seconds or a timedelta. Without
        one, it waits for as long as it takes.
        """
        return await ask_person(self._journal, self._waiting, question, timeout)

    async def sleep(self, duration: float | timedelta) -> None:
        """Park the cycle for `duration`, which is seconds or a timedelta, on the store's clock.

        The sleep outlasts restarts. Raises `ValueError` unless it is from 0 to 100 years.
        """
        await sleep(self._journal, self._waiting, duration)

    async def recall(self) -> list[Memory]:
        """The memories outside RAM that match the message, best first. The desk shows these."""
        return (await self._desk_builder.recall()).memories

    async def say(self, text: str) -> Block:
        """Tell the person `text`, in the thread where this chain of messages began, and return the turn.

        Any brains under this one's `route` are sent it too.
        """
        said = await self._messaging.say(text)
        for address in self._settings.route:
            await self.send(address, text)
        return said

    async def send(self, to: str, text: str, *, thread: str | None = None) -> Block:
        """Send `text` to another brain without waiting, and return the message.

        `to` is "Agent:Brain", or the name of a brain of this agent. Messages that name one `thread` are
        handled one at a time, in order. Raises `NotFound` for an unknown address.
        """
        return await self._messaging.send(to, text, thread)

    async def request(
        self,
        to: str,
        text: str,
        *,
        timeout: float = 600.0,
        thread: str | None = None,
        deliver_late: bool = False,
    ) -> Block:
        """Send `text` to another brain, wait, and return its reply. `to` and `thread` are as for `send`.

        While the other brain is parked, so is this cycle, and `timeout` stands still. With `deliver_late`, a
        reply that misses the time-out arrives as a new message.

        Raises `NoReply` after `timeout` seconds, if the other brain fails or ends without a reply, or if
        waiting would be a deadlock. Raises `NotFound` for an unknown address.
        """
        if not (isinstance(timeout, int | float) and timeout > 0):
            raise ValueError(f"timeout must be a number of seconds above 0, or math.inf, not {timeout!r}.")
        return await self._messaging.request(to, text, thread, timeout, deliver_late)

    async def reply(self, text: str) -> Block:
        """Answer the sender with `text`, be that a brain or the person, and return the turn."""
        if self.requested:
            return await self._messaging.answer(text)
        if self.message.kind == "assistant" and self._directory.role_of(self.message.speaker):
            return await self._messaging.send_back(text)
        return await self.say(text)

    @cached_property
    def _calls(self) -> Calls:
        return Calls(self._attempt, self._waiting, lambda tool, arguments: tool.run(self, arguments))

    @cached_property
    def _desk_builder(self) -> DeskBuilder:
        return DeskBuilder(
            self._journal,
            self._store,
            self._role,
            self._directory,
            self._settings,
            self._attempt.start,
            self._entries,
            self._requests,
            self._fade_after,
        )

    @cached_property
    def _requests(self) -> Requests:
        return self._new_requests()

    @cached_property
    def _shown_outside_ask(self) -> Shown:
        return Shown()


def journal_of(cycle: Cycle) -> Journal:
    """For the package's own brains, which make steps of their own."""
    return cycle._journal
