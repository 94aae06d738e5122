"""An `LTM` on a stage, whose searches cover the whole store as it stood."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from ltm.db.database import Transaction
from ltm.ids import MemId, key_of
from ltm.memory import memories, versions
from ltm.memory.memories import Filter, View
from ltm.memory.versions import Author
from ltm.namespaces import EVERYTHING, Reach
from ltm.past.stage import Stage, empty_database
from ltm.records import Block, Hit, Hits, Memory, Mode
from ltm.search import Engine
from ltm.search.choice import RECORD
from ltm.store import LTM, view_of
from ltm.times import AsOf, from_micros


def staged(store: LTM, stage: Stage) -> LTM:
    """It reads and writes the stage. It needs no closing."""
    moved = view_of(store, EVERYTHING)
    moved._db, moved._engine = stage.db, _PastEngine(store._engine, stage)
    return view_of(moved, stage.store.reach)


def bring_listed(stage: Stage, filters: dict[str, Any]) -> None:
    """Bring all that `LTM.list` could return with these arguments."""
    asked = dict(filters)
    as_of, after, limit, _ = (asked.pop(name, None) for name in ("as_of", "after", "limit", "namespace"))
    differing = stage.differing

    def read(tx: Transaction) -> list[Memory]:
        most = limit + len(differing) if isinstance(limit, int) else limit
        start = after and MemId.parse(str(after))
        return memories.listing(tx, Filter(**asked), _no_later(tx, stage, as_of), start, most)

    found = stage.store.narrowed(filters.get("namespace")).read(read)
    staged_before = stage.db.read(lambda tx: tx.column("SELECT key FROM memories"))
    stage.bring({*differing, *staged_before, *(key_of(memory.id) for memory in found)})


class _PastEngine(Engine):
    """An assumed text takes its version's place among the hits. Others that differ compete by score."""

    def __init__(self, present: Engine, stage: Stage) -> None:
        self._present = present
        self._stage = stage

    def search_memories(
        self,
        reach: Reach,
        query: str,
        k: int,
        only: Filter,
        as_of: AsOf,
        mode: Mode,
        wait: float,
        relevant: bool = False,
    ) -> Hits[Memory]:
        stage, differing = self._stage, self._stage.differing
        then = stage.store.read(lambda tx: _no_later(tx, stage, as_of))
        found = self._present.search_memories(
            reach, query, k + len(differing), only, then, mode, wait, relevant
        )
        stage.bring({*differing, *(key_of(hit.item.id) for hit in found)})

        def read(tx: Transaction) -> dict[MemId, Memory]:
            view, (among, keys) = (
                View(tx, None if as_of is None else then, only.valid_at),
                tx.among(differing),
            )
            where, parameters = only.sql(view)
            return {each.id: each for each in view.select(f"m.key {among} AND {where}", keys, *parameters)}

        own = stage.db.read(lambda tx: tx.within(reach, read))
        scored = {hit.item.id: hit for hit in self._among([*own.values()], query, mode, wait, relevant)}
        hits = []
        for hit in found:
            if key_of(hit.item.id) not in differing:
                hits.append(hit)
            elif hit.item.id in own:
                spans = scored.pop(hit.item.id).spans if hit.item.id in scored else ()
                hits.append(replace(hit, item=own[hit.item.id], spans=spans))
        return Hits(sorted([*hits, *scored.values()], key=lambda hit: -hit.score)[:k], found.pending)

    def search_turns(
        self,
        reach: Reach,
        query: str,
        k: int,
        thread: str | None,
        speaker: str | None,
        as_of: AsOf,
        *more: Any,
    ) -> Hits[Block]:
        return self._present.search_turns(
            reach, query, k, thread, speaker, from_micros(self._stage.now), *more
        )

    def _among(
        self, texts: Sequence[Memory], query: str, mode: Mode, wait: float, relevant: bool
    ) -> list[Hit[Memory]]:
        """Search a store that has only these, with the real one's embedder."""
        if not texts:
            return []
        store, encoder = self._stage.store.db, self._present._indexer.encoder
        embedder = store.read(lambda tx: RECORD.get(tx, ""))

        def fill(tx: Transaction) -> None:
            if embedder:
                RECORD.put(tx, "", embedder)
            for number, memory in enumerate(texts):
                id = MemId(f"A{number}", memory.id.brain, memory.id.name.partition("~")[0])
                versions.create(tx, id, memory.text, Author(memory.author))

        with closing(empty_database(store)) as db:
            db.write(fill)
            engine = Engine(db, None)
            engine._indexer.encoder = encoder
            try:
                hits = engine.search_memories(
                    EVERYTHING, query, len(texts), Filter(), None, mode, wait, relevant
                )
            finally:
                engine._indexer.stop(wait)
        return [replace(hit, item=texts[int(hit.item.id.agent[1:])]) for hit in hits]


def _no_later(tx: Transaction, stage: Stage, as_of: AsOf) -> AsOf:
    return from_micros(stage.now if as_of is None else min(stage.now, tx.instant(as_of)))
