"""Test your brains without a model, a download or a wait."""

import json
import os
import re
import tempfile
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal, Self, cast

import numpy as np
import trio
from numpy.typing import NDArray
from pydantic import BaseModel

from brains.brain import Brain
from brains.directory import Directory, Listing
from brains.durable.supervisor import Take
from brains.durable.worker import Worker
from brains.durable.writer import Writer
from brains.factory import Factory
from brains.llm import LLMBrain
from brains.models.base import Model, OnText, Reply, Request, ToolCall, Usage
from brains.models.gate import Gate
from brains.role import Role
from brains.settings import BrainLimits, BrainSettings, Limits
from brains.tools.base import Tool
from brains.tools.choice import tools_of
from brains.whatif import session
from brains.whatif.actions import ReplayResult
from brains.whatif.replayer import Replayer
from ltm import LTM, Block, Conflict, Memory, NotFound
from ltm.db.database import Transaction
from ltm.execution import activity, cycles, inbox, parking, pending, requests, workers
from ltm.execution.pending import Pending, Verdict
from ltm.namespaces import confined_to, optional_namespace
from ltm.past import choosing
from ltm.past.stage import Assumptions
from ltm.records import BlockKind
from ltm.store import database_of
from ltm.timeline import blocks
from ltm.times import from_micros
from rom import ROM

__all__ = ["Clock", "Harness", "ScriptedModel", "WordEmbedder"]

Line = str | ToolCall | list[ToolCall] | BaseModel | dict[str, Any] | Reply | Exception


class ScriptedModel(Model):
    """Answers with each line in turn, and keeps the `requests` that it got.

    A line is text, a `ToolCall` or a list of them, a typed result, or an exception to raise. A function of
    the request may stand in for the lines.
    """

    def __init__(self, *lines: Line | Callable[[Request], Line], context: int = 32_000) -> None:
        super().__init__(Model.Options(context=context))
        self.requests: list[Request] = []
        self._lines = list(lines)

    async def request(self, request: Request, on_text: OnText) -> Reply:
        self.requests.append(request)
        if not self._lines:
            raise AssertionError(f"The script has no line for request {len(self.requests)}.")
        line = self._lines[0]
        if not callable(line):
            del self._lines[0]
        reply = self._reply(line(request) if callable(line) else line)
        await on_text(reply.text)
        asked = sum(self.count_tokens(turn.text) for turn in request.turns)
        return (
            replace(reply, usage=Usage(asked, self.count_tokens(reply.text)))
            if reply.usage == Usage()
            else reply
        )

    def _reply(self, line: Line) -> Reply:
        match line:
            case Exception():
                raise line
            case Reply():
                return line
            case ToolCall():
                return self._reply([line])
            case list():
                prefix = f"call{len(self.requests)}"
                return Reply(calls=tuple(replace(c, id=c.id or f"{prefix}_{n}") for n, c in enumerate(line)))
            case BaseModel():
                return Reply(line.model_dump_json())
        return Reply(line if isinstance(line, str) else json.dumps(line))


class Clock:
    """A clock for `clock=` that stands still until it is moved."""

    def __init__(self, now: datetime = datetime(2026, 3, 1, 9, tzinfo=UTC)) -> None:
        self.now = now

    def __call__(self) -> datetime:
        return self.now

    def advance(self, **by: float) -> datetime:
        """Takes what `timedelta` takes: `clock.advance(days=8)`."""
        self.now += timedelta(**by)
        return self.now


