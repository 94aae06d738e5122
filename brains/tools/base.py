"""What a tool is."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from brains.models.base import ToolSpec

if TYPE_CHECKING:
    from brains.cycle import Cycle


class ToolError(Exception):
    """A mistake that the model can mend. Its message goes back as the tool's result."""


@dataclass(frozen=True)
class Tool:
    """Something a model can call.

    An `outside` tool acts on the world, so its call is journalled before it starts and its result
    after. The others act only through the cycle, whose steps are journalled already.
    """

    spec: ToolSpec
    run: Callable[["Cycle", dict[str, Any]], Awaitable[str]]
    outside: bool = True
    idempotent: bool = False
    timeout: float = 60.0
    function: Callable[..., Any] | None = None

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """A decorated function can still be called, in a test or by other code."""
        if self.function is None:
            raise TypeError(f"The tool {self.spec.name} is not a Python function. Only a model can call it.")
        return self.function(*arguments, **keywords)
