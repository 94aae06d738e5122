"""What a tool is."""

from collections.abc import Awaitable, Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

from brains.models.base import ToolSpec

if TYPE_CHECKING:
    from brains.cycle import Cycle


@dataclass(frozen=True)
class Tool:
    """Something a model can call.

    An `outside` tool acts on the world, so its call is journalled before it starts and its result
    after. The others act only through the cycle, whose steps are journalled already. A model's calls of
    `idempotent` tools may overlap. With `approve`, each call waits for a person to allow it.
    """

    spec: ToolSpec
    run: Callable[["Cycle", dict[str, Any]], Awaitable[str]]
    _: KW_ONLY
    outside: bool = True
    idempotent: bool = False
    timeout: float = 60.0
    approve: bool = False

    def _check(self, arguments: dict[str, Any]) -> None:
        """Raise `ToolError` if it is known beforehand that these arguments will be refused."""


class BuiltIn(Tool):
    """One of our own tools. A bug in it fails the cycle, and is not a result for the model to read."""


class InOrder(Tool):
    """It may be repeated, but other calls may depend on its effect, so it overlaps with none."""
