"""Asking a model for a brain, outside any cycle, with the care that a cycle's requests get."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, Self, TypeVar

import trio

from brains.budgets import Accounts
from brains.durable.halt import is_fault
from brains.durable.worker import Worker
from brains.loop.requests import reply_of
from brains.models.base import ModelError, Reply, Request
from brains.models.gate import Gate
from brains.role import Role
from ltm import Block, Memory, StoreError
from ltm.db.database import Transaction
from ltm.execution import jobs, journal
from ltm.execution.workers import Spent
from ltm.timeline import summaries
from ltm.timeline.summaries import Summary

T = TypeVar("T")


class Erased(Exception):
    """Text that the job was shown has been erased meanwhile. Nothing of it was stored, so begin again."""


class Job:
    """Work on some turns of one namespace. Each request is traced, counted, and within the budgets.

    The brain's `limits.brain` apply to each kind of job on its own, as they do to each replica.

        job = await Job.begin(worker, gate, role, "summary", turns)
        job.saw(earlier_turns)
        reply = await job.ask(request)
        await job.commit(lambda tx: (keep(tx, reply.text), job.finish(tx)))

    If it is cut off, the next job on the same first turn is the same job, and gets the replies that had come.
    """

    def __init__(self, worker: Worker, gate: Gate, role: Role, kind: str, id: int) -> None:
        self.id = id
        self.model = gate.model
        self._worker = worker
        self._gate = gate
        self._brain, self._kind = role.address, kind
        self._accounts = Accounts(worker.run, worker.limits.run, f"{role.address} {kind}", role.limits.brain)
        self._seen: list[Memory | Block | Summary] = []
        self._notes: list[str] = []

    @classmethod
    async def begin(cls, worker: Worker, gate: Gate, role: Role, kind: str, turns: Sequence[Block]) -> Self:
        id = await worker.writer.write(partial(jobs.begin, brain=role.address, kind=kind, turns=list(turns)))
        job = cls(worker, gate, role, kind, id)
        job.saw(turns)
        return job

    def saw(self, items: Iterable[Memory | Block | Summary]) -> None:
        """Name every turn, summary and version whose text goes into a request, so that `erase` finds it."""
        self._seen += items

    def note(self, text: str) -> None:
        """A line for the trace, which is stored when the job finishes."""
        self._notes.append(self._worker.redact(text))

    def warn(self, text: str) -> None:
        """A note that whoever runs the swarm is told of too."""
        self.note(text)
        self._worker.observer.noticed(self._notes[-1])

    async def ask(self, request: Request) -> Reply:
        """Raises `ModelError` if this request fails, `Halt` at a budget or a long outage, and `Erased`."""
        writer, key = self._worker.writer, journal.digest(journal.dump(asdict(request)))
        if step := await writer.read(partial(jobs.recorded, job=self.id, key=key)):
            return reply_of(step["reply"]["text"], step["reply"])
        started = trio.current_time()
        try:
            reply = await self._request(request)
        except ModelError as error:
            await self._record(request, {"error": self._worker.redact(str(error))}, Reply(), None)
            raise
        await self._record(
            request, {"reply": asdict(reply), "seconds": trio.current_time() - started}, reply, key
        )
        return reply

    async def commit(self, work: Callable[[Transaction], T]) -> T:
        """Write what has come of the job. Raises `Erased`, and then writes nothing."""

        def checked(tx: Transaction) -> T:
            if self._saw_erased(tx):
                raise Erased
            return work(tx)

        return await self._worker.writer.write(checked)

    def finish(self, tx: Transaction, wrote: Iterable[Memory] = (), notes: Iterable[str] = ()) -> None:
        """Call this in `commit`, with the versions that the job wrote or mentioned.

        `notes` are those of the write itself. It may be rolled back, so it must not call `note`.
        """
        jobs.witness(tx, self.id, self._seen)
        for text in dict.fromkeys([*self._notes, *map(self._worker.redact, notes)]):
            jobs.add_step(tx, self.id, {"note": text})
        jobs.finish(tx, self.id, [memory.id for memory in wrote])

    def _saw_erased(self, tx: Transaction) -> bool:
        read = [item for item in self._seen if isinstance(item, Summary)]
        return journal.holds_erased(tx, self._seen) or summaries.any_erased(tx, read)

    async def _request(self, request: Request) -> Reply:
        try:
            return await self._gate.request(self._accounts, request)
        except (ModelError, StoreError):
            raise
        except BaseException as error:  # A user's provider fails a cycle with it, and must not end the run.
            if not is_fault(error):
                raise
            raise ModelError(f"{type(error).__name__}: {error}") from error

    async def _record(self, request: Request, outcome: dict[str, Any], reply: Reply, key: str | None) -> None:
        """What was spent is counted even if the text can no longer be kept."""
        usage, cost = reply.usage, self._gate.cost(reply.usage)
        step = {"model": self._gate.description, "request": asdict(request), "cost": cost, **outcome}

        def record(tx: Transaction) -> bool:
            jobs.charge(
                tx, jobs.Totals(self._brain, self._kind, 1, usage.input_tokens, usage.output_tokens, cost)
            )
            self._accounts.spend(tx, Spent(tokens=usage.input_tokens + usage.output_tokens, cost=cost))
            if self._saw_erased(tx):
                return False
            jobs.witness(tx, self.id, self._seen)
            jobs.add_step(tx, self.id, step, key)
            return True

        kept = await self._worker.writer.write(record)
        self._worker.observer.job_asked(usage, cost)
        if not kept:
            raise Erased
