"""The chat's loop."""

import math
import re
import signal
import sys
from contextlib import closing, suppress
from functools import partial

import trio

from brains.observer import Outcome
from ltm import Block, Conflict, InvalidInput, NotFound
from ltm.db.database import Transaction
from ltm.execution import activity, inbox, pending
from ltm.execution.pending import Pending, Verdict
from ltm.namespaces import confined_to, optional_namespace
from ltm.store import view_of
from ltm.timeline import traffic
from runtime.asking.waiting import Events
from runtime.cli.chat.commands import NAMES, Commands
from runtime.cli.chat.keyboard import PROMPT, Keyboard, open_keyboard
from runtime.cli.chat.screen import Screen
from runtime.cli.display import note
from runtime.cli.pending import show_item
from runtime.cli.signals import heeding
from runtime.errors import UsageError
from runtime.runner import Runner
from runtime.scheduling.run import Run
from runtime.summary import Summary

POLL = 0.25
"""Seconds between looks for an answer that this process will not give."""

SETTLING = 1.0
"""Seconds that a chain gets to be parked once it has asked something. It may wait in memory instead."""

_PROMPTS = {
    "approval": (
        "approve? [y/n] ",
        "Type y to approve, or n and any reason to deny. Other text is a message.",
    ),
    "question": ("answer> ", "Your next line is the answer."),
}


