"""What can go wrong in the store."""

from ltm.invalid_input import InvalidInput
from ltm.records import Memory

__all__ = ["Conflict", "EmbedderError", "InvalidInput", "NotFound", "StoreError"]


class StoreError(Exception):
    """The store cannot be opened, read or written. What it has acknowledged is safe."""


class EmbedderError(StoreError):
    """The embedder cannot be loaded or reached, or gave no vectors. Keyword search still works."""


class NotFound(LookupError):
    """There is no such thing, or it is gone."""


class Conflict(Exception):
    """A write lost to another, or an id, a name or a decision is already taken.

    `message` says which. `current` is the memory that stands in the way, if that is live.
    """

    def __init__(self, message: str, current: Memory | None = None) -> None:
        super().__init__(message)
        self.current = current
