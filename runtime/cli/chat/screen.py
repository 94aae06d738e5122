"""What a chat prints: replies on stdout, and what was recalled and learned on stderr."""

import trio

from brains.observer import Observer, Outcome
from ltm import Block, Memory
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
        self._streamed = ""
        self._told_of: int | None = None
        self._held_back: list[Memory] = []

    def expect(self, message: Block) -> None:
        self._awaited, self.ending = message.id, None

    def woke(self, outcome: Outcome) -> None:
        self.running[outcome.cycle] = outcome.message.id
        if outcome.message.id == self._awaited:
            self.ending = outcome.ending

    def streamed(self, outcome: Outcome, text: str) -> None:
        if outcome.message.id == self._awaited and (text := text if self._streamed else text.lstrip()):
            if not self._streamed:
                self._tell_recalled(outcome)
                self._name(outcome.brain)
            self._streamed += text
            show(text, end="")

    def ended(self, outcome: Outcome) -> None:
        streamed = ""
        if outcome.message.id == self._awaited:
            streamed, self._streamed, self.ending = self._streamed, "", outcome.ending
            if streamed:
                show()
            self._tell_recalled(outcome)
        self.running.pop(outcome.cycle, None)
        self.ended_here.set()
        if outcome.message.namespace != self._namespace:
            return
        for block in outcome.said:
            if block.text.strip() in streamed:
                self._shown.add(block.id)
            self.said(block)
        if outcome.ending == "parked" and outcome.message.thread == self.thread:
            note((f"  {outcome.brain} is parked: {outcome.reason}.", "dim"))
        if outcome.ending == "dead":
            note(("No answer: ", "red"), f"{outcome.reason} (brains trace {outcome.cycle})")
        learned, self._held_back = [*self._held_back, *outcome.wrote], []
        for memory in learned:
            self.learned(memory, outcome.message)

    def said(self, block: Block) -> None:
        """Show it once. What a cycle of this process says is shown when that cycle ends or is parked."""
        if block.id in self._shown or block.cycle in self.running:
            return
        self._shown.add(block.id)
        if self._streamed:
            show()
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
        if self._streamed:
            self._held_back.append(memory)
        else:
            self.learned_last = memory
            note((f"  learned {memory.id} ({memory.tier}): {one_line(memory.text, 100)}", "green"))

    def noticed(self, text: str) -> None:
        note("\n" * bool(self._streamed), (text, "yellow"))

    def _tell_recalled(self, outcome: Outcome) -> None:
        if self._told_of != outcome.cycle:
            self._told_of = outcome.cycle
            for memory in outcome.recalled:
                note((f"  recalled {memory.id}: {one_line(memory.text, 100)}", "dim"))

    def _name(self, brain: str) -> None:
        if out.is_terminal:
            show((f"{brain}> ", "bold cyan"), end="")
