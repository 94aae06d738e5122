"""Keeping the indexes up with the store, off the write path.

A batch is read in one transaction and stored in another, and only if the cursor has not moved between
them. So any number of processes may index at once, and a batch that an erase overtook is thrown away.

Words are indexed at once. Vectors take longer, so memories and people's messages go before the other turns.
"""

import atexit
import math
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from weakref import WeakSet

from ltm.db.database import Database, Transaction
from ltm.errors import EmbedderError, StoreError
from ltm.search import exiting, passages
from ltm.search.encoder import Encoder
from ltm.search.index import Index
from ltm.search.passages import CORPORA, Cursor
from ltm.search.sources import Corpus, Passage
from ltm.search.vectors import Vectors

PAUSE = 1.0
"""Seconds for which commits gather before the background indexes them."""

_JOURNAL = 1000
_BRIEF = 1.0
"""A wait of up to so many seconds is skipped, if the backlog would plainly outlast it."""
_CLOSE_SECONDS = 0.5
_GIVE_WAY = 5.0
"""Seconds for which embedding is left to another process, once that has been seen to store vectors."""


class Indexer:
    """Its thread exists only while there is work to do."""

    def __init__(self, db: Database, indexes: Mapping[Corpus, Index], encoder: Encoder) -> None:
        self.encoder = encoder
        self.vectors = Vectors(db, indexes, self._store_vectors)
        self._db = db
        self._indexes = indexes
        self._reading = {corpus: threading.Lock() for corpus in CORPORA}
        self._outdated = set(() if db.read_only else CORPORA)
        self._searched: set[Corpus] = set()
        self._own = threading.local()
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._due = self._urgent = self._stopped = self._wrote = False
        self._steps = 0
        self._giving_way_until = 0.0
        self._pressed = self._memories_wait = False
        self._awaiting: list[Corpus] = []
        self._failure: Exception | None = None
        _indexers.add(self)
        db.on_commit.append(self._on_commit)

    def add_words(self, corpus: Corpus) -> None:
        """Make all that has been written so far findable by keyword."""
        last = self._db.read(lambda tx: passages.last_row(tx, corpus))
        while (reached := self._read_batch(corpus)) is not None and reached < last:
            pass

    def renew_batch(self, corpus: Corpus) -> bool:
        """Give some passages of an older format today's tokens, and say whether more are left."""

        def read(tx: Transaction) -> tuple[str, int, dict[int, Passage], int] | None:
            if not (last := passages.outdated(tx, corpus)):
                return None
            return passages.cursor(tx, corpus).epoch, last, *passages.read_outdated(tx, corpus, last)

        if corpus not in self._outdated or (batch := self._db.read(read)) is None:
            self._outdated.discard(corpus)
            return False
        epoch, last, renewed, left = batch

        def store(tx: Transaction) -> int:
            if (passages.cursor(tx, corpus).epoch, passages.outdated(tx, corpus)) == (epoch, last):
                self._indexes[corpus].put_words(tx, renewed)
                passages.set_outdated(tx, corpus, left)
            return passages.outdated(tx, corpus)

        return self._write(store) > 0

    def wants_renewing(self, corpus: Corpus) -> bool:
        """True once, at the first search, if an older format's passages are left. The thread then starts."""
        if corpus in self._searched or corpus not in self._outdated:
            return False
        self._searched.add(corpus)
        if not self._db.read(lambda tx: passages.outdated(tx, corpus)):
            return False
        with self._changed:
            self._wake(urgent=False)
        return True

    def await_vectors(
        self, corpus: Corpus, timeout: float, on_step: Callable[[], None] | None = None
    ) -> None:
        """Wait until the passages that exist now are embedded, or the time is up."""
        with self._changed:
            self._failure = None
            self._awaiting.append(corpus)
        try:
            self._await(corpus, timeout, on_step)
        finally:
            with self._changed:
                self._awaiting.remove(corpus)

    def close(self) -> None:
        """Stop, leaving a last batch of words indexed, so that a read-only copy has them."""
        if not self._stopped:
            self.stop(_CLOSE_SECONDS)
            for corpus in CORPORA if self._wrote else ():
                with suppress(StoreError):
                    self._read_batch(corpus)
            self.encoder.close()

    def stop(self, patience: float) -> None:
        """A thread that is still inside the embedder after that long ends by itself, and stores nothing."""
        with self._changed:
            self._stopped, thread = True, self._thread
            self._changed.notify_all()
        if thread is not None:
            thread.join(patience)

    def _await(self, corpus: Corpus, timeout: float, on_step: Callable[[], None] | None) -> None:
        deadline, goal = time.monotonic() + timeout, self._cursor(corpus).passages
        while True:
            steps, at = self._steps, self._cursor(corpus)
            if on_step:
                on_step()
            if at.vectors >= min(goal, at.passages):
                return
            with self._changed:
                if self._failure is not None:
                    kind = EmbedderError if isinstance(self._failure, EmbedderError) else StoreError
                    raise kind(str(self._failure)) from self._failure
                self._wake(urgent=True)
                left, needed = (
                    deadline - time.monotonic(),
                    (goal - at.vectors) / self.vectors.rates.get(corpus, math.inf),
                )
                if left <= 0 or (timeout <= _BRIEF and needed > 2 * timeout):
                    return
                if steps == self._steps:
                    self._changed.wait(min(left, PAUSE))

    def _on_commit(self) -> None:
        self._wrote = True
        if not self._due and not getattr(self._own, "writing", False):
            with self._changed:
                self._wake(urgent=False)

    def _wake(self, urgent: bool) -> None:
        if self._stopped:
            return
        self._due = True
        if urgent and not self._urgent:
            self._urgent = True
            self._changed.notify_all()
        if self._thread is None or not self._thread.is_alive():
            self._thread = threading.Thread(target=self._run, name="ltm-indexer", daemon=True)
            self._thread.start()

    def _run(self) -> None:
        while self._take_turn():
            more = True
            while more and not self._stopped:
                failure, chosen = None, self.encoder
                try:
                    with exiting.working():
                        more = any([self._step(corpus) for corpus in CORPORA])  # noqa: C419 (each has a turn)
                except Exception as error:
                    more, failure = False, error
                self._report(failure if chosen is self.encoder else None)

    def _take_turn(self) -> bool:
        with self._changed:
            if self._due:
                self._changed.wait_for(lambda: self._urgent or self._stopped, PAUSE)
            if self._stopped or not self._due:
                self._thread = None
                return False
            self._pressed = self._urgent
            self._due = self._urgent = False
            return True

    def _report(self, failure: Exception | None) -> None:
        with self._changed:
            self._steps += 1
            self._failure = failure or self._failure
            self._changed.notify_all()

    def _step(self, corpus: Corpus) -> bool:
        """Index a batch, and say whether a backlog is left. After a failure, embedding waits to be asked."""
        reached = self._read_batch(corpus)
        last = self._db.read(lambda tx: passages.last_row(tx, corpus))
        outdated = self.renew_batch(corpus)
        backlog = self._failure is None and not self._gives_way(corpus) and self._embed(corpus)
        self._memories_wait = backlog and corpus == "memory"
        return backlog or outdated or (reached is not None and last - reached > _JOURNAL)

    def _gives_way(self, corpus: Corpus) -> bool:
        """Whether a backlog that nobody waits for is left for now.

        Writes need the cores more, and another process that is embedding would do the same batches.
        """
        at, now = self._cursor(corpus), time.monotonic()
        if self.vectors.reached.get(corpus, at.vectors) < at.vectors:
            self._giving_way_until = now + _GIVE_WAY
        self.vectors.reached[corpus] = at.vectors
        crowded = self._db.is_busy or now < self._giving_way_until
        with self._changed:
            if at.vectors == at.passages or self._pressed or self._urgent or not crowded:
                return False
            self._due = True
            return True

    def _read_batch(self, corpus: Corpus) -> int | None:
        """Index the words of one batch. Returns the row reached, or None if there was nothing to do."""

        def read(tx: Transaction) -> tuple[Cursor, tuple[list[Passage], Cursor] | None]:
            at = passages.cursor(tx, corpus)
            return at, passages.read_on(
                tx, at, _JOURNAL, partial(self.encoder.ruler, self.encoder.cutting_for(tx))
            )

        with self._reading[corpus]:
            before, batch = self._db.read(read)
            if batch is None:
                return None
            found, after = batch

            def store(tx: Transaction) -> int:
                at = passages.cursor(tx, corpus)
                if at._replace(vectors=before.vectors) != before:
                    return 0
                if found:
                    self.encoder.claim(tx)
                passages.add(tx, at, found)
                self._indexes[corpus].put_words(tx, dict(enumerate(found, at.passages + 1)))
                passages.advance(tx, after._replace(vectors=at.vectors))
                return after.item

            return self._write(store)

    def _embed(self, corpus: Corpus) -> bool:
        """Embed what is most urgent, and say whether more is waiting. A few turns do not queue."""
        at = self._cursor(corpus)
        queues = corpus == "turn" and at.passages - at.vectors > self.vectors.batch
        if queues and self.vectors.embed_messages(self.encoder):
            return True
        if queues and self._memories_wait and corpus not in self._awaiting:
            return True
        return self.vectors.embed_next(corpus, self.encoder)

    def _store_vectors(self, work: Callable[[Transaction], int]) -> None:
        if not self._stopped:
            self._write(work)

    def _write(self, work: Callable[[Transaction], int]) -> int:
        self._own.writing = True
        try:
            return self._db.write_index(work)
        finally:
            self._own.writing = False

    def _cursor(self, corpus: Corpus) -> Cursor:
        return self._db.read(lambda tx: passages.cursor(tx, corpus))


_indexers: WeakSet[Indexer] = WeakSet()


@atexit.register
def _stop_all() -> None:
    for indexer in list(_indexers):
        indexer.stop(0)
    exiting.wait()
