"""What a tool is."""

from collections.abc import Awaitable, Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

from brains.models.base import ToolSpec

if TYPE_CHECKING:
    from brains.cycle import Cycle


@dataclass(frozen=True)
class Tool:
    """Something that a model can call. The decorator `tool` makes one of a function.

    - `spec` is what the model is told of it.
    - `run(cycle, arguments)` is awaited for each call, and returns the result as text. To tell the model of a
      mistake, it raises `ToolError`.
    - `outside` says that it acts on the world, so each call is journalled before it starts and its result
      after. Any other tool acts only through the cycle, whose steps are journalled already.
    - `idempotent` says that a call may run again after a crash cut it off, and beside other calls.
    - `timeout` is the most seconds that a call may take.
    - `approve` makes each call wait for a person to allow it.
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
