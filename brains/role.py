"""A brain's place in a swarm."""

from dataclasses import dataclass, field

from pydantic import BaseModel

from brains.brain import Brain
from brains.directory import Listing
from brains.settings import BrainLimits, BrainSettings


@dataclass(eq=False)
class Role(Listing):
    """One entry under `brains:`, which all of its replicas share. `tools` is None for the default set."""

    kind: type[Brain]
    options: BaseModel | None = None
    settings: BrainSettings = field(default_factory=BrainSettings)
    limits: BrainLimits = field(default_factory=BrainLimits)
    model: str = "default"
    tools: tuple[str, ...] | None = None

    def new_brain(self) -> Brain:
        brain = self.kind.__new__(self.kind)
        brain.options = self.kind.Options() if self.options is None else self.options
        self.kind.__init__(brain)
        return brain
