"""`LTM`: the shared store, as its users see it."""

import builtins
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, Self
from weakref import WeakValueDictionary

from ltm.batch import Batch
from ltm.db import health
from ltm.db.database import Database, Transaction
from ltm.db.opening import Durability, open_database
from ltm.db.within import Within
from ltm.errors import Conflict
from ltm.forks import forking
from ltm.ids import MemId, as_id, key_of
from ltm.limits import checked_label, checked_text, checked_timer
from ltm.memory import changes, erasure, memories, names, namespace_erasure, tiers, undo, versions
from ltm.memory.changes import Writes
from ltm.memory.eraser import Eraser
from ltm.memory.lineage import cascades, questions
from ltm.memory.memories import Filter
from ltm.memory.statements import Validity
from ltm.memory.versions import Author
from ltm.namespaces import EVERYTHING, Reach, checked_namespace, confined_to
from ltm.records import Difference, Erasure, Event, Hits, Impact, Memory, Mode, Progress, Reversal, Tier, Why
from ltm.search import WAIT, Embedder, EmbeddingModel, Engine
from ltm.timeline.timeline import Timeline
from ltm.times import AsOf, Clock, Moment


class LTM:
    """A copy-on-write memory that threads and processes may share.

    Every write returns once it is on disk. Every read takes `as_of`, a time or a commit number, and
    then sees the store as it stood. Writes are signed `author`, unless a call names another.

    This is the operator's view, of every namespace. Where a read takes `namespace`, that narrows it to one
    and those below it. What it creates is shared. `within` gives one namespace's view.
    """

    def __init__(
        self,
        location: str | os.PathLike[str],
        *,
        embedder: Embedder | EmbeddingModel | str | os.PathLike[str] | None = None,
        clock: Clock | None = None,
        author: str = "user",
        fade_after: timedelta = tiers.FADE_AFTER,
        durability: Durability = "full",
        cache_mb: int = 64,
        workspace: str | os.PathLike[str] = ".",
    ) -> None:
        self._author = Author(checked_label(author, "author"))
        self._fade_after = checked_timer(fade_after)
        self._queues: WeakValueDictionary[str, threading.RLock] = WeakValueDictionary()
        self._queueing = threading.Lock()
        self._db = open_database(location, clock, Path(workspace).resolve(), durability, cache_mb)
        try:
            self._engine = Engine(self._db.for_search, embedder)
        except BaseException:
            self._db.close()
            raise
        self._in_reach = Within(self._db)
        self.timeline = Timeline(self._in_reach, self._engine)

    def within(self, namespace: str, *, write_shared: bool = False) -> "LTM":
        """The store as a cycle in this namespace has it: `store.within("acme/alice")`.

        The view sees that namespace and those above it, and all that it creates is its own. Changing a
        memory above raises `PermissionError`, unless it has `write_shared`. It needs no closing.
        """
        reach = confined_to(checked_namespace(namespace), write_shared)
        if reach != self._in_reach.reach:
            self._check_operator("enter another namespace")
        return view_of(self, reach)

    def namespaces(self) -> builtins.list[str]:
        """The paths of the namespaces that have a memory or a turn, in order."""
        return self._in_reach.read(names.namespaces)

    def create(
        self,
        id: MemId | str,
        text: str,
        *,
        meta: dict[str, Any] | None = None,
        rename: bool = False,
        author: str | None = None,
        valid_from: Moment = None,
        valid_until: Moment = None,
    ) -> Memory:
        """Store a new, salient memory. A taken id is a `Conflict`, or with `rename` gets a number.

        `valid_from` and `valid_until` say when it was true in the world.
        """
        target, by, validity = as_id(id), self._by(author), Validity.of(valid_from, valid_until)
        return self._in_reach.write(lambda tx: versions.create(tx, target, text, by, meta, rename, validity))

    def update(
        self,
        id: MemId | str,
        text: str | None = None,
        *,
        meta: dict[str, Any] | None = None,
        author: str | None = None,
        valid_from: Moment = None,
        valid_until: Moment = None,
        correction: bool = False,
    ) -> Memory:
        """Add a version. If `id` has a version that is no longer the latest, raise `Conflict`.

        A new text is a change, which ends the old one's period at `valid_from`, or now. A `correction` says
        that the old one was never true. A text about an earlier time than the present one's goes into the
        history, and the present one stays the latest. The latest version is what is returned.
        """
        target, by, validity = as_id(id), self._by(author), Validity.of(valid_from, valid_until, correction)
        return self._in_reach.write(
            lambda tx: versions.update(tx, names.resolve(tx, target), text, by, meta, validity=validity)
        )

    def modify(self, id: MemId | str, change: Callable[[str], str], *, author: str | None = None) -> Memory:
        """Replace the latest text with `change(text)`. That runs again if another write came between."""
        target = as_id(id)
        versions.refuse_relative(target)
        if self._in_reach.reach.home:
            target = self._in_reach.read(lambda tx: names.resolve(tx, as_id(id)))
        with self._queueing:
            queue = self._queues.setdefault(key_of(target), threading.RLock())
        with queue:
            while True:
                current = self._in_reach.read(lambda tx: memories.get(tx, target.latest))
                text = checked_text(change(current.text), "result of the function given to modify")
                with suppress(Conflict):
                    return self.update(current.id, text, author=author)

    def batch(self, *, author: str | None = None) -> Batch:
        """Creates and updates that commit as one: `with store.batch() as batch: ...`."""
        return Batch(self._in_reach, self._by(author))

    def get(self, id: MemId | str, *, as_of: AsOf = None, valid_at: Moment = None) -> Memory:
        """The latest version, the one in `id`, or the one that was true at `valid_at`. Else `NotFound`."""
        return self._in_reach.read(
            lambda tx: memories.get_valid(
                tx, names.resolve(tx, as_id(id), live=as_of is None), as_of, valid_at
            )
        )

    def history(self, id: MemId | str, *, as_of: AsOf = None) -> builtins.list[Memory]:
        """Every version, oldest first, even of a memory that is gone."""
        return self._in_reach.read(lambda tx: memories.history(tx, names.resolve(tx, as_id(id)), as_of))

    def events(self, id: MemId | str, *, as_of: AsOf = None) -> builtins.list[Event]:
        """What has moved a memory between tiers, oldest first."""
        return self._in_reach.read(lambda tx: tiers.events(tx, names.resolve(tx, as_id(id)), as_of))

    def backlinks(self, id: MemId | str, *, as_of: AsOf = None) -> builtins.list[Memory]:
        """The live memories whose text links to this one."""
        return self._in_reach.read(lambda tx: memories.backlinks(tx, names.resolve(tx, as_id(id)), as_of))

    def list(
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
        """Latest versions in the order of their ids. For the next page, pass the last id as `after`.

        With `valid_at`, it is the versions that were true then.
        """
        only = Filter(agent, brain, author, tier, meta, valid_at=valid_at)
        start = None if after is None else as_id(after)
        return self._in_reach.narrowed(namespace).read(
            lambda tx: memories.listing(tx, only, as_of, start, limit)
        )

    def search(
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
        wait: float = WAIT,
        namespace: str | None = None,
        valid_at: Moment = None,
    ) -> Hits[Memory]:
        """The `k` best matches among those that pass the filters, after up to `wait` s for embedding.

        With `relevant`, a memory is left out unless it is close in meaning or shares a telling word.
        With `valid_at`, it searches the versions that were true then.
        """
        only = Filter(agent, brain, author, tier, meta, all_versions, valid_at)
        reach = self._in_reach.reach.narrowed(namespace)
        return self._engine.search_memories(reach, query, k, only, as_of, mode, wait, relevant)

    def similar(
        self,
        id: MemId | str,
        k: int = 10,
        *,
        agent: str | None = None,
        as_of: AsOf = None,
        wait: float = WAIT,
        namespace: str | None = None,
    ) -> Hits[Memory]:
        """The other memories that are closest in meaning to this one."""
        reach = self._in_reach.reach.narrowed(namespace)
        return self._engine.similar(reach, self.get(id, as_of=as_of), k, Filter(agent), as_of, wait)

    def mention(
        self,
        id: MemId | str,
        text: str,
        *,
        author: str | None = None,
        said_at: Moment = None,
        valid_from: Moment = None,
        valid_until: Moment = None,
        correction: bool = False,
    ) -> Memory:
        """Report a fact under the keyword that is `id`'s name. Said once it fades; said again it stays.

        `said_at` is when it was said, if not now. It never displaces what was said later. The other
        arguments, and the result, are as for `update`.
        """
        target, by = as_id(id), self._by(author)
        validity = Validity.of(valid_from, valid_until, correction, said_at)
        return self._in_reach.write(
            lambda tx: tiers.mention(tx, target, text, by, self._fade_after, validity)
        )

    def pin(self, id: MemId | str, *, author: str | None = None) -> Memory:
        """Make a memory salient."""
        return self._in_reach.write(lambda tx: tiers.pin(tx, names.resolve(tx, as_id(id)), self._by(author)))

    def forget(self, id: MemId | str, *, author: str | None = None) -> None:
        """Hide a memory, and the turns that give it away, from every brain. Its history stays."""
        self._in_reach.write(lambda tx: tiers.forget(tx, names.resolve(tx, as_id(id)), self._by(author)))

    def unforget(self, id: MemId | str, *, author: str | None = None) -> Memory:
        """Bring back a forgotten or expired memory, as salient."""
        return self._in_reach.write(
            lambda tx: tiers.unforget(tx, names.resolve(tx, as_id(id)), self._by(author))
        )

    def erase(
        self, id: MemId | str, *, author: str | None = None, preview: bool = False, wide: bool = False
    ) -> Erasure:
        """Destroy a memory's text for good: its versions, its source turns, and the copies that brains made.

        Returns what went, as a list of the other memories to look through. With `preview`, nothing is
        changed. Copies are known by their words: `wide` takes all that was said by the cycles that saw it.
        """
        text = self.history(id)[-1].text
        hits = self.search(text, erasure.ALIKE, mode="keyword", all_versions=True) if text.strip() else Hits()
        alike = [hit.item for hit in hits]
        plan = partial(erasure.of_memory, id=as_id(id), alike=alike, wide=wide, by=self._by(author))
        return Eraser(self._in_reach, self._engine).run(plan, preview)

    def erase_namespace(self, *namespaces: str, preview: bool = False) -> Erasure:
        """Destroy all that is in these namespaces and below them: `store.erase_namespace("acme/alice")`.

        Each call rewrites the store's file once, so name many together. The list that it returns has the
        memories elsewhere that their cycles wrote, which stay. With `preview`, nothing is changed.
        """
        self._check_operator("erase a namespace")
        plan = partial(namespace_erasure.plan, namespaces=namespaces)
        return Eraser(self._in_reach, self._engine).run(plan, preview)

    def log(
        self,
        id: MemId | str | None = None,
        *,
        agent: str | None = None,
        author: str | None = None,
        cycle: int | None = None,
        since: AsOf = None,
        until: AsOf = None,
        limit: int | None = None,
        namespace: str | None = None,
    ) -> builtins.list[Memory | Event]:
        """The last `limit` versions and events after `since` and up to `until`, oldest first."""

        def read(tx: Transaction) -> builtins.list[Memory | Event]:
            target = None if id is None else names.resolve(tx, as_id(id))
            return changes.log(tx, Writes(target, agent, author, cycle, since, until), limit)

        return self._in_reach.narrowed(namespace).read(read)

    def diff(
        self, since: AsOf, until: AsOf = None, *, agent: str | None = None, namespace: str | None = None
    ) -> builtins.list[Difference]:
        """The memories that came, changed or went between two moments."""
        return self._in_reach.narrowed(namespace).read(lambda tx: changes.diff(tx, since, until, agent))

    def why(
        self,
        id: MemId | str | None = None,
        *,
        cycle: int | None = None,
        block: int | None = None,
        limit: int | None = None,
    ) -> Why:
        """What a version came from, to any depth: `store.why("Sales:Rep:Offer").saw`.

        Without a version, it is the latest. In place of an id, give a `cycle`, or a turn as `block`.
        `limit` keeps the nearest so many cycles.
        """
        return self._in_reach.read(lambda tx: questions.why(tx, id, cycle, block, limit))

    def impact(
        self,
        id: MemId | str | None = None,
        *,
        cycle: int | None = None,
        block: int | None = None,
        limit: int | None = None,
    ) -> Impact:
        """What may rest on a version, to any depth: `store.impact("Ops:Buyer:Price:1").said`.

        Without a version, it is all of them. The other arguments are as for `why`.
        """
        return self._in_reach.read(lambda tx: questions.impact(tx, id, cycle, block, limit))

    def restore(self, id: MemId | str, *, as_of: AsOf = None, author: str | None = None) -> Memory:
        """Write an old version again, as the newest: the one in `id`, or the one that was live `as_of`."""
        return self._in_reach.write(
            lambda tx: undo.restore(tx, names.resolve(tx, as_id(id)), as_of, self._by(author))
        )

    def revert(
        self,
        *,
        author: str | None = None,
        cycle: int | None = None,
        since: AsOf = None,
        until: AsOf = None,
        preview: bool = False,
        cascade: bool = False,
    ) -> Reversal:
        """Undo in one commit what an author or a cycle wrote, except where others have written since.

        With `cascade`, what rests on that is undone too. Otherwise it is listed as `dependents`.
        """
        writes, by = Writes(author=author, cycle=cycle, since=since, until=until), self._author
        plan = partial(cascades.plan if cascade else undo.plan, writes=writes, by=by)
        if preview:
            reversal = self._in_reach.read(plan)
        else:
            reversal = self._in_reach.write(lambda tx: undo.carry_out(tx, plan(tx), by))
        if cascade:
            return reversal
        return self._in_reach.read(lambda tx: cascades.with_remains(tx, writes, reversal))

    def fork(self, location: str | os.PathLike[str], *, as_of: AsOf = None) -> None:
        """Make a new store, as this one stood: `store.fork("what-if.db", as_of=commit)`. Open it with `LTM`.

        `location` is a new file, or the URL of a PostgreSQL schema that has no store. What has been erased
        stays erased. Messages that were waiting or being handled become dead letters, so none runs twice.
        """
        self._check_operator("fork the store")
        forking.fork(self._db, location, as_of)

    def sync(self, *, progress: Progress | None = None) -> None:
        """Wait until everything written so far is embedded and searchable."""
        if progress and self._in_reach.reach.is_confined:
            self._check_operator("count what the whole store holds")
        self._engine.sync(progress)

    def reindex(
        self,
        embedder: Embedder | EmbeddingModel | str | os.PathLike[str] | None = None,
        *,
        progress: Progress | None = None,
    ) -> None:
        """Rebuild search, with another embedder if one is given. It is safe to interrupt.

        `progress(done, total)` is called as passages are embedded.
        """
        self._check_operator("rebuild search")
        self._db.write(lambda _: None)  # A read-only store refuses, even if a copy of it is being read.
        self._engine.reindex(embedder, progress)

    def verify(self) -> builtins.list[str]:
        """What is wrong with the storage, the history or the search indexes. A sound store gives []."""
        self._check_operator("verify the store")
        return self._db.read(health.problems) or self._engine.verify()

    def close(self) -> None:
        """Closing a namespace's view leaves the store open."""
        if self._in_reach.reach is not EVERYTHING:
            return
        try:
            self._engine.close()
        finally:
            self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check_operator(self, action: str) -> None:
        if self._in_reach.reach is not EVERYTHING:
            raise PermissionError(f"A namespace's view cannot {action}. Use the LTM that it came from.")

    def _by(self, author: str | None) -> Author:
        return self._author if author is None else Author(checked_label(author, "author"))


def database_of(store: LTM) -> Database:
    """The store's database, for our other packages. It is not public."""
    store._check_operator("reach the whole store")
    return store._db


def transactions_of(store: LTM) -> Within:
    """Like `database_of`, but also for a namespace's view, whose reach the transactions then have."""
    return store._in_reach


def entered(store: LTM, namespace: str | None) -> LTM:
    """For a command or a request that names a namespace: it writes there, and covers that and all below it.

    A namespace's view stays as it is, and refuses any other.
    """
    reach = store._in_reach.reach
    if namespace is None or checked_namespace(namespace) == reach.home:
        return store
    if reach is not EVERYTHING:
        raise PermissionError("This is bound to another namespace. Leave `namespace` out.")
    return view_of(store, Reach(namespace))


def view_of(store: LTM, reach: Reach) -> LTM:
    """The same open store, with another reach. It is not public."""
    view = object.__new__(LTM)
    vars(view).update(vars(store))
    view._in_reach = Within(store._db, reach)
    view.timeline = Timeline(view._in_reach, store._engine)
    return view