class Chat:
    def __init__(
        self, runner: Runner, address: str, speaker: str, thread: str | None, namespace: str | None = None
    ) -> None:
        self._reach = confined_to(optional_namespace(namespace))
        self._runner = runner
        self._address = address
        self._speaker = speaker
        self._asked: list[Pending] = []
        self._read_to = 0
        self._screen = runner.observer = Screen(thread or inbox.thread_between(speaker, address), namespace)

    async def run(self) -> Summary:
        """Until the input ends, or the swarm cannot go on."""
        async with heeding(self._runner.stop, signal.SIGTERM), trio.open_nursery() as nursery:

            def begin(run: Run) -> None:
                nursery.start_soon(self._converse, run)

            summary = await self._runner.run(begin, forever=True, patient=False)
            nursery.cancel_scope.cancel()
        return summary

    async def _converse(self, run: Run) -> None:
        role = self._runner.directory.role_of(self._address)
        assert role is not None
        self._read_to = await run.worker.writer.read(traffic.last_block)
        with closing(open_keyboard(NAMES)) as keyboard, suppress(EOFError):
            store = view_of(run.store, self._reach)
            commands = Commands(run.worker, store, self._runner.gates, role, self._screen)
            await self._settle(run)
            while True:
                await self._take_line(run, commands, keyboard)
        with trio.move_on_after(1) as waiting:
            await self._rest(run)
        if waiting.cancelled_caught:
            note(("Still learning from your last words. Ctrl-C leaves that for next time.", "dim"))
            await self._rest(run)
        run.stop()

    async def _take_line(self, run: Run, commands: Commands, keyboard: Keyboard) -> None:
        """Raises `EOFError` when the chat is over."""
        await self._look(run)
        if item := next(iter(self._asked), None):
            label, hint = _PROMPTS[item.kind]
            show_item(item, note)
            note((hint, "dim"))
        keyboard.prompt(label if item else PROMPT)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._watch, run, item)
            line = await keyboard.next_line()
            nursery.cancel_scope.cancel()
        if line is None:
            raise EOFError
        line = line.strip()
        try:
            if line.startswith("/") and not line.startswith("//"):
                if line.split()[0] in ("/memories", "/pin", "/forget"):
                    await self._rest(run)
                await trio.to_thread.run_sync(commands.run, line)
            elif line:
                await self._act_on(run, line.removeprefix("/"), item)
        except (UsageError, InvalidInput, NotFound, Conflict, PermissionError) as error:
            note(("Error: ", "red"), str(error))

    async def _act_on(self, run: Run, text: str, item: Pending | None) -> None:
        """The text is a decision on the `item` that was shown, or else a message."""
        if item and (decision := _decision_in(text, item)):
            await run.worker.writer.write(lambda tx: pending.decide(tx, item.id, *decision, self._speaker))
            await self._settle(run)
        else:
            await self._say(run, text)
        if not sys.stdin.isatty():
            await self._rest(run)  # A script's next line may count on what this one teaches.

    async def _say(self, run: Run, text: str) -> None:
        writer, thread = run.worker.writer, self._screen.thread
        post = partial(inbox.post, recipient=self._address, text=text, sender=self._speaker, thread=thread)
        # Committed on this thread, so that the screen is listening before any cycle can take the message.
        message = writer.db.write(lambda tx: tx.within(self._reach, post))
        run.worker.wakeups.wake(self._address)
        await self._screen.show_answer(message, Events(partial(self._runner.follow, lambda: message)))
        await self._settle(run, message)
        if await writer.read(lambda tx: inbox.is_waiting(tx, self._address, message.id)):
            note(("  No answer yet: your message waits behind an earlier one of this thread.", "dim"))
        elif self._screen.ending in (None, "lost"):
            cycle = await writer.read(lambda tx: activity.ended_cycle(tx, message.id))
            if cycle is None:
                note(("  No answer yet: its cycle waits.", "dim"))
            elif cycle.state != "done":
                self._screen.ended(Outcome(cycle.id, cycle.brain, message, ending="dead", reason=cycle.error))

    async def _settle(self, run: Run, message: Block | None = None) -> None:
        """Wait until the conversation's work, on any worker, has ended, is parked or needs the person.

        Raises `EOFError` if a brain that it needs can do no more in this run.
        """
        directory, known, ask_at = self._runner.directory, self._asked, math.inf
        seen = {message.id} if message else set()
        while True:
            ended = self._screen.ended_here = trio.Event()
            work = await self._look(run)
            seen |= work.keys()
            if any(run.paused.keys() >= set(directory.members(address)) for address in work.values()):
                raise EOFError
            answering = message is not None and message.id in work and self._asked == known
            ask_at = (
                min(ask_at, trio.current_time() + SETTLING) if self._asked and not answering else math.inf
            )
            # A cycle's end is committed before the screen hears of it.
            unheard = not seen.isdisjoint(self._screen.running.values())
            if not (work or unheard) or trio.current_time() >= ask_at:
                return
            with trio.move_on_after(POLL):
                await ended.wait()

    async def _watch(self, run: Run, shown: Pending | None) -> None:
        """While the person types, show what comes of a sleep, or of a decision that is made elsewhere."""
        while True:
            await trio.sleep(POLL)
            await self._look(run)
            if self._asked and not shown:
                shown = self._asked[0]
                note((f"{shown.brain} needs you to decide something. Press Enter to see it.", "yellow"))

    async def _look(self, run: Run) -> dict[int, str]:
        """Show what has been said, note what is asked, and return the work that is under way."""
        thread, after = self._screen.thread, self._read_to

        def read(tx: Transaction) -> tuple[list[Block], list[Pending], dict[int, str]]:
            said = traffic.said_in(tx, thread, after)
            return said, pending.listing(tx, thread=thread), activity.work_for(tx, thread)

        said, self._asked, work = await run.worker.writer.read(lambda tx: tx.within(self._reach.own, read))
        for block in said:
            self._read_to = block.id
            self._screen.said(block)
        return {id: address for id, address in work.items() if self._runner.directory.role_of(address)}

    async def _rest(self, run: Run) -> None:
        """Let the compactor catch up, unless a cycle waits in memory for the person: that allows no rest."""
        if not (await self._look(run) and self._asked):
            await run.rest()


def _decision_in(text: str, item: Pending) -> tuple[Verdict, str] | None:
    """Only a bare yes approves, as "yes, but only half" does not mean the call that was shown."""
    if item.kind == "question":
        return "answered", text
    if text.lower() in ("y", "yes"):
        return "approved", ""
    refusal = re.fullmatch(r"no?(?:[\s,.:]+(.*))?", text, re.IGNORECASE)
    return ("denied", refusal[1] or "") if refusal else None
