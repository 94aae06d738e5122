"""`cycle.ledgers`: task lists for long work.

A ledger is a memory whose text is its whole state, so that it has a history and anyone can read it.
"""

import builtins
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, get_args

from brains.cycle.memory import CycleMemory
from brains.cycle.ram import Ram
from brains.desk.ram import RamFull
from ltm import Conflict, InvalidInput, MemId, Memory
from ltm.ids import as_id

Status = Literal["todo", "doing", "done", "failed", "skipped"]

OPEN = {"ledger": "open"}
_CLOSED = {"ledger": "closed"}
_STEP = re.compile(rf"^\d+\. \[({'|'.join(get_args(Status))})\] ?(.*)$", re.MULTILINE)


@dataclass(frozen=True)
class LedgerStep:
    """One step of a ledger: its `number`, from 1, its `status`, and its `text` with any notes."""

    number: int
    status: Status
    text: str


@dataclass(frozen=True)
class Ledger:
    """A task list: a `goal` and its `steps`. `id` is the version of the memory that holds it."""

    id: MemId
    goal: str
    steps: tuple[LedgerStep, ...]

    @property
    def remaining(self) -> tuple[LedgerStep, ...]:
        """The steps that are "todo" or "doing". A ledger is open while there is one."""
        return tuple(step for step in self.steps if step.status in ("todo", "doing"))


class Ledgers:
    """`cycle.ledgers`: task lists for long work. Each is a memory, so it has a history."""

    def __init__(self, brain: str, namespace: str | None, memory: CycleMemory, ram: Ram) -> None:
        self._agent, self._brain = brain.split(":")
        self._namespace = namespace
        self._memory = memory
        self._ram = ram

    async def open(self, name: str, goal: str, steps: Sequence[str]) -> Ledger:
        """Start a ledger called `name`, with a `goal` and a list of `steps`, and return it.

        A name that is taken gets a number. While the ledger is open, it is held in RAM if it fits, and each
        new run wakes this brain for it. Raises `InvalidInput` if there are no steps.
        """
        if isinstance(steps, str) or not steps:
            raise InvalidInput("A ledger needs a list of steps, with at least one in it.")
        text = _text(goal, [LedgerStep(number, "todo", step) for number, step in enumerate(steps, 1)])
        memory = await self._memory.create(name.replace(":", " "), text, meta=OPEN, rename=True)
        await self._hold(memory)
        return _ledger(memory)

    async def update(self, id: MemId | str, step: int, status: Status, note: str = "") -> Ledger:
        """Give the ledger `id`'s step number `step` a new `status`, with any `note`, and return the ledger.

        When no step remains, the ledger closes and leaves RAM. Raises `NotFound` for an unknown id, and
        `InvalidInput` for an unknown step or status, or a memory that is not a ledger.
        """
        if status not in get_args(Status):
            raise InvalidInput(f"{status!r} is not a status. Use one of {', '.join(get_args(Status))}.")
        latest = id if isinstance(id, str) and ":" not in id else as_id(id).latest
        while True:
            memory = await self._memory.get(latest)
            text = _with_status(memory, step, status, note)
            ledger = _ledger(replace(memory, text=text))
            was_closed = memory.meta["ledger"] == _CLOSED["ledger"]
            meta = memory.meta | (OPEN if ledger.remaining else _CLOSED)
            with suppress(Conflict):
                memory = await self._memory.update(memory.id, text, meta=meta)
                break
        if not ledger.remaining and memory.id in self._ram:
            with suppress(PermissionError):  # The config holds it.
                await self._ram.unload(memory.id)
        elif ledger.remaining and was_closed and self._is_own(memory):
            await self._hold(memory)
        return _ledger(memory)

    async def list(self) -> builtins.list[Ledger]:
        """This brain's open ledgers in this namespace."""
        found = await self._memory.list(agent=self._agent, brain=self._brain, meta=OPEN)
        return [_ledger(memory) for memory in found if memory.namespace == self._namespace]

    def _is_own(self, memory: Memory) -> bool:
        return (memory.id.agent, memory.id.brain, memory.namespace) == (
            self._agent,
            self._brain,
            self._namespace,
        )

    async def _hold(self, memory: Memory) -> None:
        with suppress(RamFull):
            await self._ram.load(memory.id.latest, hold=True)


def _ledger(memory: Memory) -> Ledger:
    if "ledger" not in memory.meta:
        raise InvalidInput(f"{memory.id.latest} is a memory, but not a ledger.")
    found = enumerate(_STEP.findall(memory.text), 1)
    goal = memory.text.partition("\n")[0].removeprefix("Goal: ")
    return Ledger(memory.id, goal, tuple(LedgerStep(number, *step) for number, step in found))


def _with_status(memory: Memory, number: int, status: Status, note: str) -> str:
    """The ledger's text with one line changed. Whatever else was written into it stays."""
    ledger = _ledger(memory)
    if not 1 <= number <= len(ledger.steps):
        raise InvalidInput(f"{ledger.id.latest} has steps 1 to {len(ledger.steps)}, and no step {number}.")
    found = list(_STEP.finditer(memory.text))[number - 1]
    line = f"{number}. [{status}] {found[2]}" + (f" ({note})" if note else "")
    return memory.text[: found.start()] + " ".join(line.split()) + memory.text[found.end() :]


def _text(goal: str, steps: Sequence[LedgerStep]) -> str:
    lines = [f"Goal: {goal}", *(f"{step.number}. [{step.status}] {step.text}" for step in steps)]
    return "\n".join(" ".join(line.split()) for line in lines)
