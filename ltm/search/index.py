"""What a back end does for search: keep the words and vectors of passages, and find candidates."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from ltm.db.database import Transaction
from ltm.memory.memories import Filter, View
from ltm.search.embedders import Floats
from ltm.search.encoder import Meaning
from ltm.search.passages import Cursor
from ltm.search.sources import Passage
from ltm.search.words import Term

T = TypeVar("T")
Ints = NDArray[np.signedinteger[Any]]
Flags = NDArray[np.bool_]

BESIDE = 3
"""A candidate comes with this many passages of its text on either side."""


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
    said_from: int | None = None
    said_until: int | None = None

    @property
    def dates(self) -> dict[str, int]:
        """The tests on when a block `b` was said, each with its parameter."""
        tests = {"b.at >= ?": self.said_from, "b.at < ?": self.said_until}
        return {sql: value for sql, value in tests.items() if value is not None}


Scope = Memories | Turns


class Query(NamedTuple):
    """A search by keyword has no `meaning`, and one by vector no `terms`."""

    text: str
    terms: list[Term]
    meaning: Meaning | None

    @property
    def vector(self) -> Floats | None:
        return None if self.meaning is None else self.meaning.vector


class Evidence(NamedTuple):
    """Passages, in the order of their ids, with all that the ranking needs to know about each."""

    ids: Ints
    items: Ints
    sizes: Ints
    vectors: Floats
    """Zeros for a passage that is not yet embedded. No columns if the query has no vector."""
    frequencies: Floats
    """How often each passage (a row) has each term (a column)."""
    counts: Ints
    """For each term, how many passages of the scope have it."""
    total: int
    """How many passages the scope has."""
    titled: Flags
    """False for a passage whose text is known to have no title."""


class Index(Protocol):
    """One corpus's index. Methods that take a cursor are given it as it stood before their change.

    A scope has only what is within the transaction's reach, and so every count is of that alone.
    """

    def put_words(self, tx: Transaction, passages: Mapping[int, Passage]) -> None:
        """Index the passages that have these ids, in place of any words that they had."""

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

    def items(self, tx: Transaction, scope: Scope) -> list[int]:
        """The items that those passages are of."""

    def best(self, tx: Transaction, scope: Scope, query: Query, limit: int) -> Evidence:
        """At least the `limit` passages nearest to the vector, and the `limit` with the rarest terms.

        Each comes with those `BESIDE` it.
        """

    def examine(self, tx: Transaction, scope: Scope, query: Query, items: Sequence[int]) -> Evidence:
        """Every passage of those items that are in the scope."""
