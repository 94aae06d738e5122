"""What a cycle says and sends, and waiting for another brain's reply."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import trio

from brains.directory import Directory, Listing
from brains.durable.journal import Journal, StepResult
from brains.durable.tasks import Doing
from brains.durable.wakeups import Wakeups
from brains.errors import NoReply
from ltm import Block
from ltm.db.database import Transaction
from ltm.execution import inbox
from ltm.execution.inbox import PERSON, Origin
from ltm.limits import checked_label, checked_text
from ltm.timeline import blocks
from ltm.times import SECOND

POLL = 0.25
"""Seconds between looks for a reply that another process may have written."""


class Messaging:
    def __init__(
        self,
        journal: Journal,
        origin: Origin,
        directory: Directory[Listing],
        wakeups: Wakeups,
        slots: trio.CapacityLimiter,
    ) -> None:
        self._journal = journal
        self._directory = directory
        self._wakeups = wakeups
        self._slots = slots
        self._outcome = journal.outcome
        self._onward = Origin(origin.hops + 1, origin.root or journal.outcome.cycle)

    async def say(self, text: str) -> Block:
        turn = (self._thread, PERSON, checked_text(text))
        block, _, new = await self._journal.speak("say", turn, *turn)
        if new:
            self._outcome.said.append(block)
        return block

    async def answer(self, text: str) -> Block:
        """Reply to the request that this cycle is handling."""
        request = self._outcome.message

        def deliver(tx: Transaction, block: Block) -> None:
            inbox.answer(tx, request.id, block.id)

        turn = (self._thread, request.speaker, checked_text(text))
        block, _, new = await self._journal.speak("reply", turn, *turn, deliver)
        if new:
            self._outcome.sent.append(block)
            self._wakeups.nudge(request.id)
        return block

    async def send(self, to: str, text: str, thread: str | None, patience: float | None = None) -> Block:
        """With `patience`, the message is a request whose reply is awaited for that many seconds."""
        me, cycle, directory = self._outcome.brain, self._outcome.cycle, self._directory
        to = directory.resolve(to, me.partition(":")[0])
        thread = inbox.thread_between(me, to) if thread is None else checked_label(thread, "thread")

        def deliver(tx: Transaction, block: Block) -> None:
            if patience is None:
                inbox.enqueue(tx, to, block.id, self._onward)
            elif not inbox.would_deadlock(tx, me, to, directory.members):
                inbox.enqueue(tx, to, block.id, self._onward, awaited=True)
                inbox.await_reply(tx, block.id, cycle, tx.wall_time() + round(min(patience, 1e9) * SECOND))

        op = "send" if patience is None else "request"
        turn = (thread, to, checked_text(text))
        block, _, new = await self._journal.speak(op, turn, *turn, deliver)
        if new:
            self._outcome.sent.append(block)
            self._wakeups.wake(to)
        return block

    async def reply_to(self, request: Block, timeout: float) -> Block:
        async def wait(_: object) -> StepResult:
            with self._standing_by(request.id), trio.move_on_after(timeout):
                return StepResult(await self._arrival(request), f"reply from {request.recipient}")
            raise NoReply(f"{request.recipient} did not reply within {timeout:g} s.")

        return cast(Block, (await self._journal.capture("await", request.id, wait)).value)

    async def _arrival(self, request: Block) -> Block:
        while True:
            nudged = self._wakeups.awaited[request.id] = trio.Event()
            if reply := await self._journal.read(lambda tx: _reply_if_any(tx, request)):
                return reply
            with trio.move_on_after(POLL):
                await nudged.wait()

    @contextmanager
    def _standing_by(self, request: int) -> Iterator[None]:
        """Make room for one more cycle meanwhile, as the one that is to reply needs a slot."""
        self._slots.total_tokens += 1
        try:
            with self._journal.timer.paused(), self._journal.tasks.declared(Doing.WAITING):
                yield
        finally:
            self._slots.total_tokens -= 1
            self._wakeups.awaited.pop(request, None)

    @property
    def _thread(self) -> str:
        return self._outcome.message.thread or inbox.thread_between(PERSON, self._outcome.brain)


def _reply_if_any(tx: Transaction, request: Block) -> Block | None:
    asked = request.recipient
    if not tx.row("SELECT 1 FROM requests WHERE block = ?", request.id):
        raise NoReply(
            f"Asking {asked} would deadlock, as it waits for {request.speaker}. Use send, not request."
        )
    reply, state = inbox.reply_to(tx, request.id)
    if reply is not None:
        return blocks.get(tx, reply)
    if state == "done":
        raise NoReply(f"{asked} finished without a reply. Its think must call cycle.reply.")
    if state == "dead":
        raise NoReply(f"{asked} failed, and the request is a dead letter.")
    return None
