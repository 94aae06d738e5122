"""What a source of ROM values is."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, PositiveFloat


class Source(ABC):
    """Where one value comes from. Built-in sources and plug-ins alike subclass this."""

    class Options(BaseModel):
        """The keys that a source takes in YAML. `every` and `timeout` are seconds."""

        model_config = ConfigDict(extra="forbid", frozen=True)

        every: PositiveFloat = 10.0
        timeout: PositiveFloat = 5.0

    kind: Literal["fixed", "polled", "eager", "clock"] = "polled"
    """When it is read.

    fixed: once. polled: in the background, `every` so often. eager: polled, and again for each snapshot.
    clock: only for a snapshot, which waits for it; its changes wake nobody.
    """

    def __init__(self, options: Options | None = None) -> None:
        """Keep this cheap: no file, no connection."""
        self.options = options or self.Options()

    @abstractmethod
    def read(self, now: datetime) -> str | Awaitable[str]:
        """The current text. Write it as `async def`, or as a plain `def`, which is run on a thread."""
