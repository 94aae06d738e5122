"""What an application gets when it asks: the answer, and the events on the way to it."""

from dataclasses import dataclass
from typing import Literal

from brains.models.base import Usage
from ltm import Block, Memory
from ltm.execution.pending import Pending

PARAGRAPH = "\n\n"


@dataclass(frozen=True)
class Answer:
    """What came of a `message`, from every brain that worked on it.

    `said` has the turns that were said to the person, `pending` what a person must decide before the work
    goes on, and `usage` the tokens that it has taken.
    """

    message: Block
    said: list[Block]
    pending: list[Pending]
    usage: Usage

    @property
    def text(self) -> str:
        """All that was said, with an empty line between two turns."""
        return PARAGRAPH.join(turn.text for turn in self.said)


@dataclass(frozen=True)
class StreamEvent:
    """One thing that `brain` has done on the way to an answer. By its `kind`, `text` is:

    - "text": more of the answer, to add to what is shown.
    - "reset": all of the answer that still stands, to show in its place. A retry has voided the rest, or the
      model went on to call a tool.
    - "tool_call" and "tool_result": the tool's name and arguments, and its result.
    - "write": the text of the new version `memory`.
    - "pending": the question or the call in `pending`, which a person must decide.
    - "done": the whole text of `answer`. This is the last event, and has no `brain`.
    """

    kind: Literal["text", "reset", "tool_call", "tool_result", "write", "pending", "done"]
    text: str
    brain: str | None = None
    memory: Memory | None = None
    pending: Pending | None = None
    answer: Answer | None = None
