"""What a replay has in place of the world: a gate and tools that answer from the record."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple

from brains.budgets import Accounts
from brains.desk.shown import Shown, repeat
from brains.durable import failures
from brains.durable.attempt import Attempt
from brains.durable.halt import Halt
from brains.durable.waiting import Waiting
from brains.loop.calls import Calls, Output
from brains.models.base import Model, Reply, Request, ToolCall
from brains.models.gate import Gate
from brains.tools.base import Tool
from brains.whatif.actions import gist_of_call
from brains.whatif.journal import ReplayJournal
from brains.whatif.recording import Answer


class LiveModel(NamedTuple):
    """A model that a replay may ask. Its `gate` only describes it, as that may belong to another thread."""

    gate: Gate
    open: Callable[[], Awaitable[object]]
    request: Callable[[Request], Awaitable[Reply]]


def is_same_model(recorded: dict[str, Any], gate: Gate) -> bool:
    """Neither its name in the config counts, nor the forms that its server turned out to refuse."""
    return all(recorded[part] == gate.description[part] for part in ("class", "options"))


class RecordedGate(Gate):
    """Gives each of the `replies` to a request that is identical to its own, and passes others on."""

    def __init__(self, live: LiveModel, replies: list[Answer]) -> None:
        vars(self).update(vars(live.gate))
        self._live = live
        self._replies = replies
        self._given: list[Answer] = []

    async def open(self) -> Model:
        """Without a key, tokens can still be counted. A request that has no record will say what is wrong."""
        with suppress(Halt):
            await self._live.open()
        return self.model

    async def request(self, accounts: Accounts, request: Request, listen: object = None) -> Reply:
        alike = [answer for answer in self._replies if answer.call and answer.call.request == request]
        final = [answer for answer in alike if answer.record.key or not answer.record.error]
        unused = [answer for answer in final if all(answer is not given for given in self._given)]
        if not (answer := next(iter(unused), None if final else next(reversed(alike), None))):
            return await self._live.request(request)
        self._given.append(answer)
        if not (answer.call and answer.call.reply):
            raise failures.error_of(answer.record)
        return answer.call.reply


class RecordedCalls(Calls):
    """A tool that acts only through the cycle runs. Any other never does."""

    def __init__(
        self,
        attempt: Attempt,
        journal: ReplayJournal,
        waiting: Waiting,
        run: Callable[[Tool, dict[str, Any]], Awaitable[str]],
    ) -> None:
        super().__init__(attempt, waiting, run)
        self._replaying = journal

    async def run(self, tool: Tool, arguments: dict[str, Any], shown: Shown, call_id: str = "") -> Output:
        if not (tool.outside or tool.approve):
            return await super().run(tool, arguments, shown, call_id)
        gist = gist_of_call(ToolCall(tool.spec.name, arguments))
        if not (answer := self._replaying.answer("result", gist, again=tool.idempotent)):
            self._replaying.stop_at(f"result for this call of {tool.spec.name}", was_asked=True)
        text = answer.record.block.text
        if answer.record.error:
            return Output(text, failed=True)
        more = answer.record.value[2] if len(answer.record.value) > 2 else {}
        if "ram" in more:
            self._ram.restore(more["ram"])
            repeat(shown, more["shown"])
        return Output(text.removeprefix("Error: "), failed=True) if "failed" in more else Output(text)
