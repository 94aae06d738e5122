"""What can go wrong in the store."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ltm.records import Memory


class StoreError(Exception):
    """The store cannot be opened, read or written. What it has acknowledged is safe."""


class InvalidInput(ValueError):
    """An id, text, time or filter that the store cannot take."""


class NotFound(LookupError):
    """There is no such thing, or it is gone."""


class Conflict(Exception):
    """A write lost to another. `current` is the memory that stands in its way, if that is live."""

    def __init__(self, message: str, current: "Memory | None" = None) -> None:
        super().__init__(message)
        self.current = current
