"""The shared long-term memory: versioned, searchable, and readable as it stood at any moment."""

from ltm.batch import Batch
from ltm.errors import Conflict, InvalidInput, NotFound, StoreError
from ltm.ids import MemId
from ltm.records import Block, Difference, Edge, Erasure, Event, Hit, Hits, Impact, Memory, Reversal, Why
from ltm.search import Embedder, EmbeddingModel
from ltm.store import LTM
from ltm.timeline.timeline import Timeline

__all__ = [
    "LTM",
    "Batch",
    "Block",
    "Conflict",
    "Difference",
    "Edge",
    "Embedder",
    "EmbeddingModel",
    "Erasure",
    "Event",
    "Hit",
    "Hits",
    "Impact",
    "InvalidInput",
    "MemId",
    "Memory",
    "NotFound",
    "Reversal",
    "StoreError",
    "Timeline",
    "Why",
]
