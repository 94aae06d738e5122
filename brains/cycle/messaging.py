"""What a cycle says and sends, and waiting for another brain's reply."""

from functools import partial
from typing import cast

from brains.desk.text import without_marks
from brains.directory import Directory, Listing
from brains.durable.journal import Journal, StepResult
from brains.durable.waiting import NotYet, Wait, Waiting
from brains.durable.wakeups import Wakeups
from brains.errors import NoReply
from ltm import Block
from ltm.db.database import Transaction
from ltm.execution import inbox, lanes, requests
from ltm.execution.cycles import Taken
from ltm.execution.inbox import PERSON, Origin
from ltm.execution.journal import digest
from ltm.limits import MAX_LABEL, checked_label, checked_text

_NAMELESS = {PERSON, "timer", "rom", "watch", "ledger", "mcp"}
"""Senders whose default thread with a brain is not one conversation among many."""


class Messaging:
    """A step is known by what the brain gave and its message's thread, as it was in format 1."""

    def __init__(
        self,
        journal: Journal,
        taken: Taken,
        directory: Directory[Listing],
        wakeups: Wakeups,
        waiting: Waiting,
    ) -> None:
        self._journal = journal
        self._directory = directory
        self._wakeups = wakeups
        self._waiting = waiting
        self._outcome = journal.outcome
        self._is_ordered = taken.lane is not None
        self._thread = self._outcome.message.thread or inbox.thread_between(PERSON, self._outcome.brain)
        self._conversation = taken.origin.conversation or self._thread
        self._onward = Origin(taken.origin.hops + 1, taken.origin.root or taken.id, self._conversation)

    async def say(self, text: str) -> Block:
        """In the thread where this cycle's chain began. A model may have copied the marks around an id."""
        key = (self._thread, PERSON, text := checked_text(text))
        block, _, new = await self._journal.speak("say", key, self._conversation, PERSON, without_marks(text))
        if new:
            self._outcome.said.append(block)
        return block

    async def answer(self, text: str) -> Block:
        """Reply to the request that this cycle is handling."""
        request = self._outcome.message

        def deliver(tx: Transaction, block: Block) -> None:
            requests.answer(tx, request.id, block.id)

        turn = (self._thread, request.speaker, checked_text(text))
        block, _, new = await self._journal.speak("reply", turn, *turn, deliver)
        if new:
            self._outcome.sent.append(block)
            self._wakeups.nudge(request.id)
        return block

    async def send(self, to: str, text: str, thread: str | None) -> Block:
        return await self._post("send", to, text, thread, ordered=thread is not None)

    async def send_back(self, text: str) -> Block:
        """Send to the brain whose message this cycle is handling, in that message's thread."""
        return await self._post("send", self._outcome.message.speaker, text, self._thread, self._is_ordered)

    async def request(self, to: str, text: str, thread: str | None, timeout: float, late: bool) -> Block:
        request = await self._post("request", to, text, thread, thread is not None, late)

        def abandon(tx: Transaction, given_up: bool) -> None:
            if given_up:
                requests.give_up(tx, request.id)

        overdue = f"{request.recipient} did not reply within {timeout:g} s."
        wait = Wait(
            what=str(request.recipient),
            look=partial(_reply_to, request=request),
            timeout=timeout,
            overdue=overdue + " If it replies later, that comes as a new message." * late,
            request=request.id,
            again=partial(requests.await_again, request=request.id) if self._journal.replay.last else None,
            if_abandoned=abandon,
        )
        return cast(Block, await self._waiting.step("await", request.id, wait))

    async def _post(
        self, op: str, to: str, text: str, thread: str | None, ordered: bool, late: bool = False
    ) -> Block:
        me, cycle, awaited = self._outcome.brain, self._outcome.cycle, op == "request"
        to, text = self._directory.resolve(to, me.partition(":")[0]), checked_text(text)
        named = None if thread is None else checked_label(thread, "thread")

        def deliver(tx: Transaction, block: Block) -> None:
            lane = lanes.lane_of(block) if ordered else None
            message = inbox.Waiting(block.id, to, self._onward, awaited, lane=lane)
            if not (awaited and requests.would_deadlock(tx, cycle, message, self._directory.members)):
                inbox.enqueue(tx, message)
                if awaited:
                    requests.await_reply(tx, block.id, cycle, late)

        key = (named or inbox.thread_between(me, to), to, text)
        block, _, new = await self._journal.speak(op, key, named or self._thread_with(to), to, text, deliver)
        if new:
            self._outcome.sent.append(block)
            self._wakeups.wake(to)
        return block

    def _thread_with(self, other: str) -> str:
        """Two roles have a thread of their own for each conversation that they work for."""
        me, ends = self._outcome.brain, self._conversation.split("~")
        if len(ends) == 2 and ":" in self._conversation and _NAMELESS.intersection(ends):
            return inbox.thread_between(me, other)
        mine, theirs = (getattr(self._directory.role_of(each), "address", each) for each in (me, other))
        thread = f"{inbox.thread_between(mine, theirs)}/{self._conversation}"
        return thread if len(thread) <= MAX_LABEL else f"{thread[: MAX_LABEL - 25]}/{digest(thread)}"


def _reply_to(tx: Transaction, request: Block) -> StepResult | NotYet:
    asked = request.recipient
    match requests.reply_to(tx, request):
        case Block() as reply:
            return StepResult(reply, f"reply from {asked}")
        case "refused":
            raise NoReply(
                f"Asking {asked} would deadlock, as it waits for {request.speaker}. "
                "Reply to it, or send it a message without waiting."
            )
        case "delivered":
            raise NoReply(f"{asked} replied too late, so its reply comes as a new message.")
        case "done":
            raise NoReply(f"{asked} finished without a reply. Its think must call cycle.reply.")
        case "dead":
            raise NoReply(f"{asked} failed, and the request is a dead letter.")
        case standing:
            return NotYet(long=standing == "parked")
