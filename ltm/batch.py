"""Several writes that commit as one."""

import json
from collections.abc import Callable
from types import TracebackType
from typing import Any, Self

from ltm.db.database import Transaction
from ltm.db.within import Within
from ltm.errors import InvalidInput
from ltm.ids import MemId, as_id
from ltm.limits import checked_meta
from ltm.memory import names, versions
from ltm.memory.statements import Validity
from ltm.memory.versions import Author
from ltm.records import Memory
from ltm.times import Moment

_Call = tuple[Callable[..., Memory], *tuple[Any, ...]]
"""A write and its arguments. As closures, thousands of them would keep the garbage collector busy."""


class Batch:
    """Writes that commit as one. Get one with `with store.batch() as batch:`.

    They are made when the block ends, all or none, and `results` then has their versions in order. So a
    `Conflict` or a `NotFound` is raised there. If the block raises, nothing is written.
    """

    def __init__(self, db: Within, author: Author) -> None:
        self.results: list[Memory] = []
        self._db = db
        self._author = author
        self._writes: list[_Call] | None = None

    def create(
        self,
        id: MemId | str,
        text: str,
        *,
        meta: dict[str, Any] | None = None,
        rename: bool = False,
        valid_from: Moment = None,
        valid_until: Moment = None,
    ) -> None:
        """Add a new memory to the batch. The arguments are as for `LTM.create`."""
        validity = Validity.of(valid_from, valid_until)
        self._add((versions.create, as_id(id), text, self._author, _copy(meta), rename, validity))

    def update(
        self,
        id: MemId | str,
        text: str | None = None,
        *,
        meta: dict[str, Any] | None = None,
        valid_from: Moment = None,
        valid_until: Moment = None,
        correction: bool = False,
    ) -> None:
        """Add a new version to the batch. The arguments are as for `LTM.update`."""
        validity = Validity.of(valid_from, valid_until, correction)
        self._add((_update, as_id(id), text, self._author, _copy(meta), validity))

    def __enter__(self) -> Self:
        self._writes = []
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        writes, self._writes = self._writes, None
        if writes and error is None:
            self.results = self._db.write(lambda tx: [write(tx, *arguments) for write, *arguments in writes])

    def _add(self, write: _Call) -> None:
        if self._writes is None:
            raise InvalidInput("A batch takes writes only inside `with store.batch() as batch:`.")
        self._writes.append(write)


def _update(
    tx: Transaction, id: MemId, text: str | None, by: Author, meta: dict[str, Any] | None, validity: Validity
) -> Memory:
    return versions.update(tx, names.resolve(tx, id), text, by, meta, validity=validity)


def _copy(meta: dict[str, Any] | None) -> Any:
    """The caller may change its dict before the batch commits."""
    text = checked_meta(meta)
    return text and json.loads(text)
