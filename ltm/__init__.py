"""The shared long-term memory: versioned, searchable, and readable as it stood at any moment."""

from ltm.errors import Conflict, InvalidInput, NotFound, StoreError
from ltm.ids import MemId
from ltm.records import Block, Difference, Erasure, Event, Hit, Hits, Memory, Reversal
from ltm.search import Embedder, EmbeddingModel
from ltm.store import LTM

__all__ = [
    "LTM",
    "Block",
    "Conflict",
    "Difference",
    "Embedder",
    "EmbeddingModel",
    "Erasure",
    "Event",
    "Hit",
    "Hits",
    "InvalidInput",
    "MemId",
    "Memory",
    "NotFound",
    "Reversal",
    "StoreError",
]
