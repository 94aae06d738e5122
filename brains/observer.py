"""What a cycle has done, and hearing of it as it happens."""

from dataclasses import dataclass, field
from typing import Literal

from brains.durable.halt import Ending
from brains.models.base import Usage
from ltm import Block, Memory
from ltm.execution.chains import Draft


@dataclass
class Outcome:
    """What a cycle has done. Steps that were replayed from its journal are not counted again."""

    cycle: int
    brain: str
    message: Block
    resumed: bool = False
    ending: Ending | Literal["running"] = "running"
    reason: str | None = None
    error: BaseException | None = None
    recalled: list[Memory] = field(default_factory=list)
    wrote: list[Memory] = field(default_factory=list)
    said: list[Block] = field(default_factory=list)
    sent: list[Block] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    cost: float = 0.0
    seconds: float = 0.0


class Observer:
    """Hears what a swarm does, on the trio thread. Override what matters to you."""

    def woke(self, outcome: Outcome) -> None: ...

    def drafted(self, draft: Draft) -> None:
        """More has arrived of a model's reply to the person."""

    def ended(self, outcome: Outcome) -> None: ...

    def learned(self, memory: Memory, turn: Block) -> None:
        """The compactor has reported a mention."""

    def job_asked(self, usage: Usage, cost: float) -> None:
        """A job, such as the compactor's, has made a request."""

    def job_wrote(self, versions: int) -> None:
        """A job has written so many versions."""

    def noticed(self, text: str) -> None:
        """Something is amiss, and is being waited out or tried again."""
