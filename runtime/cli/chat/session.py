"""The chat's loop."""

import signal
import sys
from contextlib import closing
from functools import partial

import trio

from brains.durable.halt import Ending
from brains.observer import Outcome
from ltm import Block, Conflict, InvalidInput, NotFound
from ltm.db.database import Transaction
from ltm.execution import activity, inbox
from ltm.timeline import traffic
from runtime.cli.chat.commands import NAMES, Commands
from runtime.cli.chat.keyboard import Keyboard, open_keyboard
from runtime.cli.chat.screen import Screen
from runtime.cli.display import note
from runtime.cli.signals import heeding
from runtime.errors import UsageError
from runtime.runner import Runner
from runtime.scheduling.run import Run
from runtime.summary import Summary

POLL = 0.25
"""Seconds between looks for an answer that this process will not give."""


class Chat:
    def __init__(self, runner: Runner, address: str, speaker: str, thread: str | None) -> None:
        self._runner = runner
        self._address = address
        self._speaker = speaker
        self._thread = thread or inbox.thread_between(speaker, address)
        self._screen = runner.observer = Screen()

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
        with closing(open_keyboard(NAMES)) as keyboard:
            store, gates = run.store, self._runner.gates
            commands = Commands(run.worker, store, gates, role, self._screen, self._thread)
            await self._take_lines(run, commands, keyboard)
        with trio.move_on_after(1) as waiting:
            await run.rest()
        if waiting.cancelled_caught:
            note(("Still learning from your last words. Ctrl-C leaves that for next time.", "dim"))
            await run.rest()
        run.stop()

    async def _take_lines(self, run: Run, commands: Commands, keyboard: Keyboard) -> None:
        while (line := await keyboard.next_line()) is not None:
            line = line.strip()
            try:
                if line.startswith("/") and not line.startswith("//"):
                    if line.split()[0] in ("/memories", "/pin", "/forget"):
                        await run.rest()
                    await trio.to_thread.run_sync(commands.run, line)
                elif line:
                    await self._say(run, line.removeprefix("/"), commands.thread)
            except (UsageError, InvalidInput, NotFound, Conflict) as error:
                note(("Error: ", "red"), str(error))
            except EOFError:
                return

    async def _say(self, run: Run, text: str, thread: str) -> None:
        post = partial(inbox.post, recipient=self._address, text=text, sender=self._speaker, thread=thread)
        # Committed on this thread, so that the screen is listening before any cycle can take the message.
        message = run.worker.writer.db.write(post)
        run.worker.wakeups.wake(self._address)
        self._screen.expect(message)
        await self._answer(run, message)
        if not sys.stdin.isatty():
            await run.rest()  # A script's next line may count on what this one teaches.

    async def _answer(self, run: Run, message: Block) -> None:
        """Wait until it is shown. Raises `EOFError` if the brain can answer no more in this run."""
        while self._screen.ending not in ("done", "dead"):
            paused = all(member in run.paused for member in self._runner.directory.members(self._address))
            if paused or self._screen.ending == "paused":
                raise EOFError
            with trio.move_on_after(POLL):
                await self._screen.ended_here.wait()
                self._screen.ended_here = trio.Event()
                continue
            elsewhere = await run.worker.writer.read(partial(_outcome_of, message=message))
            if elsewhere and self._screen.ending in (None, "lost"):
                self._screen.ended(elsewhere)


def _outcome_of(tx: Transaction, message: Block) -> Outcome | None:
    """What became of a message, once its cycle has ended in any process."""
    if (cycle := activity.ended_cycle(tx, message.id)) is None:
        return None
    turns = traffic.turns_of_cycle(tx, cycle.id)
    said = [turn for turn in turns if (turn.thread, turn.recipient) == (message.thread, inbox.PERSON)]
    ending: Ending = "done" if cycle.state == "done" else "dead"
    return Outcome(cycle.id, cycle.brain, message, ending=ending, reason=cycle.error, said=said)
