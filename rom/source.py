"""What a source of ROM values is."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, PositiveFloat


class Source(ABC):
    """Where one ROM value comes from. Subclass it, and write `read`.

    `options` is an instance of its `Options`, which a config fills in.
    """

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
        """Return the text as it is `now`. Write an `async def`, or a plain `def`, which runs on a thread.

        If it raises or takes too long, the value keeps its last text and is marked stale.
        """
