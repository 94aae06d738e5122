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
    """The long-term memory: versioned memories and a `timeline`, which threads and processes may share.

        with LTM("team.db") as store:
            store.create("Ops:Shared:Plan", "Launch on Friday.")
            print(store.search("When do we launch?")[0].item.text)

    - `location` is a SQLite file or a postgresql:// URL. The store is created if there is none.
    - `embedder` is a model's name or folder, an `EmbeddingModel` or an `Embedder`. The default is the one
      that the store was indexed with, or else all-MiniLM-L6-v2.
    - `clock` is a function that returns an aware datetime, to use in place of real time.
    - `author` signs the writes, unless a call names another.
    - `fade_after` is how long a fact lasts that was mentioned only once.
    - `durability` "full" has each write on disk when it returns. "relaxed" is faster, but a power cut may
      lose the last second.
    - `cache_mb` is the size of the page cache.
    - `workspace` is the folder whose Git commit each block records.

    An id is a `MemId`, or text such as "Ops:Shared:Plan". A time is a datetime or ISO text. A read with
    `as_of`, a time or a commit number, sees the store as it stood then.

    This is the operator's view: it sees every namespace, and what it creates is shared. A read with
    `namespace` covers only that one and those below it. `within` gives the view from inside a namespace.

    Any method raises `InvalidInput` for a bad argument, and `StoreError` if the store cannot be opened, read
    or written.
    """

    timeline: Timeline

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
        """The store as a cycle in `namespace` sees it: `store.within("acme/alice")`.

        The view sees that namespace and those above it, and all that it creates is its own. Changing a memory
        above raises `PermissionError`, unless it has `write_shared`. So does asking a view for another
        namespace. A view needs no closing.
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
        """Store `text` as a new, salient memory under `id`, and return its first version.

        `meta` is a dict of JSON values that reads can filter by. `author` signs the write. `valid_from` and
        `valid_until` say when the text was true in the world.

        Raises `Conflict` if the id has ever been used. With `rename`, a number is added to the name instead.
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
        """Add a version to the memory `id`, and return its latest version.

        `text` and `meta` replace the old ones, and each stays as it is if left out. Writing both again
        unchanged adds no version. `author` signs the write.

        `valid_from` and `valid_until` say when the text was true in the world. A new text is a change: the
        old one stopped being true at `valid_from`, or now. With `correction`, the old one was never true. A
        text about an earlier time than the present one goes into the history, and the present one stays the
        latest.

        Raises `NotFound` if the memory is unknown or gone, and `Conflict` if `id` names a version that is no
        longer the latest.
        """
        target, by, validity = as_id(id), self._by(author), Validity.of(valid_from, valid_until, correction)
        return self._in_reach.write(
            lambda tx: versions.update(tx, names.resolve(tx, target), text, by, meta, validity=validity)
        )

    def modify(self, id: MemId | str, change: Callable[[str], str], *, author: str | None = None) -> Memory:
        """Replace the latest text of the memory `id` with `change(text)`, and return the new version.

        No update is lost: if another write comes between, `change` runs again, so it must have no side
        effects. `author` signs the write. Raises `NotFound` if the memory is unknown or gone.
        """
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
        """Creates and updates that commit as one, signed by `author`: `with store.batch() as batch: ...`."""
        return Batch(self._in_reach, self._by(author))

    def get(self, id: MemId | str, *, as_of: AsOf = None, valid_at: Moment = None) -> Memory:
        """Return the latest version of a memory, or the version that `id` names.

        With `as_of`, it is what the store held then. With `valid_at`, it is the version that was true in the
        world at that time. Raises `NotFound` if there is no such version, or the memory is gone.
        """
        return self._in_reach.read(
            lambda tx: memories.get_valid(
                tx, names.resolve(tx, as_id(id), live=as_of is None), as_of, valid_at
            )
        )

    def history(self, id: MemId | str, *, as_of: AsOf = None) -> builtins.list[Memory]:
        """Every version of the memory `id` up to `as_of`, oldest first, even if it is gone.

        Raises `NotFound` if it did not exist.
        """
        return self._in_reach.read(lambda tx: memories.history(tx, names.resolve(tx, as_id(id)), as_of))

    def events(self, id: MemId | str, *, as_of: AsOf = None) -> builtins.list[Event]:
        """What has moved the memory `id` between tiers up to `as_of`, oldest first.

        Raises `NotFound` if it never existed.
        """
        return self._in_reach.read(lambda tx: tiers.events(tx, names.resolve(tx, as_id(id)), as_of))

    def backlinks(self, id: MemId | str, *, as_of: AsOf = None) -> builtins.list[Memory]:
        """The memories whose text links to `id`, and that are live now, or were `as_of` then."""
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
        """The latest version of each live memory that passes the filters, in the order of their ids.

        - `agent` and `brain` match the first two parts of the id, and `author` the version's, in any case.
        - `tier` keeps one tier. Memories that are gone are listed only with "gone".
        - `meta` matches top-level entries: `{"team": "ops"}`, or `{"priority": {"$gte": 3}}`. The operators
          are $eq, $ne, $gt, $gte, $lt, $lte, $in and $contains.
        - `namespace` keeps that namespace and those below it.
        - `as_of` reads the store as it stood then, and `valid_at` gives the versions that were true then.

        `limit` is the size of a page. For the next page, pass the last id as `after`.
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
        """The `k` memories that best match `query`, best first.

        - `agent`, `brain`, `author`, `tier`, `meta`, `namespace`, `as_of` and `valid_at` filter as they do
          for `list`, before the `k` are chosen.
        - `all_versions` searches old versions too.
        - `mode` matches by "keyword", by meaning ("vector"), or by both ("hybrid").
        - `relevant` leaves out a memory unless it is close in meaning or shares a distinctive word.
        - `wait` is the most seconds to wait for texts that are not yet embedded. The result's `pending`
          counts those that are left.

        Raises `StoreError` if the embedder fails. Searching by keyword works without it.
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
        """The `k` other memories that are closest in meaning to the memory `id`, best first.

        `agent`, `as_of`, `wait` and `namespace` are as for `search`. Raises `NotFound` if the memory is
        unknown or gone.
        """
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
        """Report the fact `text` under a keyword, which is the name in `id`. Returns the latest version.

        A fact that is mentioned once fades after `fade_after`. Mentioned again it stays, with a new version
        if the text differs. The brains of one agent share their keywords.

        `said_at` is when it was said, if not now. It never displaces what was said later. `author`,
        `valid_from`, `valid_until` and `correction` are as for `update`.
        """
        target, by = as_id(id), self._by(author)
        validity = Validity.of(valid_from, valid_until, correction, said_at)
        return self._in_reach.write(
            lambda tx: tiers.mention(tx, target, text, by, self._fade_after, validity)
        )

    def pin(self, id: MemId | str, *, author: str | None = None) -> Memory:
        """Make the memory `id` salient, so that it does not fade, and return it. `author` signs the event.

        Raises `NotFound` if it is unknown or gone.
        """
        return self._in_reach.write(lambda tx: tiers.pin(tx, names.resolve(tx, as_id(id)), self._by(author)))

    def forget(self, id: MemId | str, *, author: str | None = None) -> None:
        """Hide the memory `id`, and the turns that give it away, from every brain. `author` signs the event.

        Its history stays, and `unforget` brings it back. Raises `NotFound` if it is unknown or already gone.
        """
        self._in_reach.write(lambda tx: tiers.forget(tx, names.resolve(tx, as_id(id)), self._by(author)))

    def unforget(self, id: MemId | str, *, author: str | None = None) -> Memory:
        """Make the forgotten or expired memory `id` salient again, and return it. `author` signs that.

        Raises `NotFound` if it is unknown or erased, and `Conflict` if another live memory has its keyword.
        """
        return self._in_reach.write(
            lambda tx: tiers.unforget(tx, names.resolve(tx, as_id(id)), self._by(author))
        )

    def erase(
        self, id: MemId | str, *, author: str | None = None, preview: bool = False, wide: bool = False
    ) -> Erasure:
        """Destroy the text of the memory `id` for good: its versions, its source turns, and brains' copies.

        Returns an `Erasure`, which says what went and lists other memories to look through. With `preview`,
        nothing is changed. Copies are found by their words. For paraphrases, `wide` also takes all that was
        said by the cycles that saw it. `author` signs the event.

        Raises `NotFound` for an unknown memory, and `PermissionError` in a namespace's view if the memory is
        not that namespace's own.
        """
        text = self.history(id)[-1].text
        hits = self.search(text, erasure.ALIKE, mode="keyword", all_versions=True) if text.strip() else Hits()
        alike = [hit.item for hit in hits]
        plan = partial(erasure.of_memory, id=as_id(id), alike=alike, wide=wide, by=self._by(author))
        return Eraser(self._in_reach, self._engine).run(plan, preview)

    def erase_namespace(self, *namespaces: str, preview: bool = False) -> Erasure:
        """Destroy all that is in these `namespaces` and below them: `store.erase_namespace("acme/alice")`.

        Each call rewrites the store's file once, so name many together. Returns an `Erasure`, which lists the
        memories elsewhere that their cycles wrote. Those stay. With `preview`, nothing is changed. Raises
        `PermissionError` in a namespace's view.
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
        """The versions and events that were written, oldest first.

        It can be narrowed to the memory `id`, one `agent`'s memories, the writes of an `author` or a `cycle`,
        and a `namespace`. It begins after `since` and ends at `until`, each a time or a commit number.
        `limit` keeps the last so many.
        """

        def read(tx: Transaction) -> builtins.list[Memory | Event]:
            target = None if id is None else names.resolve(tx, as_id(id))
            return changes.log(tx, Writes(target, agent, author, cycle, since, until), limit)

        return self._in_reach.narrowed(namespace).read(read)

    def diff(
        self, since: AsOf, until: AsOf = None, *, agent: str | None = None, namespace: str | None = None
    ) -> builtins.list[Difference]:
        """The memories that came, changed or went between `since` and `until`, or now.

        Each is a time or a commit number, and commit 0 is the empty store. `agent` and `namespace` narrow it.
        """
        return self._in_reach.narrowed(namespace).read(lambda tx: changes.diff(tx, since, until, agent))

    def why(
        self,
        id: MemId | str | None = None,
        *,
        cycle: int | None = None,
        block: int | None = None,
        limit: int | None = None,
    ) -> Why:
        """What the version `id` came from, to any depth: `store.why("Sales:Rep:Offer").saw`.

        An id without a version means the latest. In place of an id, give the number of a `cycle`, or of a
        turn as `block`. `limit` keeps only the nearest so many cycles.

        Raises `NotFound` if there is no such thing, and `InvalidInput` unless exactly one of the three is
        given.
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
        """What may depend on the version `id`, to any depth: `store.impact("Ops:Buyer:Price:1").said`.

        An id without a version means all of them. `cycle`, `block`, `limit` and the errors are as for `why`.
        """
        return self._in_reach.read(lambda tx: questions.impact(tx, id, cycle, block, limit))

    def restore(self, id: MemId | str, *, as_of: AsOf = None, author: str | None = None) -> Memory:
        """Write an old version again as the newest, and return that. `author` signs it.

        It is the version in `id`, or the one that was live `as_of` then. Raises `InvalidInput` if neither is
        given, and `NotFound` if there is no such version or the memory is gone.
        """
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
        """Undo in one commit what an `author` or a `cycle` wrote after `since` and up to `until`.

        An undo is a new version or event, so history keeps the mistake. A memory that others have written
        since is left, and listed as `contested`. With `cascade`, what depends on the writes is undone too.
        Otherwise that is listed as `dependents`. With `preview`, nothing is changed.

        Raises `InvalidInput` without an author or a cycle, and `NotFound` if that wrote nothing.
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
        """Make a new store, as this one stood `as_of` then: `store.fork("what-if.db", as_of=commit)`.

        `location` is a new file, or the URL of a PostgreSQL schema that has no store. Open it with `LTM`.
        What has been erased stays erased. Messages that were waiting or being handled become dead letters, so
        that none runs twice.

        Raises `InvalidInput` if the file exists, `Conflict` if the schema has a store, and `PermissionError`
        in a namespace's view.
        """
        self._check_operator("fork the store")
        forking.fork(self._db, location, as_of)

    def sync(self, *, progress: Progress | None = None) -> None:
        """Wait until everything written so far is embedded and searchable.

        `progress(done, total)` is called as passages are embedded. In a namespace's view, giving it raises
        `PermissionError`.
        """
        if progress and self._in_reach.reach.is_confined:
            self._check_operator("count what the whole store holds")
        self._engine.sync(progress)

    def reindex(
        self,
        embedder: Embedder | EmbeddingModel | str | os.PathLike[str] | None = None,
        *,
        progress: Progress | None = None,
    ) -> None:
        """Rebuild search, with another `embedder` if one is given. It is safe to interrupt.

        `progress(done, total)` is called as passages are embedded. Raises `PermissionError` in a namespace's
        view.
        """
        self._check_operator("rebuild search")
        self._db.write(lambda _: None)  # A read-only store refuses, even if a copy of it is being read.
        self._engine.reindex(embedder, progress)

    def verify(self) -> builtins.list[str]:
        """What is wrong with the storage, the history or the search indexes. A sound store gives [].

        Raises `PermissionError` in a namespace's view.
        """
        self._check_operator("verify the store")
        return self._db.read(health.problems) or self._engine.verify()

    def close(self) -> None:
        """Close the store, as the end of a `with` block does. Closing a namespace's view leaves it open."""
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
