"""`LTMStore`: LangGraph's operations, as reads and writes of memories."""

import asyncio
import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, count, islice
from typing import Any, Self

from langgraph.store.base import (
    BaseStore,
    GetOp,
    InvalidNamespaceError,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
)

from ltm import LTM, InvalidInput, Memory
from ltm.db.database import Transaction
from ltm.limits import checked_count
from ltm.memory import browsing, memories, tiers, versions
from ltm.memory.versions import Author
from ltm.namespaces import EVERYTHING, Reach
from ltm.store import database_of
from ltm.times import AsOf
from runtime.integrations.langgraph import items, matching
from runtime.integrations.langgraph.items import Namespace

PAGE = 200
AUTHOR = Author(f"{items.AGENT}:{items.BRAIN}")

_Scored = tuple[Memory, float | None]


class LTMStore(BaseStore):
    """A LangGraph store whose items are memories: `builder.compile(store=LTMStore(LTM("memory.db")))`.

    `store` is the LTM, which the caller closes. `fields` are the paths in a value that a query searches,
    unless a put names its own. Without them it is the whole value.

    Raises `TypeError` if `store` is not an LTM, and `PermissionError` if it is a namespace's view.
    """

    def __init__(self, store: LTM, *, fields: Sequence[str] | None = None) -> None:
        if not isinstance(store, LTM):
            raise TypeError(
                f'Give it an LTM, as in LTMStore(LTM("memory.db")), not a {type(store).__name__}.'
            )
        if isinstance(fields, str):
            raise TypeError(f"fields is a list of paths. Write fields=[{fields!r:.60}].")
        self._store = store
        self._db = database_of(store)
        self._fields = fields
        self._as_of: AsOf = None

    def as_of(self, moment: AsOf) -> Self:
        """The store as it stood at `moment`, a time or a commit number. A write raises `PermissionError`."""
        self._db.read(lambda tx: tx.instant(moment))
        past = copy.copy(self)
        past._as_of = moment
        return past

    def history(self, namespace: tuple[str, ...], key: str) -> list[Item]:
        """Every value that the item `key` in `namespace` has had, oldest first, even if it was deleted."""
        path = items.path_of(namespace)
        live = replace(items.having(items.one(namespace, str(key))), all_versions=True)

        def read(tx: Transaction) -> list[Item]:
            both = (
                browsing.oldest_first(tx, path, only, self._as_of)
                for only in (replace(live, tier="gone"), live)
            )
            found = sorted(filter(items.is_item, chain(*both)), key=lambda memory: memory.commit)
            return [Item(**_parts(tx, memory)) for memory in found]

        return self._db.read(read)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Carry out LangGraph's operations `ops`, and return one result for each.

        The reads see the store as it was before the batch. The puts commit as one, and the last for an item
        wins.
        """
        ops = list(ops)
        results = [None if isinstance(op, PutOp) else self._answer(op) for op in ops]
        if puts := {(tuple(op.namespace), op.key): op for op in ops if isinstance(op, PutOp)}:
            if self._as_of is not None:
                raise PermissionError("The past cannot be changed. Write to the store that as_of came from.")
            self._db.write(partial(self._put_all, puts=puts.values()))
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """Like `batch`, with the `ops` carried out on a thread."""
        return await asyncio.to_thread(self.batch, list(ops))

    def _answer(self, op: Op) -> Result:
        match op:
            case GetOp():
                return self._db.read(partial(self._get, op=op))
            case SearchOp():
                return self._search(op)
            case ListNamespacesOp():
                return self._list_namespaces(op)
        raise InvalidInput(f"A {type(op).__name__} is not an operation of a LangGraph store.")

    def _holders(self, tx: Transaction, op: GetOp | PutOp) -> list[Memory]:
        """The live memory of an item. There are more if an operator has brought back a deleted one."""
        only = items.having(items.one(op.namespace, op.key))
        return [
            *filter(items.is_item, browsing.oldest_first(tx, items.path_of(op.namespace), only, self._as_of))
        ]

    def _get(self, tx: Transaction, op: GetOp) -> Item | None:
        holders = self._holders(tx, op)
        return Item(**_parts(tx, holders[-1])) if holders else None

    def _put_all(self, tx: Transaction, puts: Iterable[PutOp]) -> None:
        for put in puts:
            self._put(tx, put)

    def _put(self, tx: Transaction, op: PutOp) -> None:
        holders = self._holders(tx, op)
        if op.value is not None:
            if not op.namespace:
                raise InvalidNamespaceError("An item needs a namespace, such as ('users', 'alice').")
            text, meta = items.written(op, self._fields)
            if holders:
                versions.update(tx, holders.pop().id, text, AUTHOR, meta)
            else:
                create = partial(versions.create, id=items.id_for(op.key), text=text, by=AUTHOR, meta=meta)
                tx.within(Reach(items.path_of(op.namespace)), partial(create, rename=True))
        for memory in holders:
            tiers.forget(tx, memory.id.latest, AUTHOR, "deleted")

    def _search(self, op: SearchOp) -> list[SearchItem]:
        """What the query found comes first, and then all else that passes the filter, with no score."""
        page, path = _page(op), items.path_of(op.namespace_prefix)
        test, meta = matching.passing(op.filter or {}), items.short_strings(op.filter or {})

        def passes(memory: Memory) -> bool:
            return items.is_item(memory) and (not op.filter or test(items.value_of(memory)))

        ranked: list[_Scored] = []
        for k in (page.stop * 4**n for n in count()) if op.query and page.stop else ():
            hits = self._store.search(
                op.query or "",
                k,
                agent=items.AGENT,
                brain=items.BRAIN,
                meta=meta or None,
                as_of=self._as_of,
                namespace=path or None,
            )
            ranked = [(hit.item, hit.score) for hit in hits if passes(hit.item)]
            if len(ranked) >= page.stop or len(hits) < k:
                break
        scored = {memory.id.latest for memory, _ in ranked}

        def read(tx: Transaction) -> list[SearchItem]:
            rest = ((m, None) for m in self._walk(tx, path, meta) if m.id.latest not in scored and passes(m))
            chosen = islice(chain(ranked, rest), page.start, page.stop)
            return [SearchItem(**_parts(tx, memory), score=score) for memory, score in chosen]

        return self._db.read(read)

    def _walk(self, tx: Transaction, path: str, meta: dict[str, Any]) -> Iterator[Memory]:
        """The memories in a namespace and below it, read only as far as they are wanted."""
        only = items.having(meta)
        below = tx.within(
            EVERYTHING.narrowed(path or None), lambda tx: browsing.namespaces(tx, only, self._as_of)
        )
        for each in sorted(below, key=items.namespace_of):
            size, offset = PAGE, 0
            while True:
                yield from (found := browsing.oldest_first(tx, each, only, self._as_of, size, offset))
                if len(found) < size:
                    break
                size, offset = size * 2, offset + size

    def _list_namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        paths = self._db.read(partial(browsing.namespaces, only=items.having(), as_of=self._as_of))
        conditions = op.match_conditions or ()
        found = [n for n in map(items.namespace_of, paths) if all(matching.meets(n, c) for c in conditions)]
        return sorted({namespace[: op.max_depth] for namespace in found})[_page(op)]


def _page(op: SearchOp | ListNamespacesOp) -> "slice[int, int, None]":
    offset = checked_count(op.offset, "offset")
    return slice(offset, min(offset + checked_count(op.limit, "limit"), 2**62))


def _parts(tx: Transaction, memory: Memory) -> dict[str, Any]:
    """The arguments of an `Item`. Its namespace is where the memory is, whatever the meta may claim."""
    first = memory if memory.version == 1 else memories.version(tx, memory.id.with_version(1))
    return {
        "namespace": items.namespace_of(memory.namespace or ""),
        "key": memory.meta["item"][-1],
        "value": items.value_of(memory),
        "created_at": first.committed_at,
        "updated_at": memory.committed_at,
    }
