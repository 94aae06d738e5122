"""Removing a memory's text for good, with everything that may repeat it."""

import re
from typing import NamedTuple

from ltm.db.database import Transaction
from ltm.ids import MemId
from ltm.memory import memories, statements
from ltm.memory.versions import Author, add_event, refuse_relative
from ltm.timeline import exchanges

_ESCAPE = re.compile(r"\\(u.{4}|.)")
ERASED = "its journal was erased along with a memory"


class Erasure(NamedTuple):
    """The rows of versions and turns that lost their text, and other memories worth a look."""

    versions: list[int]
    blocks: list[int]
    others: list[MemId]


def erase(tx: Transaction, id: MemId, by: Author) -> Erasure:
    refuse_relative(id)
    head = memories.head_of(tx, id, live=False)
    sources = exchanges.sources(tx, head.row)
    in_cycles, cycles = tx.among(exchanges.witnesses(tx, head.row, sources))
    said = tx.column(f"SELECT id FROM blocks WHERE cycle {in_cycles} AND thread IS NOT NULL", cycles)
    turns = sorted(sources | set(said))
    in_turns, turn_ids = tx.among(turns)
    rows = tx.column("SELECT id FROM versions WHERE memory = ?", head.row)

    scratch = tx.rows(f"SELECT namespace, brain, key, value FROM scratch WHERE cycle {in_cycles}", cycles)
    telling = exchanges.words_of_memory(tx, head.row)
    copies = [(space, brain, key) for space, brain, key, value in scratch if telling & _words_in(key, value)]

    if head.erased_at is None:
        add_event(tx, head, "erase", "erased", tx.stamp().at, by)
        tx.change("UPDATE memories SET erased_at = ? WHERE id = ?", tx.stamp().at, head.row)
    tx.change("UPDATE versions SET text = '', meta = '{}' WHERE memory = ?", head.row)
    statements.erase(tx, [head.row])
    for table in ("labels", "links"):
        tx.change(
            f"DELETE FROM {table} WHERE version IN (SELECT id FROM versions WHERE memory = ?)", head.row
        )
    tx.change(f"UPDATE blocks SET text = '' WHERE id {in_turns}", turn_ids)
    tx.change(f"DELETE FROM inbox WHERE block {in_turns}", turn_ids)
    exchanges.hide(tx, head.row, turns)
    tx.change(f"UPDATE blocks SET text = '', data = NULL WHERE cycle {in_cycles}", cycles)
    for table in ("streams", "inbox"):
        tx.change(f"DELETE FROM {table} WHERE cycle {in_cycles}", cycles)
    tx.change_many("DELETE FROM scratch WHERE namespace = ? AND brain = ? AND key = ?", copies)
    tx.change(f"UPDATE cycles SET snapshot = NULL, error = NULL WHERE id {in_cycles}", cycles)
    tx.change(
        f"UPDATE cycles SET state = 'dead', worker = NULL, error = ?, finished_at = ? "
        f"WHERE id {in_cycles} AND state NOT IN ('done', 'dropped')",
        *(ERASED, tx.now, cycles),
    )

    others = tx.rows(
        "SELECT agent, brain, name FROM memories WHERE id <> ? AND erased_at IS NULL AND id IN "
        f"(SELECT memory FROM versions WHERE cycle {in_cycles} UNION "
        f"SELECT memory FROM events WHERE kind = 'mention' AND block {in_turns}) ORDER BY key",
        *(head.row, cycles, turn_ids),
    )
    return Erasure(rows, turns, [MemId(*other) for other in others])


def _words_in(key: str, value: str) -> set[str]:
    """JSON's escapes, such as that of a line break, would run into the word that follows."""
    return exchanges.words(f"{key} {_ESCAPE.sub(' ', value)}")
