"""The class that users extend."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import BaseModel, ConfigDict

if TYPE_CHECKING:
    from brains.cycle import Cycle


class Brain(ABC):
    """The class to extend for a brain of your own. Write `think`, and name the class in a config.

    class Echo(Brain):
        async def think(self, cycle: Cycle) -> None:
            await cycle.say(cycle.message.text)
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
    async def think(self, cycle: "Cycle") -> None:
        """Handle one message, which is `cycle.message`. Answer with `cycle.say` or `cycle.reply`.

        After a crash, a failure or being parked, this runs again from the start, and the calls of `cycle`
        that it had finished return what they did before. So it must make the same calls each time, and keep
        nothing that matters on `self`.

        If it raises, the cycle is retried, up to `limits.retries` times. Then its message becomes a dead
        letter.
        """
