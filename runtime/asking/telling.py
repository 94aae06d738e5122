"""Turning looks at a chain into events. It does no waiting, and reads nothing."""

from collections.abc import Iterable, Iterator
from itertools import chain as joined

from brains.errors import NoReply
from brains.models.base import Usage
from ltm import Block
from ltm.execution.chains import Chain, Draft, Link
from ltm.execution.inbox import PERSON
from ltm.execution.journal import Step
from runtime.asking.events import PARAGRAPH, Answer, StreamEvent


class Telling:
    """The events of one message. Its "text" and "reset" events always add up to the answer's text.

    The text that is shown is the turns that were said, and then at most one draft.
    """

    def __init__(self, message: Block, chain: Chain) -> None:
        self._message = message
        self._chain = chain
        self._said: list[Block] = []
        self._held_back: list[Block] = []
        """What others have said while a draft was being shown."""
        self._shown = ""
        self._drafting: int | None = None
        self._last_step: dict[int, int] = {}
        self._cached_tokens = 0

    def of_look(self, chain: Chain) -> Iterator[StreamEvent]:
        self._chain = chain
        for step in chain.steps:
            yield from self._of_step(step)
        if not any(cycle.id == self._drafting and cycle.state == "open" for cycle in chain.cycles):
            yield from self._drop_draft()

    def of_drafts(self, nearby: Iterable[Draft]) -> Iterator[StreamEvent]:
        """`nearby` has this process's own, which are ahead of those in the store."""
        drafts = {(draft.cycle, draft.step): draft.text for draft in joined(self._chain.drafts, nearby)}
        for cycle in self._chain.cycles:
            # Only a draft of the next step, so that none is told before what led to it, or after its end.
            text = drafts.get((cycle.id, self._last_step.get(cycle.id, 0) + 1), "").strip()
            if text and cycle.state == "open" and self._drafting in (None, cycle.id):
                self._drafting = cycle.id
                if not self._shown.startswith(whole := self._text(text)):  # A retry may say the same again.
                    yield from self._show(whole, self._text(), cycle.brain)

    def of_end(self) -> Iterator[StreamEvent]:
        """Raises `NoReply` if a message that no brain was waiting on has become a dead letter."""
        yield from self._drop_draft()
        self._check_alive()
        for item in self._chain.pending:
            yield StreamEvent("pending", item.text, item.brain, pending=item)
        cycles = self._chain.cycles
        tokens = sum(each.input_tokens for each in cycles), sum(each.output_tokens for each in cycles)
        usage = Usage(*tokens, self._cached_tokens)
        answer = Answer(self._message, self._said, list(self._chain.pending), usage)
        yield StreamEvent("done", answer.text, answer=answer)

    def _of_step(self, step: Step) -> Iterator[StreamEvent]:
        block, cycle = step.block, step.block.cycle or 0
        self._last_step[cycle] = max(self._last_step.get(cycle, 0), block.step or 0)
        if block.recipient == PERSON and step.data.get("op") != "reply":
            self._held_back.insert(0 if cycle == self._drafting else len(self._held_back), block)
            if self._drafting in (None, cycle):
                yield from self._drop_draft()
        elif block.kind in ("tool_call", "tool_result"):
            if cycle == self._drafting:
                yield from self._drop_draft()
            yield StreamEvent(block.kind, block.text, block.speaker)
        elif memory := self._chain.wrote.get(block.id):
            yield StreamEvent("write", memory.text, block.speaker, memory=memory)
        elif block.kind == "cognition" and step.data:
            self._cached_tokens += step.data["result"]["dict"]["usage"]["dict"]["cached_tokens"]

    def _drop_draft(self) -> Iterator[StreamEvent]:
        """Show just what has been said."""
        turns, self._held_back, self._drafting = self._held_back, [], None
        for turn in turns:
            before = self._text()
            self._said.append(turn)
            yield from self._show(self._text(), before, turn.speaker)
        yield from self._show(self._text(), self._text(), None)

    def _show(self, whole: str, standing: str, brain: str | None) -> Iterator[StreamEvent]:
        if not whole.startswith(self._shown):
            self._shown = standing
            yield StreamEvent("reset", standing, brain)
        more, self._shown = whole[len(self._shown) :], whole
        if more:
            yield StreamEvent("text", more, brain)

    def _text(self, *draft: str) -> str:
        return PARAGRAPH.join([*(turn.text for turn in self._said), *draft])

    def _check_alive(self) -> None:
        latest: dict[int, Link] = {cycle.message: cycle for cycle in self._chain.cycles}
        for message, cycle in latest.items():
            if cycle.state in ("dead", "dropped") and message not in self._chain.awaited:
                raise NoReply(f"{cycle.brain} failed: {cycle.error} (brains trace {cycle.id})")
        if not latest and not self._chain.queued:
            raise NoReply(f"Message {self._message.id} was forgotten or erased before a brain took it.")
