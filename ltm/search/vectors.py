"""Embedding passages, in batches that are sized to take a moment each."""

import time
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from ltm.db.database import Database, Row, Transaction
from ltm.search import early, passages
from ltm.search.choice import RECORD, EmbedderRecord
from ltm.search.early import Early
from ltm.search.embedders import Floats
from ltm.search.encoder import Encoder
from ltm.search.index import Index
from ltm.search.passages import Cursor
from ltm.search.sources import Corpus

_ENCODE_SECONDS = 0.25
"""A larger batch would embed a little faster, but what is more urgent waits for it."""
_STORE_SECONDS = 0.25
"""While a batch is stored, an erase waits, and on SQLite every other write."""
_BATCH_LIMITS = (16, 4096)

Write = Callable[[Callable[[Transaction], int]], None]


class Vectors:
    """The indexer's thread calls it. `batch` is the number of passages that it will take next."""

    def __init__(self, db: Database, indexes: Mapping[Corpus, Index], write: Write) -> None:
        self.batch = _BATCH_LIMITS[0]
        self.early = Early()
        self.rates: dict[Corpus, float] = {}
        """Passages a second, in the last batch that was large enough to tell."""
        self.reached: dict[Corpus, int] = {}
        """How many vectors each corpus had when this process last stored some, or looked."""
        self._db = db
        self._indexes = indexes
        self._write = write

    def embed_next(self, corpus: Corpus, encoder: Encoder) -> bool:
        """Embed and store the first passages that have no vector, and say whether more were waiting."""

        def read(tx: Transaction) -> tuple[Cursor, EmbedderRecord, list[int], list[str]] | None:
            at = passages.cursor(tx, corpus)
            if at.vectors == at.passages:
                return None
            model, spans = encoder.agree(tx), passages.next_to_embed(tx, at, self.batch)
            texts = passages.to_embed(tx, corpus, spans, partial(encoder.ruler, model))
            return at, model, [span[0] for span in spans], texts

        if (batch := self._db.read(read)) is None:
            return False
        before, model, ids, texts = batch
        known = self.early.of_epoch(before.epoch).found if corpus == "turn" else {}
        new = [text for id, text in zip(ids, texts, strict=True) if id not in known]
        vectors = self._encode(corpus, encoder, model, new) if new else np.empty(0, np.float32)
        if len(new) < len(ids):
            made = iter(vectors)
            vectors = np.array([known[id][1] if id in known else next(made) for id in ids])
        self._write(partial(self._store, before, encoder, model, vectors))
        if known:
            self.early = self.early.after(ids[-1])
        return before.vectors + len(ids) < before.passages

    def embed_messages(self, encoder: Encoder) -> bool:
        """Embed some of people's messages ahead of the other turns, and say whether more may be waiting.

        Not before a first batch is stored: until then another process may still choose the store's embedder.
        """
        limit = self.batch

        def read(tx: Transaction) -> tuple[Early, EmbedderRecord, list[Row], list[str]]:
            at, model = passages.cursor(tx, "turn"), encoder.agree(tx)
            so_far, spans = self.early.of_epoch(at.epoch).after(at.vectors), []
            if at.vectors and len(so_far.found) < early.MOST:
                spans = passages.of_messages(tx, max(so_far.looked_at, at.vectors), limit)
                so_far = so_far._replace(looked_at=spans[-1][0] if len(spans) == limit else at.passages)
            return so_far, model, spans, passages.to_embed(tx, "turn", spans, partial(encoder.ruler, model))

        so_far, model, spans, texts = self._db.read(read)
        vectors = self._encode("turn", encoder, model, texts) if spans else ()
        made = {id: (turn, vector) for (id, turn, *_), vector in zip(spans, vectors, strict=True)}
        self.early = so_far._replace(found=so_far.found | made)
        return len(spans) == limit

    def _encode(self, corpus: Corpus, encoder: Encoder, model: EmbedderRecord, texts: list[str]) -> Floats:
        encoder.load(model)
        started = time.monotonic()
        vectors = encoder.passages(model, texts)
        vectors[np.array([not text.strip() for text in texts])] = 0
        if len(texts) >= _BATCH_LIMITS[0]:
            self.rates[corpus] = _rate(len(texts), started)
        self.batch = _fitting(len(texts), started, _ENCODE_SECONDS)
        return vectors

    def _store(
        self, before: Cursor, encoder: Encoder, model: EmbedderRecord, vectors: Floats, tx: Transaction
    ) -> int:
        """Unless another process has got there first, or has chosen another embedder for a new store."""
        at = passages.cursor(tx, before.corpus)
        if (at.epoch, at.vectors) == (before.epoch, before.vectors) and encoder.agree(tx).name == model.name:
            RECORD.put(tx, "", model._replace(dimension=vectors.shape[1]))
            started = time.monotonic()
            self._indexes[at.corpus].add_vectors(tx, at, vectors)
            tx.flush()
            self.batch = min(self.batch, _fitting(len(vectors), started, _STORE_SECONDS))
            passages.advance(tx, at._replace(vectors=at.vectors + len(vectors)))
            self.reached[at.corpus] = at.vectors + len(vectors)
        return 0


def _rate(count: int, started: float) -> float:
    return count / max(time.monotonic() - started, 1e-6)


def _fitting(count: int, started: float, seconds: float) -> int:
    """The size for the next batch, given one of `count` passages that has taken from `started` until now."""
    return int(np.clip(min(_rate(count, started) * seconds, count * 4), *_BATCH_LIMITS))
