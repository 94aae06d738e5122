"""Who saw what: each function follows one link between memories, turns, scratchpads and cycles.

These records outlast `prune` and `erase`. They say that a cycle had something in front of it, and not that
it made use of it. Memories, turns and cycles are known by the ids of their rows.
"""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable
from typing import NamedTuple

from ltm.db.database import Transaction
from ltm.timeline.blocks import END


class Reading(NamedTuple):
    """A cycle was shown turns of one thread, from the `first` to the `last`, or a summary of them."""

    cycle: int
    first: int
    last: int


class Readers:
    """The cycles that were shown turns of one thread.

    Each reading is given out once, so a walk along a long conversation costs its length, and not the square.
    Those that ended before the earliest turn that is asked for are never read.
    """

    def __init__(self, tx: Transaction, namespace: str, thread: str) -> None:
        self._tx = tx
        self._thread = (namespace, thread)
        self._loaded_from = END
        self._by_length: dict[int, list[tuple[int, ...]]] = {}

    def take(self, turn: int) -> dict[int, int]:
        """Which cycles were shown this turn, in which commit, by readings that no earlier call used."""
        if turn < self._loaded_from:
            self._load(turn)
        found: dict[int, int] = {}
        for longest, readings in self._by_length.items():
            near = slice(bisect_left(readings, (turn - longest,)), bisect_right(readings, (turn + 1,)))
            for _, last, cycle, commit in readings[near]:
                if last >= turn:
                    found[cycle] = min(commit, found.get(cycle, commit))
            readings[near] = [reading for reading in readings[near] if reading[1] < turn]
        return found

    def _load(self, turn: int) -> None:
        rows = self._tx.rows(
            "SELECT first_block, last_block, cycle, commit_number FROM readings "
            "WHERE namespace = ? AND thread = ? AND last_block >= ? AND last_block < ?",
            *(*self._thread, turn, self._loaded_from),
        )
        self._loaded_from = turn
        for row in sorted(rows):
            insort(self._by_length.setdefault(2 ** (row[1] - row[0]).bit_length(), []), row)


def writers_of(tx: Transaction, memory: int) -> set[int]:
    """The cycles that wrote a version of the memory."""
    return set(tx.column("SELECT cycle FROM versions WHERE memory = ? AND cycle IS NOT NULL", memory))


def readers_of(tx: Transaction, memory: int) -> set[int]:
    """The cycles that were shown a version of the memory."""
    return set(tx.column("SELECT cycle FROM sights WHERE memory = ?", memory))


def forgetters_of(tx: Transaction, memory: int) -> set[int]:
    sql = "SELECT cycle FROM events WHERE memory = ? AND kind = 'forget' AND cycle IS NOT NULL"
    return set(tx.column(sql, memory))


def sources_of(tx: Transaction, memory: int) -> set[int]:
    """The turns that led to a version or a mention of the memory."""
    return set(
        tx.column(
            "SELECT block FROM events WHERE memory = ? AND kind = 'mention' AND block IS NOT NULL UNION "
            "SELECT c.message FROM versions v JOIN cycles c ON c.id = v.cycle WHERE v.memory = ?",
            *(memory, memory),
        )
    )


def memories_from(tx: Transaction, turns: Iterable[int]) -> list[tuple[int, int]]:
    """Each of these turns that was a source of a memory, paired with that memory."""
    among, ids = tx.among(turns)
    return tx.rows(
        f"SELECT block, memory FROM events WHERE kind = 'mention' AND block {among} UNION "
        f"SELECT c.message, v.memory FROM cycles c JOIN versions v ON v.cycle = c.id WHERE c.message {among}",
        *(ids, ids),
    )


def takers_of(tx: Transaction, turns: Iterable[int]) -> set[int]:
    """The cycles whose message was one of these turns."""
    return _follow(tx, "SELECT id FROM cycles WHERE message", turns)


def speakers_of(tx: Transaction, turns: Iterable[int]) -> set[int]:
    """The cycles that said or sent these turns."""
    return _follow(tx, "SELECT cycle FROM blocks WHERE cycle IS NOT NULL AND id", turns)


def messages_of(tx: Transaction, cycles: Iterable[int]) -> dict[int, int]:
    """For each cycle, the turn that it handled."""
    among, ids = tx.among(cycles)
    return dict(tx.rows(f"SELECT id, message FROM cycles WHERE id {among}", ids))


def said_by(tx: Transaction, cycles: Iterable[int]) -> set[int]:
    """The turns that these cycles said or sent."""
    return _follow(tx, "SELECT id FROM blocks WHERE thread IS NOT NULL AND cycle", cycles)


def written_by(tx: Transaction, cycles: Iterable[int]) -> set[int]:
    """The memories of which these cycles wrote a version."""
    return _follow(tx, "SELECT memory FROM versions WHERE cycle", cycles)


def memories_shown_to(tx: Transaction, cycles: Iterable[int]) -> set[int]:
    return _follow(tx, "SELECT memory FROM sights WHERE cycle", cycles)


def readings_of(tx: Transaction, cycles: Iterable[int]) -> list[Reading]:
    """The stretches of threads that these cycles were shown."""
    among, ids = tx.among(cycles)
    sql = f"SELECT cycle, first_block, last_block FROM readings WHERE cycle {among}"
    return [Reading(*row) for row in tx.rows(sql, ids)]


def scratch_readers_of(tx: Transaction, cycles: Iterable[int]) -> set[int]:
    """The cycles that read a scratchpad's value as one of these had left it."""
    return _follow(tx, "SELECT cycle FROM scratch_reads WHERE writer", cycles)


def scratch_writers_for(tx: Transaction, cycles: Iterable[int]) -> set[int]:
    """The cycles that wrote the scratchpad's values that these read."""
    return _follow(tx, "SELECT writer FROM scratch_reads WHERE cycle", cycles)


def scratch_listers(tx: Transaction, brain: str) -> set[int]:
    """The cycles that listed the keys of this brain's scratchpad. Only their journals record that."""
    sql = "SELECT cycle FROM blocks WHERE speaker = ? AND text = 'scratch.keys' AND thread IS NULL"
    return set(tx.column(sql, brain))


def _follow(tx: Transaction, sql: str, ids: Iterable[int]) -> set[int]:
    among, wanted = tx.among(ids := list(ids))
    return set(tx.column(f"{sql} {among}", wanted)) if ids else set()
