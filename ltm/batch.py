"""Several writes that commit as one."""

from collections.abc import Callable
from types import TracebackType
from typing import Any, Self

from ltm.backend import versions
from ltm.backend.database import Database, Transaction
from ltm.backend.versions import Author
from ltm.errors import InvalidInput
from ltm.ids import MemId, as_id
from ltm.records import Memory


class Batch:
    """Collects writes, and commits all or none when its `with` block ends. Then `results` has them."""

    def __init__(self, db: Database, author: Author) -> None:
        self.results: list[Memory] = []
        self._db = db
        self._author = author
        self._writes: list[Callable[[Transaction], Memory]] | None = None

    def create(
        self, id: MemId | str, text: str, *, meta: dict[str, Any] | None = None, rename: bool = False
    ) -> None:
        target = as_id(id)
        self._add(lambda tx: versions.create(tx, target, text, self._author, meta, rename))

    def update(self, id: MemId | str, text: str | None = None, *, meta: dict[str, Any] | None = None) -> None:
        target = as_id(id)
        self._add(lambda tx: versions.update(tx, target, text, self._author, meta))

    def __enter__(self) -> Self:
        self._writes = []
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        writes, self._writes = self._writes, None
        if writes and error is None:
            self.results = self._db.write(lambda tx: [write(tx) for write in writes])

    def _add(self, write: Callable[[Transaction], Memory]) -> None:
        if self._writes is None:
            raise InvalidInput("A batch takes writes only inside `with store.batch() as batch:`.")
        self._writes.append(write)
