"""`cycle.memory`: the LTM, async, and acting as one brain."""

import builtins
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import trio

from brains.access import Access
from brains.cycle.keywords import keywords_as_written, noting_keywords
from brains.desk.ram import Entries
from brains.durable.journal import Journal, NewStep, Recorded, Stale
from brains.durable.reading import read_step
from brains.durable.tasks import Doing
from brains.searching import or_by_keywords, wait_for
from brains.telemetry import spans
from ltm import LTM, Conflict, Hit, Hits, MemId, Memory
from ltm.db.database import Transaction
from ltm.ids import as_id, key_of
from ltm.limits import checked_text
from ltm.memory import memories, names, tiers, versions
from ltm.memory.statements import UNDATED, Validity
from ltm.records import Mode, Tier
from ltm.search.engine import WAIT
from ltm.store import transactions_of
from ltm.times import AsOf, Moment

T = TypeVar("T")
_Pair = tuple[Memory, Memory]
"""A memory before and after a `modify`."""

_queues: WeakValueDictionary[tuple[int, str, str], trio.Lock] = WeakValueDictionary()


class CycleMemory:
    """`cycle.memory`: the long-term memory, as this brain sees it from its cycle's namespace.

    Where an id is wanted, a bare name such as "Plan" stands for this brain's own memory of that name. A brain
    never sees a memory that is gone, even in a read of the past.

    A write raises `PermissionError` if the brain's `write` setting forbids it, or if the memory is above the
    cycle's namespace and the brain has no `write_shared`. A bad argument raises `InvalidInput`.
    """

    def __init__(
        self, journal: Journal, store: LTM, ram: Entries, access: Access, fade_after: timedelta
    ) -> None:
        self._journal = journal
        self._store = store
        self._fade_after = fade_after
        self._by = journal.author
        self._ram = ram
        self._access = access

    async def get(self, id: MemId | str, *, as_of: AsOf = None, valid_at: Moment = None) -> Memory:
        """Return the latest version of a memory, or the version that `id` names.

        `as_of` reads the store as it stood then, and `valid_at` gives the version that was true then. Raises
        `NotFound` if there is no such version, or the memory is gone.
        """
        target = self._access.id(id)
        arguments = (target, as_of) if valid_at is None else (target, as_of, valid_at)
        memory = await self._journal.commit("get", arguments, lambda tx: _get(tx, target, as_of, valid_at))
        self._ram.touch(memory)
        return memory

    async def history(self, id: MemId | str) -> builtins.list[Memory]:
        """Every version of the memory `id`, oldest first. Raises `NotFound` if it is unknown or gone."""
        target = self._access.id(id)

        def read(tx: Transaction) -> builtins.list[Memory]:
            live = memories.get(tx, names.resolve(tx, target, live=True).latest)
            return memories.history(tx, live.id)

        return await self._read("history", target, partial(transactions_of(self._store).read, read))

    @noting_keywords
    async def search(
        self,
        query: str,
        k: int = 10,
        *,
        agent: str | None = None,
        brain: str | None = None,
        author: str | None = None,
        tier: Tier | None = None,
        meta: dict[str, Any] | None = None,
        all_versions: bool = False,
        as_of: AsOf = None,
        mode: Mode = "hybrid",
        relevant: bool = False,
        wait: float | None = None,
        namespace: str | None = None,
        valid_at: Moment = None,
    ) -> Hits[Memory]:
        """The `k` memories that best match `query`, best first. The filters are as for `LTM.search`.

        It waits `wait` seconds for texts to be embedded: by default 0.75, or 30 in the mode "vector". A
        hybrid search goes on by keywords if the embedder fails. The `tier` "gone" raises `PermissionError`.
        """

        def search(query: str, k: int, **filters: Any) -> Hits[Memory]:
            return or_by_keywords(self._store.search, query, k, **filters | {"wait": wait_for(mode, wait)})

        return await self._query("search", search, query, k)

    @noting_keywords
    async def similar(
        self,
        id: MemId | str,
        k: int = 10,
        *,
        agent: str | None = None,
        as_of: AsOf = None,
        wait: float = WAIT,
        namespace: str | None = None,
    ) -> Hits[Memory]:
        """The `k` other memories that are closest in meaning to `id`. The filters are as for `LTM.similar`.

        Raises `NotFound` if the memory is unknown or gone.
        """

        def similar(id: MemId, k: int, **filters: Any) -> Hits[Memory]:
            return spans.search("memories", id, partial(self._store.similar, id, k, **filters))

        return await self._query("similar", similar, self._access.id(id), k)

    @noting_keywords
    async def list(
        self,
        *,
        agent: str | None = None,
        brain: str | None = None,
        author: str | None = None,
        tier: Tier | None = None,
        meta: dict[str, Any] | None = None,
        as_of: AsOf = None,
        after: MemId | str | None = None,
        limit: int | None = None,
        namespace: str | None = None,
        valid_at: Moment = None,
    ) -> builtins.list[Memory]:
        """The live memories that pass the filters, in the order of their ids. Those are as for `LTM.list`.

        The `tier` "gone" raises `PermissionError`.
        """
        return await self._query("list", self._store.list)

    async def create(
        self,
        id: MemId | str,
        text: str,
        *,
        meta: dict[str, Any] | None = None,
        rename: bool = False,
        valid_from: Moment = None,
        valid_until: Moment = None,
    ) -> Memory:
        """Store `text` as a new, salient memory under `id`, and return its first version.

        `meta`, `valid_from` and `valid_until` are as for `LTM.create`. Raises `Conflict` if the id has ever
        been used. With `rename`, a number is added to the name instead.
        """
        target, validity = self._access.writable(id), Validity.of(valid_from, valid_until)
        work = partial(
            versions.create, id=target, text=text, by=self._by, meta=meta, rename=rename, validity=validity
        )
        return await self._change("create", (target, text, meta, rename), validity, work)

    async def update(
        self,
        id: MemId | str,
        text: str | None = None,
        *,
        meta: dict[str, Any] | None = None,
        valid_from: Moment = None,
        valid_until: Moment = None,
        correction: bool = False,
    ) -> Memory:
        """Give the memory `id` a new `text` or `meta`, and return its latest version.

        `valid_from`, `valid_until` and `correction` are as for `LTM.update`. Raises `NotFound` if the memory
        is unknown or gone, and `Conflict` if `id` names a version that is no longer the latest.
        """
        target, validity = self._access.writable(id), Validity.of(valid_from, valid_until, correction)

        def work(tx: Transaction) -> Memory:
            return versions.update(tx, names.resolve(tx, target), text, self._by, meta, validity=validity)

        return await self._change("update", (target, text, meta), validity, work)

    async def modify(self, id: MemId | str, change: Callable[[str], str]) -> Memory:
        """Replace the latest text of the memory `id` with `change(text)`, and return the new version.

        No update is lost. `change` may run more than once, so it must have no side effects. Raises `NotFound`
        if the memory is unknown or gone.
        """
        target = self._access.writable(id).latest
        # The function is not among a step's arguments, so a task knows its own by the versions in it.
        step = await self._journal.begin("modify", target, partial(_leads_to, change))
        if isinstance(step, Recorded):
            return self._wrote(step.value[1], new=False)
        turn = _queues.setdefault(
            (hash(transactions_of(self._store).db), self._journal.reach.home, key_of(target)), trio.Lock()
        )
        # Like any write, it is not cancelled once it has begun.
        with trio.CancelScope(shield=True), self._journal.tasks.declared(Doing.WORKING):
            async with turn:
                while True:
                    with suppress(Stale):
                        swap = await self._prepare(step, target, change)
                        return self._wrote((await self._journal.complete(step, swap, target))[1])
        raise AssertionError("Nothing cancels that scope.")

    async def mention(
        self,
        id: MemId | str,
        text: str,
        *,
        said_at: Moment = None,
        valid_from: Moment = None,
        valid_until: Moment = None,
        correction: bool = False,
    ) -> Memory:
        """Report the fact `text` under a keyword, which is the name in `id`. Returns the latest version.

        Mentioned once, it fades. Mentioned again, for another message, it stays. `said_at`, `valid_from`,
        `valid_until` and `correction` are as for `LTM.mention`.
        """
        target = self._access.writable(id)
        validity = Validity.of(valid_from, valid_until, correction, said_at)
        work = partial(
            tiers.mention, id=target, text=text, by=self._by, fade_after=self._fade_after, validity=validity
        )
        return await self._change("mention", (target, text), validity, work)

    async def pin(self, id: MemId | str) -> Memory:
        """Keep the memory `id` from fading, and return it. Raises `NotFound` if it is unknown or gone."""
        target = self._access.writable(id)
        return await self._journal.commit(
            "pin", target, lambda tx: tiers.pin(tx, names.resolve(tx, target), self._by)
        )

    async def forget(self, id: MemId | str) -> None:
        """Hide the memory `id`, and the turns that give it away, from every brain.

        Its history stays, for the operator. Raises `NotFound` if it is unknown or already gone.
        """
        target = self._access.writable(id)

        def work(tx: Transaction) -> str:
            tiers.forget(tx, meant := names.resolve(tx, target), self._by)
            return str(meant)

        forgotten = await self._journal.commit("forget", target, work, target)
        self._ram.forget(as_id(forgotten or target))  # Format 1 recorded no id.

    async def _prepare(
        self, step: NewStep, target: MemId, change: Callable[[str], str]
    ) -> Callable[[Transaction], _Pair]:
        """Read and change outside the transaction, so that a lost race leaves nothing in the journal."""
        current = await self._journal.write(lambda tx: memories.find(tx, names.resolve(tx, target)))
        try:
            text = _changed(change, current) if current else ""
        except Exception as error:
            await self._journal.record_failure(step, error)
            raise

        def swap(tx: Transaction) -> _Pair:
            if current is None:
                memories.get(tx, names.resolve(tx, target))
                raise Stale
            try:
                return current, versions.update(tx, current.id, text, self._by)
            except Conflict:
                raise Stale from None

        return swap

    async def _change(
        self, op: str, arguments: tuple[Any, ...], validity: Validity, work: Callable[[Transaction], Memory]
    ) -> Memory:
        # A write without dates keeps the arguments by which old journals know it.
        step = await self._journal.begin(op, arguments if validity == UNDATED else (*arguments, validity))
        if isinstance(step, Recorded):
            return self._wrote(step.value, new=False)
        return self._wrote(await self._journal.complete(step, work))

    def _wrote(self, memory: Memory, new: bool = True) -> Memory:
        wrote = self._journal.outcome.wrote
        if new and memory.cycle == self._by.cycle and memory not in wrote[-1:]:
            wrote.append(memory)
        self._ram.write_through(memory)
        return memory

    async def _query(self, op: str, method: Callable[..., T], *arguments: Any) -> T:
        """Call the store's method with these arguments, and with the filters that the brain gave."""
        filters = keywords_as_written(without=("query", "id", "k"))
        if filters.get("tier") == "gone":
            raise PermissionError("A brain cannot see memories that are gone. The operator's LTM can.")
        return await self._read(op, (*arguments, filters), partial(method, *arguments, **filters))

    async def _read(self, op: str, arguments: Any, read: Callable[[], T]) -> T:
        return await read_step(self._journal, op, arguments, lambda: _still_live(self._store, read()))


def _changed(change: Callable[[str], str], memory: Memory) -> str:
    return checked_text(change(memory.text), "result of the function given to modify")


def _leads_to(change: Callable[[str], str], pair: _Pair) -> bool:
    with suppress(Exception):
        return _changed(change, pair[0]) == pair[1].text
    return False


def _get(tx: Transaction, id: MemId, as_of: AsOf, valid_at: Moment) -> Memory:
    id = names.resolve(tx, id, live=True)
    if as_of is not None:
        memories.head_of(tx, id, live=True)
    return memories.get_valid(tx, id, as_of, valid_at)


def _still_live(store: LTM, found: T) -> T:
    """Without what is gone now, which a read of the past would show again."""
    if not isinstance(found, list) or not found:
        return found
    keys = [key_of((item.item if isinstance(item, Hit) else item).id) for item in found]
    live = transactions_of(store).read(lambda tx: memories.live_versions(tx, keys))
    found[:] = [item for item, key in zip(found, keys, strict=True) if key in live]
    return found
