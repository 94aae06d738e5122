"""What a cycle says, writes, sends and calls, and whether that is what it did before."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from brains.models.base import ToolCall, Usage
from ltm import Block, MemId, Memory
from ltm.ids import as_id, key_of, untagged

Ending = Literal["done", "dead", "unfinished", "unrecorded", "stopped", "pruned", "erased", "skipped"]

NOT_RUN = ("pruned", "erased", "skipped")
NOT_COMPARED = (*NOT_RUN, "stopped")
WRITES = ("create", "update", "modify", "mention", "pin", "hold", "forget")
_OTHERS = ("pin", "hold", "forget", "unload", "sleep", "scratch.set", "scratch.delete")


class Deed(NamedTuple):
    """A step that succeeded."""

    op: str
    block: Block
    value: Any


@dataclass(frozen=True)
class Actions:
    """What one run of a cycle did, as it was recorded or in a replay.

    It `said` turns to the person, `sent` turns to brains, `wrote` versions and `called` tools. `other` has
    the rest in words: pins, forgets, loads, questions, sleeps and writes to the scratchpad.

    Unless its `ending` is "done", `reason` explains it:

    - "dead": it failed.
    - "unfinished": the record stops here, as the cycle is still running or parked.
    - "unrecorded": the replay made a call that the record cannot answer.
    - "stopped": a budget ran out, or the model or the store was unavailable.
    - "pruned", "erased" or "skipped": it was not run.
    """

    ending: Ending
    reason: str | None = None
    said: list[Block] = field(default_factory=list)
    wrote: list[Memory] = field(default_factory=list)
    sent: list[Block] = field(default_factory=list)
    called: list[ToolCall] = field(default_factory=list)
    other: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ReplayResult:
    """A recorded `cycle`, in which `brain` handled `message`, beside its replay.

    `before` is what it did, and `after` what it does now. `requests`, `usage` and `cost` count only what a
    model was asked anew.
    """

    cycle: int
    brain: str
    message: Block
    before: Actions
    after: Actions
    requests: int = 0
    usage: Usage = field(default_factory=Usage)
    cost: float = 0.0

    @property
    def changed(self) -> bool:
        """Whether `after` differs from `before`. It is false for one that was not run, or was stopped."""
        return self.after.ending not in NOT_COMPARED and not is_alike(self.before, self.after)


def is_alike(one: Actions, other: Actions) -> bool:
    return _gist(one) == _gist(other)


def actions_of(deeds: Iterable[Deed], ending: Ending, reason: str | None) -> Actions:
    actions = Actions(ending, reason)
    for op, block, value in deeds:
        if op == "say":
            actions.said.append(block)
        elif op in ("send", "request", "reply"):
            actions.sent.append(block)
        elif op == "call":
            actions.called.append(call_of(block.text))
        elif op == "ask_person":
            actions.other.append(f"ask_person {block.text}")
        elif op in _OTHERS:
            actions.other.append(block.text)
        elif op == "load":
            actions.other.append(f"load {value.id.latest}")
        elif op in WRITES:
            memory = value[1] if op == "modify" else value
            if memory.commit == block.commit:
                actions.wrote.append(memory)
            elif op == "mention":
                actions.other.append(block.text)
    return actions


def written_by(op: str, text: str, value: Any) -> MemId:
    """The memory that one of the `WRITES` changed. Format 1 has a forgotten one only in the step's text."""
    if op == "forget":
        return as_id(value or text.partition(" ")[2])
    memory: Memory = value[1] if op == "modify" else value
    return memory.id


def call_of(spelt: str) -> ToolCall:
    """The call that a step's text spells out. That of a very large call is cut short."""
    name, _, arguments = spelt.partition(" ")
    try:
        return ToolCall(name, dict(json.loads(arguments)))
    except (ValueError, TypeError):
        return ToolCall(name, {"": arguments})


def gist_of_call(call: ToolCall) -> str:
    return f"{call.name} {json.dumps(call.arguments, sort_keys=True)}"


def _gist(actions: Actions) -> tuple[object, ...]:
    """Only what is said to a person has an order that matters."""
    wrote = [
        (key_of(untagged(memory.id)), memory.namespace, memory.text, json.dumps(memory.meta, sort_keys=True))
        for memory in actions.wrote
    ]
    return (
        actions.ending,
        [block.text for block in actions.said],
        Counter(wrote),
        Counter((block.recipient, block.thread, block.text) for block in actions.sent),
        Counter(map(gist_of_call, actions.called)),
        Counter(actions.other),
    )
