"""The class that users extend."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import BaseModel, ConfigDict

if TYPE_CHECKING:
    from brains.cycle import Cycle


class Brain(ABC):
    """What to do with one message, or one wake-up.

    After a crash or a failure `think` runs again, and the `cycle.*` calls that it had finished return
    what they did before. So it must make the same calls, and keep nothing that matters on `self`.
    """

    class Options(BaseModel):
        """The keys that this brain takes under `options:`. Subclass it to declare some."""

        model_config = ConfigDict(extra="forbid", frozen=True)

    options: Any
    """An instance of `Options`. It is set before `__init__` runs."""

    compactor: ClassVar[str] = "off"
    """The default for the setting of that name."""

    streams: ClassVar[bool] = False
    """Whether `think` says the plain replies of `cycle.ask`, so that a person may see them as they come."""

    @abstractmethod
    async def think(self, cycle: "Cycle") -> None: ...
