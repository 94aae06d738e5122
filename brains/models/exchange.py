"""What the APIs of model servers have in common: a body goes out, and events come back."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from brains.models.base import Reply, Request, Turn
from brains.models.repair import RawCall

Json = dict[str, Any]


@dataclass(frozen=True)
class Target:
    """The model that a request is written for.

    `avoided` names the forms of request that its server is known to refuse: see `Exchange.refusals`.
    """

    model: str
    host: str
    at_home: bool
    max_tokens: int
    avoided: frozenset[str]


class Exchange(ABC):
    """One request in the form of one API, and its reply as the events arrive."""

    path: ClassVar[str]

    stop_reason: str | None = None
    ended = False
    """Whether the last event has come, whatever then becomes of the connection."""
    has_reasoning = False
    """Whether reasoning has come apart from the text."""

    def __init__(self, request: Request, target: Target) -> None:
        self._request = request
        self._target = target
        self._system, self._turns = _system_and_turns(request)

    @abstractmethod
    def body(self) -> Json:
        """The keys that are particular to this API. One whose value is None is not sent."""

    def extended(self, body: Json, extra: Json) -> Json:
        """The body with the keys that the config adds."""
        return body | extra

    @abstractmethod
    def refusals(self) -> dict[str, str]:
        """Each form that `body` can avoid, with a pattern for what a server says when it refuses that."""

    @abstractmethod
    def events_of(self, whole: Json) -> list[Json]:
        """A reply that was not streamed, as the events of a stream."""

    @abstractmethod
    def feed(self, event: Json) -> str:
        """Take an event, and give the text that it adds."""

    def recover(self, error: Any) -> bool:
        """Take a server's error as the end of the reply, if it is only the model's mistake."""
        return False

    @abstractmethod
    def result(self) -> tuple[Reply, list[RawCall]]: ...


def _system_and_turns(request: Request) -> tuple[str, list[Turn]]:
    """One system text, then turns whose roles alternate: the shape that every chat template accepts."""
    system: list[str] = []
    turns: list[Turn] = []
    for turn in request.turns:
        role = "user" if turn.role == "system" else turn.role
        if turn.role == "system" and not turns:
            system.append(turn.text)
        elif not (turn.text.strip() or turn.calls or role == "tool"):
            continue
        elif turns and turns[-1].role == role != "tool" and not (turns[-1].calls or turn.native):
            turns[-1] = replace(turn, role=role, text=f"{turns[-1].text}\n\n{turn.text}")
        else:
            turns.append(turn if turn.role == role else replace(turn, role=role))
    if request.schema is not None:
        schema = json.dumps(request.schema, ensure_ascii=False, separators=(",", ":"))
        system.append(f"Your answer must be only JSON that fits this JSON Schema: {schema}")
    if not turns or turns[0].role != "user":
        turns.insert(0, Turn("user", "(no message)"))
    if turns[-1].role == "assistant":
        turns.append(Turn("user", "(no message)"))
    return "\n\n".join(system).strip(), turns
