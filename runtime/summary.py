"""What a run did."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import structlog

from brains.models.base import Usage
from brains.observer import Observer, Outcome
from ltm import Block, Memory
from ltm.execution.chains import Draft
from ltm.execution.pending import Pending

SAID_KEPT = 1_000


@dataclass
class Summary:
    """What one `Swarm.run` did.

    - It ended `cycles` and wrote `versions` in `seconds`, for `input_tokens`, `output_tokens` and `cost`.
    - `said` has the last 1,000 turns that were said to the person.
    - `dead` maps the cycles that became dead letters to their reasons, and `paused` does so for brains that
      were paused. `stopped` is why the run could not go on.
    - `waiting` counts the messages that it left, and `parked` the cycles that wait in the store. `pending`
      lists what those need a person to decide.
    """

    cycles: int = 0
    versions: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    seconds: float = 0.0
    waiting: int = 0
    said: list[Block] = field(default_factory=list)
    dead: dict[int, str] = field(default_factory=dict)
    paused: dict[str, str] = field(default_factory=dict)
    stopped: str | None = None
    pending: list[Pending] = field(default_factory=list)
    parked: int = 0

    @property
    def ok(self) -> bool:
        """Whether all went well: there is no dead letter, no brain was paused, and the run could go on."""
        return not (self.dead or self.paused or self.stopped)


class Tally(Observer):
    """Keeps count, logs one line for each cycle if logging is set up, and passes everything on."""

    def __init__(self, onward: Observer, listeners: Observer) -> None:
        self.stopped: str | None = None
        self.paused: dict[str, str] = {}
        self.on_end: Callable[[str], None] = lambda brain: None
        self._onward = onward
        self._listeners = listeners
        self._summary = Summary()
        self._said: deque[Block] = deque(maxlen=SAID_KEPT)
        self._log = structlog.get_logger().bind() if structlog.is_configured() else None

    def summary(self, seconds: float) -> Summary:
        summary = self._summary
        summary.said, summary.paused, summary.stopped = list(self._said), self.paused, self.stopped
        summary.seconds = seconds
        return summary

    def woke(self, outcome: Outcome) -> None:
        self._onward.woke(outcome)

    def drafted(self, draft: Draft) -> None:
        self._listeners.drafted(draft)

    def ended(self, outcome: Outcome) -> None:
        self._summary.cycles += outcome.ending in ("done", "dead")
        self._summary.versions += len(outcome.wrote)
        self._said.extend(outcome.said)
        self._spend(outcome.usage, outcome.cost)
        if outcome.ending == "dead":
            self._summary.dead[outcome.cycle] = outcome.reason or ""
        if self._log:
            self._log.info("cycle", **_fields(outcome))
        self.on_end(outcome.brain)
        self._onward.ended(outcome)
        self._listeners.ended(outcome)

    def learned(self, memory: Memory, turn: Block) -> None:
        if self._log:
            self._log.info("mention", memory=str(memory.id), tier=memory.tier, block=turn.id)
        self._onward.learned(memory, turn)

    def job_asked(self, usage: Usage, cost: float) -> None:
        self._spend(usage, cost)

    def job_wrote(self, versions: int) -> None:
        self._summary.versions += versions

    def noticed(self, text: str) -> None:
        if self._log:
            self._log.warning(text)
        self._onward.noticed(text)

    def _spend(self, usage: Usage, cost: float) -> None:
        self._summary.input_tokens += usage.input_tokens
        self._summary.output_tokens += usage.output_tokens
        self._summary.cost += cost


def _fields(outcome: Outcome) -> dict[str, object]:
    agent, _, brain = outcome.brain.partition(":")
    return {
        "agent": agent,
        "brain": brain,
        "cycle": outcome.cycle,
        "ending": outcome.ending,
        "reason": outcome.reason,
        "wrote": [str(memory.id) for memory in outcome.wrote],
        "sent": [block.recipient for block in outcome.sent],
        "input_tokens": outcome.usage.input_tokens,
        "output_tokens": outcome.usage.output_tokens,
        "cost": outcome.cost,
        "seconds": round(outcome.seconds, 4),
    }
