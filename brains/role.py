"""A brain's place in a swarm."""

from dataclasses import dataclass, field
from functools import cached_property

from pydantic import BaseModel

from brains.brain import Brain
from brains.settings import BrainLimits, BrainSettings


@dataclass(eq=False)
class Role:
    """One entry under `brains:`, which all of its replicas share. `tools` is None for the default set."""

    agent: str
    name: str
    kind: type[Brain]
    options: BaseModel | None = None
    settings: BrainSettings = field(default_factory=BrainSettings)
    limits: BrainLimits = field(default_factory=BrainLimits)
    model: str = "default"
    tools: tuple[str, ...] | None = None
    replicas: int | None = None

    @property
    def address(self) -> str:
        return f"{self.agent}:{self.name}"

    @cached_property
    def members(self) -> tuple[str, ...]:
        """The address of each brain in this role."""
        if self.replicas is None:
            return (self.address,)
        return tuple(f"{self.address}{number}" for number in range(1, self.replicas + 1))

    def inboxes(self, member: str) -> tuple[str, ...]:
        """The addresses whose messages a member takes."""
        return (member,) if self.replicas is None else (member, self.address)

    def new_brain(self) -> Brain:
        brain = self.kind.__new__(self.kind)
        brain.options = self.kind.Options() if self.options is None else self.options
        self.kind.__init__(brain)
        return brain
