"""Following the store's versions and turns, and cutting them into passages, in SQL for any back end."""

import uuid
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Literal, NamedTuple

from ltm.backend.database import Row, Transaction
from ltm.backend.memories import Filter, labels_of
from ltm.ids import fold
from ltm.limits import checked_meta
from ltm.search import text

Corpus = Literal["memory", "turn"]

CORPORA: tuple[Corpus, ...] = ("memory", "turn")
IS_TURN = "thread IS NOT NULL AND kind IN ('user', 'assistant')"
SOURCES = {"memory": "versions", "turn": "blocks"}

_IS_ITEM = {"memory": "1 = 1", "turn": IS_TURN}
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
    """`item` is the row of a version or a turn. `facets` are the filters that it passes for ever."""

    item: int
    start: int
    stop: int
    words: list[str]
    facets: tuple[str, ...]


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
    sql = f"SELECT id, octet_length(text) FROM {source} WHERE id > ? AND {_IS_ITEM[at.corpus]} ORDER BY id"
    sizes = tx.rows(f"{sql} LIMIT {_BATCH_ROWS}", after)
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
    rows = [(id, p.item, p.start, p.stop, len(p.words) or 1) for id, p in enumerate(found, at.passages + 1)]
    insert(tx, f"{at.corpus}_passages (id, item, start, stop, size)", rows)


def insert(tx: Transaction, into: str, rows: Sequence[Row]) -> None:
    """Many rows to a statement. One each would queue for the GIL between them, holding up every writer."""
    for start in range(0, len(rows), _BATCH_ROWS):
        some = rows[start : start + _BATCH_ROWS]
        values = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
        tx.change(f"INSERT INTO {into} VALUES {values}", *chain.from_iterable(some))


def advance(tx: Transaction, to: Cursor) -> None:
    tx.change(
        "UPDATE search_cursors SET epoch = ?, item = ?, commit_number = ?, passages = ?, vectors = ? "
        "WHERE corpus = ?",
        *(*to[1:], to.corpus),
    )


def to_embed(tx: Transaction, at: Cursor, limit: int) -> list[str]:
    """The next passages that have no vector. A turn is read with its speaker; an erased one is empty."""
    spans = tx.rows(
        f"SELECT item, start, stop FROM {at.corpus}_passages WHERE id > ? ORDER BY id LIMIT ?",
        *(at.vectors, limit),
    )
    among, items = tx.among({item for item, _, stop in spans if stop})
    lead = "speaker || ': '" if at.corpus == "turn" else "''"
    sql = f"SELECT id, {lead}, text FROM {SOURCES[at.corpus]} WHERE id {among}"
    rows = {row[0]: row for row in tx.rows(sql, items)}
    return [rows[item][1] + rows[item][2][start:stop] if item in rows else "" for item, start, stop in spans]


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
    named = {"agent": only.agent and fold(only.agent), "brain": only.brain and fold(only.brain)}
    found = [f"{kind} {value}" for kind, value in (named | {"author": only.author}).items() if value]
    return found + labels_of(checked_meta(only.meta) or "{}")


def _resume(tx: Transaction, at: Cursor) -> int:
    """The last row that was looked at. If the newest rows were deleted, their ids may be in use again."""
    sql = f"SELECT id FROM {SOURCES[at.corpus]} WHERE id <= ? AND commit_number <= ? ORDER BY id DESC LIMIT 1"
    return tx.value(sql, at.item, at.commit) or 0


def _of_versions(tx: Transaction, after: int, last: int) -> Iterator[Passage]:
    rows: list[Row] = tx.rows(
        "SELECT v.id, v.text, v.meta, v.author, m.agent_key, m.brain, m.name, m.keyword FROM versions v "
        "JOIN memories m ON m.id = v.memory "
        "WHERE v.id > ? AND v.id <= ? AND m.erased_at IS NULL ORDER BY v.id",
        *(after, last),
    )
    labels = cache(labels_of)
    for item, body, meta, author, agent, brain, name, keyword in rows:
        passes = (f"agent {agent}", f"brain {fold(brain)}", f"author {author}", *labels(meta))
        title = text.name_words(name if keyword in (None, name) else f"{name} {keyword}")
        for start, stop in text.spans(body):
            yield Passage(item, start, stop, title + text.words(body[start:stop]), passes)


def _of_turns(tx: Transaction, after: int, last: int) -> Iterator[Passage]:
    sql = (
        f"SELECT id, text, thread, speaker FROM blocks WHERE id > ? AND id <= ? AND {IS_TURN} AND text <> ''"
    )
    for item, body, thread, speaker in tx.rows(f"{sql} ORDER BY id", after, last):
        passes = (f"thread {thread}", f"speaker {speaker}")
        for start, stop in text.spans(body):
            yield Passage(item, start, stop, text.words(body[start:stop]), passes)
