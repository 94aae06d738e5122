"""The one engine behind the searches of memories and of the timeline."""

import math
import time
from collections.abc import Callable
from typing import get_args

from ltm.db.database import Database, Transaction
from ltm.db.patience import unless_held_up
from ltm.db.within import Within
from ltm.errors import InvalidInput
from ltm.limits import checked_count, checked_label, checked_text
from ltm.memory.memories import Filter, View
from ltm.namespaces import Reach
from ltm.records import Block, Hit, Hits, Item, Memory, Mode, Progress
from ltm.search import exiting, memories, passages, turns, words
from ltm.search.choice import RECORD, Choice, EmbedderRecord
from ltm.search.early import Early
from ltm.search.encoder import Encoder
from ltm.search.index import Index, Memories, Query, Turns
from ltm.search.indexer import Indexer
from ltm.search.passages import CORPORA, Cursor
from ltm.search.sources import Corpus
from ltm.search.sqlite import SQLiteIndex
from ltm.timeline import blocks
from ltm.times import AsOf

WAIT = 30.0
"""Seconds for which a search waits, by default, for texts that are not yet embedded."""

_MAX_QUERY = 20_000


class Engine:
    def __init__(self, db: Database, embedder: Choice) -> None:
        chosen = Encoder(embedder)
        db.read(chosen.agree)
        self._db = db
        self._indexes = db.read(lambda tx: {corpus: _open_index(tx, corpus) for corpus in CORPORA})
        self._indexer = Indexer(db, self._indexes, chosen)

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
        def rank(tx: Transaction, asked: Query | None) -> list[Hit[Memory]]:
            scope = Memories(only, View(tx, as_of, only.valid_at), as_of is not None)
            only.sql(scope.view)  # It refuses a bad filter.
            return memories.search(self._indexes["memory"], scope, asked, k, relevant) if asked else []

        with exiting.working():
            return self._search(reach, "memory", query, k, mode, wait, rank)

    def similar(
        self, reach: Reach, memory: Memory, k: int, only: Filter, as_of: AsOf, wait: float
    ) -> Hits[Memory]:
        hits = self.search_memories(reach, memory.text, _checked_k(k) + 1, only, as_of, "vector", wait)
        return Hits([hit for hit in hits if hit.item.id.latest != memory.id.latest][:k], hits.pending)

    def search_turns(
        self,
        reach: Reach,
        query: str,
        k: int,
        thread: str | None,
        speaker: str | None,
        as_of: AsOf,
        mode: Mode,
        wait: float,
        relevant: bool = False,
        said: tuple[int | None, int | None] = (None, None),
    ) -> Hits[Block]:
        def rank(tx: Transaction, asked: Query | None) -> list[Hit[Block]]:
            scope = Turns(
                None if thread is None else list(blocks.lineage(tx, thread)),
                None if speaker is None else checked_label(speaker, "speaker"),
                None if as_of is None else tx.instant(as_of),
                *said,
            )
            if asked is None:
                return []
            chosen = self._indexer.encoder
            return turns.search(
                tx,
                self._indexes["turn"],
                scope,
                asked,
                k,
                relevant,
                lambda topic: chosen.queries(chosen.agree(tx), [topic])[0],
                self._indexer.vectors.early.of_epoch(passages.cursor(tx, "turn").epoch),
            )

        with exiting.working():
            return self._search(reach, "turn", query, k, mode, wait, rank)

    def sync(self, progress: Progress | None = None) -> None:
        for corpus in CORPORA:
            self._indexer.add_words(corpus)
            while self._indexer.renew_batch(corpus):
                pass
        for corpus in CORPORA:
            self._indexer.await_vectors(corpus, math.inf, progress and self._overall(progress))
            self._indexes[corpus].prepare()

    def reindex(self, embedder: Choice = None, progress: Progress | None = None) -> None:
        """Index everything anew. If that is cut short, whoever uses the store next carries it on."""
        chosen = self._indexer.encoder if embedder is None else Encoder(embedder)
        model = chosen.tried(self._db.read(chosen.wanted))

        def clear(tx: Transaction) -> None:
            RECORD.put(tx, "", model)
            for corpus, index in self._indexes.items():
                passages.clear(tx, corpus)
                index.clear(tx)

        self._db.write_index(clear)
        before, self._indexer.encoder = self._indexer.encoder, chosen
        if before is not chosen:
            before.close()
        self.scrub()
        self.sync(progress)

    def verify(self) -> list[str]:
        """What is wrong with the search tables. `reindex` cures all of it."""

        def check(tx: Transaction) -> list[str]:
            cursors = [passages.cursor(tx, corpus) for corpus in CORPORA]
            found = [[*passages.verify(tx, at), *self._indexes[at.corpus].verify(tx, at)] for at in cursors]
            return [f"{problem} Run `brains store reindex`." for problems in found for problem in problems]

        return self._db.read(check)

    def erase(self, tx: Transaction, versions: list[int], blocks: list[int]) -> None:
        """Remove the words and vectors of these rows. `scrub` must follow the commit."""
        for corpus, items in zip(CORPORA, (versions, blocks), strict=True):
            if items:
                tx.hold_index()
                self._indexes[corpus].erase(tx, passages.erase(tx, corpus, items))

    def scrub(self) -> None:
        self._indexer.vectors.early = Early()
        for index in self._indexes.values():
            index.scrub()

    def close(self) -> None:
        self._indexer.close()

    def _search(
        self,
        reach: Reach,
        corpus: Corpus,
        query: str,
        k: int,
        mode: Mode,
        wait: float,
        rank: Callable[[Transaction, Query | None], list[Hit[Item]]],
    ) -> Hits[Item]:
        query = checked_text(query[:_MAX_QUERY] if isinstance(query, str) else query, "query")
        _check_options(k, mode, wait)
        if self._indexer.wants_renewing(corpus):  # One batch is all of a small store.
            unless_held_up(self._db, lambda: self._indexer.renew_batch(corpus), wait)
        by_meaning = mode != "keyword"
        at, model, unread = self._catch_up(reach, corpus, wait, by_meaning)
        asked = None
        if k and at.passages and query.strip():
            terms, meaning = [] if mode == "vector" else words.terms(query), None
            if model and at.vectors:
                meaning = self._indexer.encoder.meaning(model, query, bool(terms) and words.is_foreign(query))
            asked = Query(query, terms, meaning) if terms or meaning else None

        def read(tx: Transaction) -> Hits[Item] | None:
            now = passages.cursor(tx, corpus)
            if now.epoch != at.epoch:
                return None
            return Hits(rank(tx, asked), unread + passages.unembedded(tx, now))

        hits = self._indexes[corpus].read(lambda tx: tx.within(reach, read))
        return self._search(reach, corpus, query, k, mode, wait, rank) if hits is None else hits

    def _catch_up(
        self, reach: Reach, corpus: Corpus, wait: float, by_meaning: bool
    ) -> tuple[Cursor, EmbedderRecord | None, int]:
        """The cursor, the embedder if it is needed, and how many texts could not be indexed at all."""

        def look(tx: Transaction) -> tuple[Cursor, EmbedderRecord | None, bool]:
            at = passages.cursor(tx, corpus)
            return at, self._indexer.encoder.agree(tx) if by_meaning else None, passages.is_behind(tx, at)

        at, model, behind = self._db.read(look)
        if not behind and (not by_meaning or at.vectors == at.passages):
            return at, model, 0
        if model and wait and not self._db.read_only:
            self._indexer.encoder.load(model)
        deadline = time.monotonic() + wait
        if self._db.read_only or not unless_held_up(self._db, lambda: self._indexer.add_words(corpus), wait):
            return at, model, Within(self._db, reach).read(lambda tx: passages.unread(tx, at))
        if by_meaning:
            self._indexer.await_vectors(corpus, max(deadline - time.monotonic(), 0))
        return *self._db.read(look)[:2], 0

    def _overall(self, progress: Progress) -> Callable[[], None]:
        def report() -> None:
            cursors = self._db.read(lambda tx: [passages.cursor(tx, corpus) for corpus in CORPORA])
            progress(sum(at.vectors for at in cursors), sum(at.passages for at in cursors))

        return report


def _open_index(tx: Transaction, corpus: Corpus) -> Index:
    if tx.db.dialect == "postgres":  # Its driver is an extra, and may not be installed.
        from ltm.search.postgres import PostgresIndex

        return PostgresIndex(tx, corpus)
    return SQLiteIndex(tx, corpus)


def _checked_k(k: int) -> int:
    if k is None:
        raise InvalidInput("k must be a whole number, 0 or more, not None.")
    return checked_count(k, "k")


def _check_options(k: int, mode: Mode, wait: float) -> None:
    _checked_k(k)
    if mode not in get_args(Mode):
        raise InvalidInput(f"{mode!r} is not a search mode. Use hybrid, keyword or vector.")
    if not isinstance(wait, int | float) or not wait >= 0:
        raise InvalidInput(f"wait must be a number of seconds, 0 or more, not {wait!r}.")
