"""What a back end does for search: keep the words and vectors of passages, and find candidates."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from ltm.db.database import Transaction
from ltm.memory.memories import Filter, View
from ltm.search.embedders import Floats
from ltm.search.passages import Cursor, Passage

T = TypeVar("T")
Ints = NDArray[np.signedinteger[Any]]
Flags = NDArray[np.bool_]


class Memories(NamedTuple):
    """The versions that `only.sql(view)` selects. `past` says that the view has an `as_of`."""

    only: Filter
    view: View
    past: bool


class Turns(NamedTuple):
    """The turns that are not hidden. `lineage` has threads, each with its last block; None means all."""

    lineage: list[tuple[str, int]] | None
    speaker: str | None
    committed_by: int | None


Scope = Memories | Turns


class Query(NamedTuple):
    """`terms` are folded but not stemmed. A search by keyword has no `vector`, and one by vector no terms."""

    text: str
    terms: list[str]
    vector: Floats | None


class Evidence(NamedTuple):
    """Passages, in the order of their ids, with all that the ranking needs to know about each."""

    items: Ints
    sizes: Ints
    vectors: Floats
    """Zeros for a passage that is not yet embedded. No columns if the query has no vector."""
    matches: Flags
    """A row for each passage, and a column for each term."""
    counts: Ints
    """For each term, how many passages of the scope have it."""
    total: int
    """How many passages the scope has."""


class Index(Protocol):
    """One corpus's index. Methods that take a cursor are given it as it stood before their change."""

    def add_words(self, tx: Transaction, at: Cursor, passages: Sequence[Passage]) -> None:
        """Index the passages whose ids follow `at.passages`."""

    def add_vectors(self, tx: Transaction, at: Cursor, vectors: Floats) -> None:
        """Store the vectors of the passages whose ids follow `at.vectors`."""

    def erase(self, tx: Transaction, passages: Sequence[int]) -> None: ...

    def clear(self, tx: Transaction) -> None: ...

    def scrub(self) -> None:
        """Drop every copy that is kept outside the database, once an erase or a clear has committed."""

    def prepare(self) -> None:
        """Do now whatever would slow the next search."""

    def verify(self, tx: Transaction, at: Cursor) -> list[str]: ...

    def read(self, work: Callable[[Transaction], T]) -> T:
        """Run a read, within which the methods below may be called."""

    def count(self, tx: Transaction, scope: Scope) -> int:
        """How many passages the scope has."""

    def best(self, tx: Transaction, scope: Scope, query: Query, limit: int) -> Evidence:
        """At least the `limit` passages nearest to the vector, and the `limit` with the rarest terms."""

    def examine(self, tx: Transaction, scope: Scope, query: Query, items: Sequence[int]) -> Evidence:
        """Every passage of those items that are in the scope."""
