"""`Harness`: one brain's cycles, run on a temporary store."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self, cast

import trio

from brains.brain import Brain
from brains.directory import Directory, Listing
from brains.durable.supervisor import Take
from brains.durable.worker import Worker
from brains.durable.writer import Writer
from brains.factory import Factory
from brains.llm import LLMBrain
from brains.models.base import Model, Usage
from brains.models.gate import Gate
from brains.role import Role
from brains.settings import BrainLimits, BrainSettings, Limits
from brains.testing.stand_ins import Clock, ScriptedModel, WordEmbedder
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


@dataclass(frozen=True)
class CycleResult:
    """What a `Harness` saw the `cycle` of this number do with its `message`.

    - `said` has its turns for the person, and `sent` those for other brains.
    - `wrote` has its new versions, `recalled` the memories that recall found, and `usage` its tokens.
    - If its `ending` is not "done", `reason` says why.
    - One that is `parked` ends as "paused", and `pending` has what it needs a person to decide.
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
    """Runs one brain on a real, temporary store, one cycle at a time, for tests.

        with Harness(Counter, memories={"Ops:Shared:Count": "0"}) as harness:
            assert harness.run("One more").wrote[0].text == "1"

    - `brain` is the class to test, `address` its "Agent:Brain", and `options` its options.
    - `model` is its model, such as a `ScriptedModel`, and `tools` are added to the built-in ones.
    - `memories` and `rom` are texts to start with, by id and by name.
    - `others` are the addresses that it may send to. Nobody answers them, unless `replies` has a text for
      requests to that address.
    - `instructions`, `ram`, `recall`, `window`, `summary`, `write`, `write_shared`, `route`, `compactor`,
      `compactor_model`, `learn_from` and `limits` are a brain's keys in YAML, with the same defaults. But a
      cycle that fails is not retried, and neither the compactor nor the summary runs.

    A test can reach its `store`, `rom`, `model` and `clock`. Raises `TypeError` if `brain` is not a subclass
    of `Brain`, and `ValueError` for a bad address, option or setting.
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
        instructions: str | None = None,
        ram: Mapping[str, Any] | None = None,
        recall: Mapping[str, Any] | None = None,
        window: int | None = None,
        summary: int | None = None,
        write: Literal["any", "own", "none"] | None = None,
        write_shared: bool | None = None,
        route: Sequence[str] | None = None,
        compactor: Literal["off", "people", "all"] | None = None,
        compactor_model: str | None = None,
        learn_from: Sequence[str] | None = None,
        limits: Mapping[str, Any] | None = None,
    ) -> None:
        if not (isinstance(brain, type) and issubclass(brain, Brain)):
            raise TypeError(f"Harness takes a subclass of Brain, not {brain!r}. Give the class, without ().")
        if address.count(":") != 1:
            raise ValueError(f"{address!r} is not an address. Write Agent:Brain.")
        agent, name = address.split(":")
        stated: dict[str, Any] = {
            "instructions": instructions,
            "ram": ram,
            "recall": recall,
            "window": window,
            "summary": summary,
            "write": write,
            "write_shared": write_shared,
            "route": route,
            "compactor": compactor,
            "compactor_model": compactor_model,
            "learn_from": learn_from,
        }
        settings = BrainSettings(**{key: value for key, value in stated.items() if value is not None})
        own_limits = BrainLimits.model_validate({"retries": 0, "backoff": 0, **(limits or {})})
        self._role = Role(agent, name, brain, brain.Options(**options or {}), settings, own_limits)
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

    def run(self, text: str, *, sender: str = inbox.PERSON, namespace: str | None = None) -> CycleResult:
        """Deliver `text` from `sender`, in `namespace`, run its cycle, and return what that did.

        The sender is the person, unless it is a brain's address. What the brain raises is raised here. A
        cycle that ends at a limit has that as its `reason`.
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

    def approve(self, id: int) -> CycleResult:
        """Allow the pending call `id`, let its cycle go on, and return what that did from there.

        Raises `NotFound` for an unknown id, `InvalidInput` for a question, and `Conflict` if it was already
        decided.
        """
        return self._decide(id, "approved", "")

    def deny(self, id: int, reason: str = "") -> CycleResult:
        """Refuse the pending call or question `id` with a `reason`. Otherwise it is like `approve`."""
        return self._decide(id, "denied", reason)

    def answer(self, id: int, text: str) -> CycleResult:
        """Answer the pending question `id` with `text`. Otherwise it is like `approve`."""
        return self._decide(id, "answered", text)

    def wake(self) -> CycleResult:
        """Move `clock` to the end of the first sleep, or question's time-out, and let that cycle go on.

        Raises `NotFound` if no cycle waits for a time.
        """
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
        """Run this brain on its cycles in a `file` from `brains replay --save`, with one result for each.

        `assume`, `without` and `live` are as for `Swarm.replay`. Unless the harness was given a `model`, a
        request gets its recorded reply whichever model gave that. Raises `NotFound` if the file has no cycle
        of this `address`.
        """
        with session.opened(file, partial(LTM, embedder=WordEmbedder())) as store:
            db, address = database_of(store), self._role.address
            ids = db.read(lambda tx: choosing.chosen(tx, None, [address], None, None, is_file=True))
            if not ids:
                raise NotFound(f"{file} has no cycle of {address}. Give Harness the address of its brain.")
            assumptions = db.read(lambda tx: session.assumptions_of(tx, assume, without))
            return trio.run(self._replay, store, ids, assumptions, live)

    def close(self) -> None:
        """Close the store and delete it, as the end of a `with` block does."""
        self.store.close()
        self._folder.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _decide(self, id: int, verdict: Verdict, answer: str) -> CycleResult:
        db = database_of(self.store)
        db.write(lambda tx: pending.decide(tx, id, verdict, answer, inbox.PERSON))
        return self._resume(db.read(lambda tx: pending.get(tx, id)).cycle)

    def _resume(self, cycle: int) -> CycleResult:
        def take(tx: Transaction, worker: str, brain: str, inboxes: Sequence[str]) -> cycles.Taken:
            if (found := cycles.get(tx, cycle)).state != "parked":
                raise Conflict(f"Cycle {cycle} has already gone on.")
            inbox.remove(tx, [found.message])
            return cycles.resume(tx, worker, cycle)

        return trio.run(self._run, take)

    async def _run(self, take: Take) -> CycleResult:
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
        found = {field.name: getattr(outcome, field.name, None) for field in fields(CycleResult)}
        waits = [item for item in self.pending() if item.cycle == outcome.cycle]
        parked = outcome.ending == "parked"
        more = {"ending": "paused" if parked else outcome.ending, "parked": parked, "pending": waits}
        return CycleResult(**cast(dict[str, Any], found | more))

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
