"""What a cycle needs from the process that runs it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from difflib import get_close_matches
from typing import TYPE_CHECKING, Literal

import trio

from brains.durable.halt import Ending
from brains.durable.writer import Writer
from brains.models.base import Usage
from brains.redaction import redact
from brains.role import Role
from brains.settings import Limits
from ltm import LTM, Block, Memory, NotFound
from ltm.execution.workers import Worker
from ltm.ids import EOT, fold
from ltm.memory import tiers
from rom import ROM

if TYPE_CHECKING:
    from brains.models.gate import Gate
    from brains.tools.base import Tool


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

    def streamed(self, outcome: Outcome, text: str) -> None:
        """A piece of a model's plain reply has arrived."""

    def ended(self, outcome: Outcome) -> None: ...

    def learned(self, memory: Memory, turn: Block) -> None:
        """The compactor has reported a mention."""

    def compacted(self, usage: Usage, cost: float) -> None:
        """The compactor has made a request."""

    def noticed(self, text: str) -> None:
        """Something is amiss, and is being waited out or tried again."""


class Directory:
    """The addresses of a swarm: each brain's own, and each role's."""

    def __init__(self, roles: Iterable[Role]) -> None:
        self.roles = list(roles)
        self._role_of = {address: role for role in self.roles for address in (role.address, *role.members)}
        self._folded = {fold(address): address for address in self._role_of}

    def resolve(self, address: str, agent: str = "") -> str:
        """An address as the swarm spells it. A bare name is a brain of `agent`."""
        wanted = address.strip().strip(EOT)
        if found := self._folded.get(fold(wanted)) or self._folded.get(fold(f"{agent}:{wanted}")):
            return found
        if not self.roles:
            raise NotFound(f"There is no brain {wanted[:80]!r}. No swarm has run on this store yet.")
        known = [role.address for role in self.roles[:1000]]
        near = get_close_matches(wanted[:200], known, n=1)
        hint = f"Did you mean {near[0]}?" if near else f"Try one of: {', '.join(known[:20])}."
        raise NotFound(f"There is no brain {wanted[:80]!r}. {hint}")

    def scope(self, scope: str) -> str:
        """An agent or an address as the swarm spells it, or "" for the whole swarm."""
        agents = {fold(role.agent): role.agent for role in self.roles}
        return scope and (agents.get(fold(scope)) or self.resolve(scope))

    def role_of(self, address: str) -> Role | None:
        return self._role_of.get(address)

    def members(self, address: str) -> Sequence[str]:
        """The brains that may take a message sent to this address."""
        role = self._role_of.get(address)
        return role.members if role and role.address == address else (address,)


@dataclass
class Host:
    """`wake` is told the address of each message that a cycle sends. `slots` bounds the cycles at work."""

    store: LTM
    writer: Writer
    worker: Worker
    directory: Directory
    rom: ROM
    limits: Limits
    gates: dict[str, "Gate"]
    tools: Mapping[Role, Sequence["Tool"]]
    observer: Observer = field(default_factory=Observer)
    secrets: Sequence[str] = ()
    forever: bool = False
    fade_after: timedelta = tiers.FADE_AFTER
    wake: Callable[[str], object] = lambda address: None
    slots: trio.CapacityLimiter = field(default_factory=lambda: trio.CapacityLimiter(float("inf")))
    awaited: dict[int, trio.Event] = field(default_factory=dict)

    def redact(self, text: str) -> str:
        return redact(text, self.secrets)

    def nudge(self, request: int) -> None:
        """Have the cycle that waits on this request look again, if it is in this process."""
        if request in self.awaited:
            self.awaited[request].set()
