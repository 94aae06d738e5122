"""The table of a corpus's vectors. A row holds a chunk of them, as 16-bit integers."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ltm.db.database import Transaction
from ltm.errors import StoreError
from ltm.search import bulk
from ltm.search.embedders import Floats
from ltm.search.passages import Cursor
from ltm.search.sources import Corpus

SCALE = 32767

_CHUNK = 512


def add(tx: Transaction, at: Cursor, vectors: Floats) -> None:
    starts = range(0, len(vectors), _CHUNK)
    chunks = ((start, np.rint(vectors[start : start + _CHUNK] * SCALE).astype("<i2")) for start in starts)
    rows = [(at.vectors + start + len(chunk), len(chunk), chunk.tobytes()) for start, chunk in chunks]
    bulk.insert(tx, f"{at.corpus}_vectors (last, count, vectors)", rows)


def read(tx: Transaction, at: Cursor, after: int, dimension: int) -> Iterator[NDArray[np.int16]]:
    """The vectors of the passages that follow `after`. The `dimension` is 0 if it is not known yet."""
    if after == at.vectors:
        return
    sql = f"SELECT last, count, vectors FROM {at.corpus}_vectors WHERE last > ? ORDER BY last"
    for last, count, chunk in tx.stream(sql, after):
        dimension = dimension or len(chunk) // (2 * count or 1)
        if not last - count <= after < last or len(chunk) != 2 * count * dimension:
            raise damaged(tx)
        yield np.frombuffer(chunk, "<i2").reshape(count, dimension)[after - last :]
        after = last
    if after != at.vectors:
        raise damaged(tx)


def erase(tx: Transaction, corpus: Corpus, passages: Sequence[int]) -> None:
    table = f"{corpus}_vectors"
    holding = f"SELECT last, count, vectors FROM {table} WHERE last >= ? ORDER BY last LIMIT 1"
    left = sorted(passages, reverse=True)
    while left and (row := tx.row(holding, left[-1])):
        last, count, chunk = row
        kept, size = np.frombuffer(chunk, np.uint8).copy(), len(chunk) // count
        while left and left[-1] <= last:
            place = left.pop() - (last - count + 1)
            kept[place * size : (place + 1) * size] = 0
        tx.change(f"UPDATE {table} SET vectors = ? WHERE last = ?", kept.tobytes(), last)


def verify(tx: Transaction, at: Cursor) -> Iterator[str]:
    table = f"{at.corpus}_vectors"
    facts = "coalesce(sum(count), 0), coalesce(max(last), 0), count(DISTINCT 1.0 * length(vectors) / count)"
    if tx.row(f"SELECT {facts} FROM {table}") != (at.vectors, at.vectors, min(at.vectors, 1)):
        yield f"The table {table} does not hold {at.vectors} vectors of one length."


def damaged(tx: Transaction) -> StoreError:
    return StoreError(f"The search tables of {tx.db.name} are damaged. Run `brains store reindex`.")
