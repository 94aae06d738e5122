"""The tables of passages, and how far they have followed the store's versions and turns."""

import uuid
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ltm.db.database import Row, Transaction
from ltm.search import bulk, sources
from ltm.search.sources import IS_TURN, Corpus, Passage, RulerFor

CORPORA: tuple[Corpus, ...] = ("memory", "turn")
SOURCES = {"memory": "versions", "turn": "blocks"}

_IS_ITEM = {"memory": "1 = 1", "turn": IS_TURN}
_BYTES = {"memory": "octet_length(text) + octet_length(meta)", "turn": "octet_length(text)"}
_BATCH_ROWS = 4000
_BATCH_BYTES = 1_000_000
_BATCH_RENEWED = 1000


class Cursor(NamedTuple):
    """How far a corpus has been followed. See the table search_cursors."""

    corpus: Corpus
    epoch: str
    item: int
    commit: int
    passages: int
    vectors: int


def cursor(tx: Transaction, corpus: Corpus) -> Cursor:
    sql = "SELECT corpus, epoch, item, commit_number, passages, vectors FROM search_cursors WHERE corpus = ?"
    return Cursor(*tx.rows(sql, corpus)[0])


def last_row(tx: Transaction, corpus: Corpus) -> int:
    return tx.value(f"SELECT max(id) FROM {SOURCES[corpus]}") or 0


def is_behind(tx: Transaction, at: Cursor) -> bool:
    """Whether there is an item that has not been looked at."""
    sql = f"SELECT 1 FROM {SOURCES[at.corpus]} WHERE id > ? AND {_IS_ITEM[at.corpus]} LIMIT 1"
    return tx.row(sql, _resume(tx, at)) is not None


def unread(tx: Transaction, at: Cursor) -> int:
    """How many items have no passages yet."""
    sql = f"SELECT count(*) FROM {SOURCES[at.corpus]} WHERE id > ? AND {_IS_ITEM[at.corpus]}"
    return int(tx.value(sql, _resume(tx, at)))


def unembedded(tx: Transaction, at: Cursor) -> int:
    """How many items have a passage without a vector."""
    if at.vectors == at.passages:
        return 0
    waiting = f"SELECT item FROM {at.corpus}_passages WHERE id > ?"
    return int(tx.value(f"SELECT count(*) FROM {SOURCES[at.corpus]} WHERE id IN ({waiting})", at.vectors))


def read_on(
    tx: Transaction, at: Cursor, journal: int, ruler_for: RulerFor
) -> tuple[list[Passage], Cursor] | None:
    """The next batch, and the cursor after it. Up to `journal` other blocks are not worth a write."""
    source, after = SOURCES[at.corpus], _resume(tx, at)
    rows = f"SELECT id, {_BYTES[at.corpus]} AS size FROM {source} WHERE id > ? AND {_IS_ITEM[at.corpus]}"
    sizes = bulk.select(tx, ["id", "size"], f"({rows} ORDER BY id LIMIT {_BATCH_ROWS}) batch", after)
    last, room = last_row(tx, at.corpus), _BATCH_BYTES
    if not sizes and last - after <= journal:
        return None
    for count, (row, size) in enumerate(sizes, 1):
        if (room := room - size) < 0 or count == _BATCH_ROWS:
            last = row
            break
    texts = sources.between(tx, at.corpus, after, last)
    ruler = ruler_for(sources.longest(texts))
    found = [passage for text in texts for passage in text.cut(ruler)]
    commit = tx.value(f"SELECT commit_number FROM {source} WHERE id = ?", last)
    return found, at._replace(item=last, commit=commit, passages=at.passages + len(found))


def add(tx: Transaction, at: Cursor, found: Sequence[Passage]) -> None:
    rows = [(id, p.item, p.start, p.stop, p.size or 1) for id, p in enumerate(found, at.passages + 1)]
    bulk.insert(tx, f"{at.corpus}_passages (id, item, start, stop, size)", rows)


def advance(tx: Transaction, to: Cursor) -> None:
    tx.change(
        "UPDATE search_cursors SET epoch = ?, item = ?, commit_number = ?, passages = ?, vectors = ? "
        "WHERE corpus = ?",
        *(*to[1:], to.corpus),
    )


def next_to_embed(tx: Transaction, at: Cursor, limit: int) -> list[Row]:
    """The id, item, start and stop of the first passages that have no vector."""
    return _spans(tx, at.corpus, at.vectors, at.vectors + limit)


def of_messages(tx: Transaction, after: int, limit: int) -> list[Row]:
    """The same, of the first passages after an id that are in a person's message to a brain."""
    return tx.rows(
        "SELECT p.id, p.item, p.start, p.stop FROM turn_passages p JOIN blocks b ON b.id = p.item "
        "WHERE p.id > ? AND b.kind = 'user' AND b.recipient IS NOT NULL ORDER BY p.id LIMIT ?",
        *(after, limit),
    )