class WordEmbedder:
    """An embedder with no model: texts are close when they share words."""

    def __init__(self, name: str = "words", dimension: int = 256) -> None:
        self.name = name
        self.dimension = dimension

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        vectors = np.zeros((len(texts), self.dimension), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for word in re.findall(r"\w+", text.casefold()) or [""]:
                vector += _direction(word, self.dimension)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors


@lru_cache(maxsize=50_000)
def _direction(word: str, dimension: int) -> NDArray[np.float32]:
    return np.random.default_rng(zlib.crc32(word.encode())).standard_normal(dimension, np.float32)


@dataclass(frozen=True)
class _Result:
    """What one cycle did. If its `ending` is not "done", `reason` says why.

    One that is `parked` counts as paused, and `pending` has what it needs a person to decide.
    """

    cycle: int
    message: Block
    ending: Literal["done", "dead", "paused", "stopped", "lost"]
    reason: str | None
    said: list[Block]
    sent: list[Block]
    wrote: list[Memory]
    recalled: list[Memory]
    usage: Usage
    parked: bool
    pending: list[Pending]


class Harness:
    """One brain on a real, temporary store. `settings` are a brain's keys in YAML, such as `ram`.

    `others` are the addresses that it may send to. Nobody answers them, unless `replies` has a text for
    requests to that address.
    """

    def __init__(
        self,
        brain: type[Brain] = LLMBrain,
        *,
        address: str = "Test:Brain",
        model: Model | None = None,
        options: Mapping[str, Any] | None = None,
        memories: Mapping[str, str] | None = None,
        rom: Mapping[str, str] | None = None,
        tools: Sequence[Tool] = (),
        others: Sequence[str] = (),
        replies: Mapping[str, str] | None = None,
        **settings: Any,
    ) -> None:
        if not (isinstance(brain, type) and issubclass(brain, Brain)):
            raise TypeError(f"Harness takes a subclass of Brain, not {brain!r}. Give the class, without ().")
        if address.count(":") != 1:
            raise ValueError(f"{address!r} is not an address. Write Agent:Brain.")
        agent, name = address.split(":")
        limits = BrainLimits(**{"retries": 0, "backoff": 0} | settings.pop("limits", {}))
        self._role = Role(
            agent, name, brain, brain.Options(**options or {}), BrainSettings(**settings), limits
        )
        self._replies = dict(replies or {})
        strangers = dict.fromkeys([*others, *self._replies, *self._role.settings.route])
        self._directory = Directory(
            [self._role, *(Listing(a, b) for a, b in (to.split(":") for to in strangers))]
        )
        self._tools = tools_of(self._role, self._directory, {tool.spec.name: [tool] for tool in tools})
        self._brain = self._role.new_brain()
        self._folder = tempfile.TemporaryDirectory()
        self.model = model or ScriptedModel()
        self._has_model = model is not None
        self.clock = Clock()
        self.rom = ROM(self.clock)
        self.store = LTM(Path(self._folder.name, "test.db"), embedder=WordEmbedder(), clock=self.clock)
        for key, value in (rom or {}).items():
            self.rom.set(key, value)
        for id, text in (memories or {}).items():
            self.store.create(id, text)

    def run(self, text: str, *, sender: str = inbox.PERSON, namespace: str | None = None) -> _Result:
        """Deliver a message, run its cycle, and return what that `said`, `sent` and `wrote`.

        What the brain raises is raised here. A cycle that ends at a limit has that as its `reason`.
        """
        reach = confined_to(optional_namespace(namespace))

        def take(tx: Transaction, worker: str, brain: str, inboxes: Sequence[str]) -> cycles.Taken:
            kind: BlockKind = "assistant" if ":" in sender else "user"
            thread = inbox.thread_between(sender, brain)
            message = tx.within(
                reach, lambda tx: blocks.append(tx, thread, sender, text, kind, recipient=brain)
            )
            return cycles.begin(tx, worker, brain, message.id, inbox.OUTSIDE)

        return trio.run(self._run, take)

    def pending(self) -> list[Pending]:
        """The approvals and questions that parked cycles wait for."""
        return database_of(self.store).read(pending.listing)

    def approve(self, id: int) -> _Result:
        """Allow a pending call, and let its cycle go on. The result has what it did from there."""
        return self._decide(id, "approved", "")

    def deny(self, id: int, reason: str = "") -> _Result:
        """Refuse a pending call or question, and let its cycle go on."""
        return self._decide(id, "denied", reason)

    def answer(self, id: int, text: str) -> _Result:
        """Answer a pending question, and let its cycle go on."""
        return self._decide(id, "answered", text)

    def wake(self) -> _Result:
        """Move `clock` to the end of the first sleep, or question's time-out, and let that cycle go on."""
        if not (due := database_of(self.store).read(parking.next_due)):
            raise NotFound("No cycle is sleeping, or waiting with a time-out.")
        self.clock.now = max(self.clock.now, from_micros(due.at))
        return self._resume(due.cycle)

    def replay(
        self,
        file: str | os.PathLike[str],
        *,
        assume: Mapping[str, str] | None = None,
        without: Iterable[str] = (),
        live: bool = False,
    ) -> list[ReplayResult]:
        """Run this brain on its cycles in a file from `brains replay --save`, as `Swarm.replay` does.

        Unless the harness was given a `model`, a request gets its recorded reply whichever model gave that.
        Raises `NotFound` if the file has no cycle of this `address`.
        """
        with session.opened(file, partial(LTM, embedder=WordEmbedder())) as store:
            db, address = database_of(store), self._role.address
            ids = db.read(lambda tx: choosing.chosen(tx, None, [address], None, None, only_whole=True))
            if not ids:
                raise NotFound(f"{file} has no cycle of {address}. Give Harness the address of its brain.")
            assumptions = db.read(lambda tx: session.assumptions_of(tx, assume, without))
            return trio.run(self._replay, store, ids, assumptions, live)

    def close(self) -> None:
        self.store.close()
        self._folder.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _decide(self, id: int, verdict: Verdict, answer: str) -> _Result:
        db = database_of(self.store)
        db.write(lambda tx: pending.decide(tx, id, verdict, answer, inbox.PERSON))
        return self._resume(db.read(lambda tx: pending.get(tx, id)).cycle)

    def _resume(self, cycle: int) -> _Result:
        def take(tx: Transaction, worker: str, brain: str, inboxes: Sequence[str]) -> cycles.Taken:
            if (found := cycles.get(tx, cycle)).state != "parked":
                raise Conflict(f"Cycle {cycle} has already gone on.")
            inbox.remove(tx, [found.message])
            return cycles.resume(tx, worker, cycle)

        return trio.run(self._run, take)

    async def _run(self, take: Take) -> _Result:
        writer, role = Writer(database_of(self.store)), self._role
        worker = Worker(*await writer.write(lambda tx: workers.join(tx, Limits().lease)), writer)
        worker.wakeups.wake = self._answer
        gate = Gate("default", self.model, worker)
        factory = Factory(
            worker, self.store, self._directory, self.rom, {"default": gate}, {role: self._tools}
        )
        await writer.write(
            lambda tx: cycles.abort(tx, [c.id for c in activity.open_cycles(tx)], "it was left")
        )
        try:
            outcome = await factory.supervisor(role, role.address, self._brain).run_cycle(take)
        finally:
            await gate.close()
            await writer.write(lambda tx: workers.leave(tx, worker.id))
        assert outcome is not None
        if outcome.error is not None:
            raise outcome.error
        found = {field.name: getattr(outcome, field.name, None) for field in fields(_Result)}
        waits = [item for item in self.pending() if item.cycle == outcome.cycle]
        parked = outcome.ending == "parked"
        more = {"ending": "paused" if parked else outcome.ending, "parked": parked, "pending": waits}
        return _Result(**cast(dict[str, Any], found | more))

    async def _replay(
        self, store: LTM, ids: list[int], assumptions: Assumptions, live: bool
    ) -> list[ReplayResult]:
        with session.budgets_for(store, Limits()) as budgets:
            gate, tools = Gate("default", self.model, budgets.worker), {self._role: self._tools}
            model_of = partial(budgets.model_behind, gate)
            replayer = Replayer(
                store,
                budgets.worker,
                self._directory,
                tools,
                model_of,
                assumptions,
                live,
                any_model=not self._has_model,
                has_store=False,
            )
            try:
                return await session.replay_all(replayer, budgets, ids, lambda *_: None)
            finally:
                await gate.close()

    def _answer(self, address: str) -> None:
        def answer(tx: Transaction) -> None:
            for asked in requests.unanswered(tx, address):
                text = self._replies[address]
                say = partial(
                    blocks.append,
                    thread=asked.thread,
                    speaker=address,
                    text=text,
                    kind="assistant",
                    recipient=asked.speaker,
                )
                reply = tx.within(confined_to(asked.namespace), say)
                requests.answer(tx, asked.id, reply.id)

        if address in self._replies:
            database_of(self.store).write(answer)
