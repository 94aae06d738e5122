"""What a chat prints: replies on stdout, and what was recalled and learned on stderr."""

from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial

import trio

from brains.errors import NoReply
from brains.observer import Observer, Outcome
from ltm import Block, Memory
from runtime.asking.events import StreamEvent
from runtime.cli.display import note, one_line, out, show


class Screen(Observer):
    """The run serves every namespace, and this shows only what happens in the chat's own."""

    def __init__(self, thread: str, namespace: str | None) -> None:
        self._namespace = namespace
        self.thread = thread
        self.running: dict[int | None, int] = {}
        """The cycles that this process is running, and their messages."""
        self._shown: set[int] = set()
        self.learned_last: Memory | None = None
        self._awaited: int | None = None
        self.ending: str | None = None
        """How the expected message's cycle stands, once this process has taken it."""
        self.ended_here = trio.Event()
        self._awaited_cycle: Outcome | None = None
        self._streamed = ""
        """The text so far of an answer that has not come whole."""
        self._speaking: str | None = None
        """The brain whose line is not yet ended."""
        self._later: list[Callable[[], None]] | None = None
        """While an answer is being shown, what is to be shown after it."""

    async def show_answer(self, message: Block, events: AsyncIterator[StreamEvent]) -> None:
        """Show the answer to a message as it comes."""
        self._awaited, self.ending, self._streamed = message.id, None, ""
        later = self._later = []
        try:
            with suppress(NoReply):  # Its cause is shown when its cycle ends, or the run.
                async for event in events:
                    self._show_event(event)
        finally:
            self._end_line()
            self._later = None
            for each in later:
                each()

    def woke(self, outcome: Outcome) -> None:
        self.running[outcome.cycle] = outcome.message.id
        if outcome.message.id == self._awaited:
            self.ending, self._awaited_cycle = outcome.ending, outcome

    def ended(self, outcome: Outcome) -> None:
        if self._later is not None:
            self._later.append(partial(self.ended, outcome))
            return
        if outcome.message.id == self._awaited:
            self.ending = outcome.ending
            self._tell_recalled()
        self.running.pop(outcome.cycle, None)
        self.ended_here.set()
        if outcome.message.namespace != self._namespace:
            return
        for block in outcome.said:
            self.said(block)
        if outcome.ending == "parked" and outcome.message.thread == self.thread:
            note((f"  {outcome.brain} is parked: {outcome.reason}.", "dim"))
        if outcome.ending == "dead":
            note(("No answer: ", "red"), f"{outcome.reason} (brains trace {outcome.cycle})")
        for memory in outcome.wrote:
            self.learned(memory, outcome.message)

    def said(self, block: Block) -> None:
        """Show it once. What a cycle of this process says is shown when that cycle ends or is parked."""
        if block.id in self._shown or block.cycle in self.running:
            return
        self._shown.add(block.id)
        if block.thread == self.thread and block.text.strip() in self._streamed:
            return
        if block.thread == self.thread:
            self._name(block.speaker)
            show(block.text.strip())
        else:
            note(
                (f"{block.speaker}, in the thread {one_line(block.thread or '')}: ", "cyan"),
                block.text.strip(),
            )

    def learned(self, memory: Memory, turn: Block) -> None:
        if turn.namespace != self._namespace:
            return
        if self._later is not None:
            self._later.append(partial(self.learned, memory, turn))
        else:
            self.learned_last = memory
            note((f"  learned {memory.id} ({memory.tier}): {one_line(memory.text, 100)}", "green"))

    def noticed(self, text: str) -> None:
        note("\n" * bool(self._speaking), (text, "yellow"))

    def _show_event(self, event: StreamEvent) -> None:
        if event.kind == "reset":
            self._end_line()
            self._streamed = event.text
        elif event.kind == "text":
            self._streamed, text = self._streamed + event.text, event.text
            if event.brain != self._speaking:
                self._end_line()
                self._tell_recalled()
                self._name(event.brain or "")
                self._speaking, text = event.brain, text.lstrip()
            show(text, end="")
        elif event.answer:
            self._shown.update(turn.id for turn in event.answer.said)
            self._streamed = ""

    def _end_line(self) -> None:
        if self._speaking:
            show()
        self._speaking = None

    def _tell_recalled(self) -> None:
        outcome, self._awaited_cycle = self._awaited_cycle, None
        for memory in outcome.recalled if outcome else ():
            note((f"  recalled {memory.id}: {one_line(memory.text, 100)}", "dim"))

    def _name(self, brain: str) -> None:
        if out.is_terminal:
            show((f"{brain}> ", "bold cyan"), end="")