def to_embed(tx: Transaction, corpus: Corpus, spans: list[Row], ruler_for: RulerFor) -> list[str]:
    """The text of each of those passages, after its speaker or heading. An erased one is empty."""
    texts = sources.of_items(tx, corpus, {item for _, item, _, stop in spans if stop})
    ruler = ruler_for(sources.longest(list(texts.values())))
    return [
        texts[item].to_embed(ruler, start, stop) if item in texts else "" for _, item, start, stop in spans
    ]


def spans_of(tx: Transaction, corpus: Corpus, ids: Sequence[int]) -> dict[int, tuple[int, int]]:
    among, parameter = tx.among(ids)
    rows = tx.rows(f"SELECT id, start, stop FROM {corpus}_passages WHERE id {among}", parameter)
    return {id: (start, stop) for id, start, stop in rows}


def text_of(tx: Transaction, id: int) -> str:
    """The text of a passage of a memory."""
    text = "substr(v.text, CAST(p.start + 1 AS INTEGER), CAST(p.stop - p.start AS INTEGER))"
    sql = f"SELECT {text} FROM memory_passages p JOIN versions v ON v.id = p.item WHERE p.id = ?"
    return str(tx.value(sql, id))


def outdated(tx: Transaction, corpus: Corpus) -> int:
    """The passages up to this id have only the tokens that format 1 made."""
    return int(tx.value("SELECT outdated FROM search_cursors WHERE corpus = ?", corpus))


def read_outdated(tx: Transaction, corpus: Corpus, last: int) -> tuple[dict[int, Passage], int]:
    """A batch that ends at `last`, by id and with today's tokens, and the id before it."""
    before = max(last - _BATCH_RENEWED, 0)
    spans = _spans(tx, corpus, before, last)
    texts = sources.of_items(tx, corpus, {item for _, item, _, _ in spans})
    return {id: texts[item].passage(start, stop) for id, item, start, stop in spans if item in texts}, before


def set_outdated(tx: Transaction, corpus: Corpus, last: int) -> None:
    """With the last batch, a new epoch makes every process read the tokens anew."""
    tx.change("UPDATE search_cursors SET outdated = ? WHERE corpus = ?", last, corpus)
    if not last:
        advance(tx, cursor(tx, corpus)._replace(epoch=uuid.uuid4().hex))


def erase(tx: Transaction, corpus: Corpus, items: Sequence[int]) -> list[int]:
    """Blank the passages of these items, and return their ids. Work that is under way is voided."""
    among, parameter = tx.among(items)
    ids = tx.column(f"SELECT id FROM {corpus}_passages WHERE item {among}", parameter)
    among, parameter = tx.among(ids)
    tx.change(f"UPDATE {corpus}_passages SET start = 0, stop = 0, size = 0 WHERE id {among}", parameter)
    advance(tx, cursor(tx, corpus)._replace(epoch=uuid.uuid4().hex))
    return ids


def clear(tx: Transaction, corpus: Corpus) -> None:
    tx.change(f"DELETE FROM {corpus}_passages")
    advance(tx, Cursor(corpus, uuid.uuid4().hex, 0, 0, 0, 0))
    set_outdated(tx, corpus, 0)


def verify(tx: Transaction, at: Cursor) -> Iterator[str]:
    table = f"{at.corpus}_passages"
    if tx.row(f"SELECT count(*), coalesce(max(id), 0) FROM {table}") != (at.passages, at.passages):
        yield f"The table {table} does not hold the {at.passages} passages that were indexed."
    if missing := tx.value(
        f"SELECT count(*) FROM {SOURCES[at.corpus]} WHERE id <= ? AND {_IS_ITEM[at.corpus]} AND text <> '' "
        f"AND id NOT IN (SELECT item FROM {table} WHERE size > 0)",
        _resume(tx, at),
    ):
        yield f"{missing} of the {SOURCES[at.corpus]} cannot be found by search."


def _spans(tx: Transaction, corpus: Corpus, after: int, last: int) -> list[Row]:
    rows = f"{corpus}_passages WHERE id > ? AND id <= ?"
    return bulk.select(tx, ["id", "item", "start", "stop"], rows, after, last)


def _resume(tx: Transaction, at: Cursor) -> int:
    """The last row that was looked at. If the newest rows were deleted, their ids may be in use again."""
    sql = f"SELECT id FROM {SOURCES[at.corpus]} WHERE id <= ? AND commit_number <= ? ORDER BY id DESC LIMIT 1"
    with tx.unconfined():
        return tx.value(sql, at.item, at.commit) or 0
