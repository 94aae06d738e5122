"""Requests to a brain's model, as steps."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import trio

from brains.budgets import Accounts, exhausted
from brains.desk.text import without_marks
from brains.durable import timer
from brains.durable.halt import over_limit
from brains.durable.journal import Journal, NewStep, StepResult
from brains.models.base import Model, OnText, Reply, Request, ToolCall, Turn, Usage
from brains.models.gate import Gate
from brains.observer import Observer
from ltm.db.database import Transaction
from ltm.execution import cycles, journal
from ltm.execution.chains import Draft
from ltm.execution.workers import Spent
from ltm.limits import checked_text
from rom.bridge import speaking

CHUNK_EVERY = 0.25
"""Seconds for which streamed text is gathered before it is stored."""


@dataclass(frozen=True)
class RecordedPrefix:
    """Where a request's first `known` turns are recorded already: in a desk, or in an earlier request."""

    step: int
    known: int


class Requests:
    """All that one cycle asks its model, with or without a desk, under one budget.

    With `aloud`, the plain replies to its desk are meant for the person.
    """

    def __init__(
        self, journal: Journal, gate: Gate, accounts: Accounts, observer: Observer, aloud: bool
    ) -> None:
        self._aloud = aloud
        self.gate = gate
        self.observer = observer
        self._journal = journal
        self._accounts = accounts
        self._spent = Spent()

    async def opened(self) -> Model:
        with self._journal.paused(), speaking("trio"):
            return await self.gate.open()

    async def step(self, key: Any, request: Request, lineage: RecordedPrefix | None) -> tuple[Reply, int]:
        """The reply, and the number of its step."""

        async def produce(step: NewStep) -> StepResult:
            budget = self._journal.budget
            if name := exhausted(budget, self._spent, "requests", "tokens", "cost"):
                raise over_limit("dead", f"cycle.{name}", getattr(budget, name))
            self._spent = self._spent._replace(requests=self._spent.requests + 1)
            return await self._ask(request, lineage, step.number)

        keep = partial(self._keep, request, lineage)
        recorded = await self._journal.capture("model", key, produce, "cognition", keep)
        reply, (_, requests, tokens, cost) = reply_of(recorded.block.text, recorded.value), self._spent
        tokens += reply.usage.input_tokens + reply.usage.output_tokens
        self._spent = Spent(0, requests + (not recorded.new), tokens, cost + recorded.value["cost"])
        return reply, recorded.block.step or 0

    async def _ask(self, request: Request, lineage: RecordedPrefix | None, step: int) -> StepResult:
        outcome = self._journal.outcome
        aloud = self._aloud and lineage and request.schema is None and not timer.AROUND.get()
        stream = _Stream(self._journal, step, self.observer if aloud else None)
        started = trio.current_time()
        with self._journal.paused(), speaking("trio"):  # Even if a tool is asking, under asyncio.
            reply = await self.gate.request(self._accounts, request, stream.restart)
        usage, cost = reply.usage, self.gate.cost(reply.usage)
        outcome.usage, outcome.cost = _sum(outcome.usage, usage), outcome.cost + cost
        fields = asdict(reply) | {"cost": cost, "seconds": trio.current_time() - started}

        def also(tx: Transaction) -> dict[str, Any]:
            journal.drop_chunks(tx, outcome.cycle, step)
            cycles.charge(tx, outcome.cycle, usage.input_tokens, usage.output_tokens, cost)
            self._accounts.spend(tx, Spent(tokens=usage.input_tokens + usage.output_tokens, cost=cost))
            return self._keep(request, lineage, tx)

        return StepResult(fields | {"text": None}, checked_text(reply.text), also)

    def _keep(self, request: Request, lineage: RecordedPrefix | None, tx: Transaction) -> dict[str, Any]:
        """The request as a trace needs it, whether or not it was answered."""
        shared = {
            "model": self.gate.description,
            "tools": [vars(tool) for tool in request.tools],
            "schema": request.schema,
        }
        turns = [asdict(turn) for turn in request.turns[lineage.known if lineage else 0 :]]
        cycle = self._journal.outcome.cycle
        parts = {name: journal.put_part(tx, cycle, part) for name, part in shared.items()}
        return {"request": parts | {"after": lineage and lineage.step, "turns": turns}}


class _Stream:
    """Passes a reply on as it arrives, and stores it in chunks, so that a crash leaves what had come."""

    def __init__(self, journal: Journal, step: int, listener: Observer | None) -> None:
        self._journal = journal
        self._step = step
        self._listener = listener
        self._gathered = ""
        self._so_far = ""
        self._first = True
        self._due = 0.0

    def restart(self) -> OnText:
        self._gathered, self._first, self._due = "", True, trio.current_time() + CHUNK_EVERY
        self._so_far = ""
        return self._hear

    async def _hear(self, text: str) -> None:
        if self._listener:
            text = without_marks(text)
            self._so_far += text
            self._listener.drafted(Draft(self._journal.outcome.cycle, self._step, self._so_far))
        self._gathered += text
        if trio.current_time() >= self._due:
            await self._journal.write(self._store)
            self._gathered, self._first, self._due = "", False, trio.current_time() + CHUNK_EVERY

    def _store(self, tx: Transaction) -> None:
        cycle, aloud = self._journal.outcome.cycle, self._listener is not None
        if self._first:
            journal.drop_chunks(tx, cycle, self._step)
        journal.add_chunk(tx, cycle, self._step, checked_text(self._gathered), aloud)


def _sum(a: Usage, b: Usage) -> Usage:
    return Usage(
        a.input_tokens + b.input_tokens, a.output_tokens + b.output_tokens, a.cached_tokens + b.cached_tokens
    )


def reply_of(text: str, fields: dict[str, Any]) -> Reply:
    calls = tuple(ToolCall(**call) for call in fields["calls"])
    return Reply(
        text, calls, Usage(**fields["usage"]), fields["thinking"], fields["truncated"], fields["native"]
    )


def turn_of(fields: dict[str, Any]) -> Turn:
    calls = tuple(ToolCall(**call) for call in fields["calls"])
    return Turn(fields["role"], fields["text"], calls, fields["call_id"], fields["native"])
