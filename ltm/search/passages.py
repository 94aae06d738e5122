"""Following the store's versions and turns, and cutting them into passages, in SQL for any back end."""

import uuid
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple

from ltm.db.database import Transaction
from ltm.ids import fold
from ltm.limits import checked_label, checked_meta
from ltm.memory.memories import Filter, labels_of
from ltm.search import bulk, text

Corpus = Literal["memory", "turn"]

CORPORA: tuple[Corpus, ...] = ("memory", "turn")
IS_TURN = "thread IS NOT NULL AND kind IN ('user', 'assistant')"
SOURCES = {"memory": "versions", "turn": "blocks"}

_IS_ITEM = {"memory": "1 = 1", "turn": IS_TURN}
_BYTES = {"memory": "octet_length(text) + octet_length(meta)", "turn": "octet_length(text)"}
_BATCH_ROWS = 4000
_BATCH_BYTES = 1_000_000


class Cursor(NamedTuple):
    """How far a corpus has been followed. See the table search_cursors."""

    corpus: Corpus
    epoch: str
    item: int
    commit: int
    passages: int
    vectors: int


class Passage(NamedTuple):
    """A stretch of a text. `item` is the row of its version or turn."""

    item: int
    start: int
    stop: int
    size: int
    words: str
    """`size` of them, with spaces between."""
    facets: tuple[str, ...]
    """The filters that it passes for ever."""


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
    return int(tx.value(f"SELECT count(DISTINCT item) FROM {at.corpus}_passages WHERE id > ?", at.vectors))


def read_on(tx: Transaction, at: Cursor, journal: int) -> tuple[list[Passage], Cursor] | None:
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
    found = list((_of_versions if at.corpus == "memory" else _of_turns)(tx, after, last))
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


def to_embed(tx: Transaction, at: Cursor, limit: int) -> list[str]:
    """The next passages that have no vector. A turn is read with its speaker; an erased one is empty."""
    waiting = f"{at.corpus}_passages WHERE id > ? AND id <= ?"
    spans = bulk.select(tx, ["id", "item", "start", "stop"], waiting, at.vectors, at.vectors + limit)
    among, items = tx.among({item for _, item, _, stop in spans if stop})
    lead = "speaker || ': '" if at.corpus == "turn" else "''"
    sources = bulk.select(tx, ["id", lead, "text"], f"{SOURCES[at.corpus]} WHERE id {among}", items)
    rows = {row[0]: row for row in sources}
    return [rows[id][1] + rows[id][2][start:stop] if id in rows else "" for _, id, start, stop in spans]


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


def facets(only: Filter) -> list[str]:
    """Those that a version must have to pass the filter."""
    named = {"agent": only.agent, "brain": only.brain, "author": only.author}
    found = [f"{kind} {fold(checked_label(name, kind))}" for kind, name in named.items() if name]
    return found + labels_of(checked_meta(only.meta) or "{}")


def _resume(tx: Transaction, at: Cursor) -> int:
    """The last row that was looked at. If the newest rows were deleted, their ids may be in use again."""
    sql = f"SELECT id FROM {SOURCES[at.corpus]} WHERE id <= ? AND commit_number <= ? ORDER BY id DESC LIMIT 1"
    return tx.value(sql, at.item, at.commit) or 0


def _of_versions(tx: Transaction, after: int, last: int) -> Iterator[Passage]:
    @cache
    def passed(agent: str, brain: str, author: str, meta: str) -> tuple[str, ...]:
        return f"agent {agent}", f"brain {fold(brain)}", f"author {fold(author)}", *labels_of(meta)

    for item, body, name, keyword, agent, brain, author, meta in bulk.select(
        tx,
        ["v.id", "v.text", "m.name", "m.keyword", "m.agent_key", "m.brain", "v.author", "v.meta"],
        "versions v JOIN memories m ON m.id = v.memory WHERE v.id > ? AND v.id <= ? AND m.erased_at IS NULL",
        *(after, last),
    ):
        title = text.name_words(name if keyword in (None, name) else f"{name} {keyword}")
        yield from _cut(item, body, title, passed(agent, brain, author, meta))


def _of_turns(tx: Transaction, after: int, last: int) -> Iterator[Passage]:
    turns = f"blocks WHERE id > ? AND id <= ? AND {IS_TURN} AND text <> ''"
    for item, body, thread, speaker in bulk.select(
        tx, ["id", "text", "thread", "speaker"], turns, after, last
    ):
        yield from _cut(item, body, [], (f"thread {thread}", f"speaker {speaker}"))


def _cut(item: int, body: str, title: list[str], facets: tuple[str, ...]) -> Iterator[Passage]:
    for start, stop in text.spans(body):
        words = title + text.words(body[start:stop])
        yield Passage(item, start, stop, len(words), " ".join(words), facets)
