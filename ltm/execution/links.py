"""The trail of who saw what, as pairs: what `why` and `impact` walk along.

`trail` answers with sets, which is all that erasing needs. These functions read the same records, and keep
which end goes with which, and when. Versions, turns and cycles are known by the ids of their rows.
"""

from collections.abc import Collection
from typing import NamedTuple

from ltm.db.database import Row, Transaction


class Link(NamedTuple):
    """Something went from `source` to `target` in this `commit`, which is 0 for a cycle's very start."""

    source: int
    target: int
    commit: int


class Place(NamedTuple):
    """Where a turn is. If a `cycle` said it, `asker` is the cycle that sent that one its message."""

    turn: int
    namespace: str
    thread: str
    commit: int
    cycle: int | None
    asker: int | None


_SEEN = (
    "SELECT v.id, s.cycle, s.commit_number FROM sights s "
    "JOIN versions v ON v.memory = s.memory AND v.version = s.version"
)
_WRITTEN = "SELECT c.id, v.id, v.commit_number FROM versions v JOIN cycles c ON c.id = v.cycle"
_COPIED = (
    "SELECT old.id, v.id, v.commit_number FROM versions v "
    "JOIN versions old ON old.memory = v.memory AND old.version = v.copy_of"
)
_LEARNED = (
    "SELECT e.block, v.id, v.commit_number FROM events e JOIN versions v ON v.memory = e.memory "
    "AND v.version = e.version AND v.commit_number = e.commit_number AND v.cycle IS NULL "
    "AND e.kind = 'mention' AND e.block IS NOT NULL"
)
_BY_JOB = (
    "JOIN job_memories w ON w.job = s.job AND w.wrote = 1 JOIN jobs j ON j.id = w.job JOIN versions v "
    "ON v.memory = w.memory AND v.version = w.version AND v.cycle IS NULL AND v.committed_at > j.started_at"
)
_TURN_BESIDE = f"SELECT s.block, v.id, v.commit_number FROM job_turns s {_BY_JOB}"
_VERSION_BESIDE = (
    "SELECT shown.id, v.id, v.commit_number FROM versions shown JOIN job_memories s "
    f"ON s.memory = shown.memory AND s.version = shown.version AND s.wrote = 0 {_BY_JOB}"
)
_TAKEN = "SELECT message, id, 0 FROM cycles"
_SCRATCH = "SELECT writer, cycle, commit_number FROM scratch_reads"
_PLACES = (
    "SELECT b.id, b.namespace, b.thread, b.commit_number, c.id, "
    "(SELECT asked.cycle FROM blocks asked WHERE asked.id = c.message) "
    "FROM blocks b LEFT JOIN cycles c ON c.id = b.cycle"
)


def to_readers(tx: Transaction, versions: Collection[int]) -> list[Link]:
    """From each version to the cycles that were shown it."""
    return _links(tx, _SEEN, "v.id", versions)


def from_versions_shown(tx: Transaction, cycles: Collection[int]) -> list[Link]:
    return _links(tx, _SEEN, "s.cycle", cycles)


def to_versions_written(tx: Transaction, cycles: Collection[int]) -> list[Link]:
    return _links(tx, _WRITTEN, "v.cycle", cycles)


def from_writers(tx: Transaction, versions: Collection[int]) -> list[Link]:
    return _links(tx, _WRITTEN, "v.id", versions)


def to_copies(tx: Transaction, versions: Collection[int]) -> list[Link]:
    """From each version to the later ones that took over its text, as a restore does."""
    return _links(tx, _COPIED, "old.id", versions)


def from_originals(tx: Transaction, versions: Collection[int]) -> list[Link]:
    return _links(tx, _COPIED, "v.id", versions)


def to_facts(tx: Transaction, turns: Collection[int]) -> list[Link]:
    """From each turn to the versions that the compactor took from it."""
    return _links(tx, _LEARNED, "e.block", turns)


def from_turns_compacted(tx: Transaction, versions: Collection[int]) -> list[Link]:
    return _links(tx, _LEARNED, "v.id", versions)


def to_facts_beside_turns(tx: Transaction, turns: Collection[int]) -> list[Link]:
    """From each turn to all that the compactor wrote while it had that in front of it."""
    return _links(tx, _TURN_BESIDE, "s.block", turns)


def from_turns_beside(tx: Transaction, versions: Collection[int]) -> list[Link]:
    return _links(tx, _TURN_BESIDE, "v.id", versions)


def to_facts_beside_versions(tx: Transaction, versions: Collection[int]) -> list[Link]:
    """From each version to all that the compactor wrote while it had that in front of it."""
    return _links(tx, _VERSION_BESIDE, "shown.id", versions)


def from_versions_beside(tx: Transaction, versions: Collection[int]) -> list[Link]:
    return _links(tx, _VERSION_BESIDE, "v.id", versions)


def to_takers(tx: Transaction, turns: Collection[int]) -> list[Link]:
    """From each turn to the cycles whose message it was."""
    return _links(tx, _TAKEN, "message", turns)


def from_messages(tx: Transaction, cycles: Collection[int]) -> list[Link]:
    return _links(tx, _TAKEN, "id", cycles)


def to_scratch_readers(tx: Transaction, cycles: Collection[int]) -> list[Link]:
    """From each cycle to those that read a scratchpad's value as it had left it."""
    return _links(tx, _SCRATCH, "writer", cycles)


def from_scratch_writers(tx: Transaction, cycles: Collection[int]) -> list[Link]:
    return _links(tx, _SCRATCH, "cycle", cycles)


def places_of(tx: Transaction, turns: Collection[int]) -> list[Place]:
    return [Place(*row) for row in _rows(tx, _PLACES, "b.thread IS NOT NULL AND b.id", turns)]


def turns_said(tx: Transaction, cycles: Collection[int]) -> list[Place]:
    """What these cycles said and sent."""
    return [Place(*row) for row in _rows(tx, _PLACES, "b.thread IS NOT NULL AND b.cycle", cycles)]


def from_turns_shown(tx: Transaction, cycles: Collection[int]) -> list[Link]:
    """To each cycle from the turns that it was shown, in its window or otherwise."""
    sql = (
        "SELECT b.id, r.cycle, r.commit_number FROM readings r JOIN blocks b ON b.namespace = r.namespace "
        "AND b.thread = r.thread AND b.id BETWEEN r.first_block AND r.last_block"
    )
    # Namespaces have an index of their own. `length` keeps SQLite from reading every shared thread's rows.
    shared = _links(tx, sql, "length(r.namespace) = 0 AND r.cycle", cycles)
    return shared + _links(tx, sql, "r.namespace <> '' AND b.namespace <> '' AND r.cycle", cycles)


def _links(tx: Transaction, sql: str, column: str, ids: Collection[int]) -> list[Link]:
    return [Link(*row) for row in _rows(tx, sql, column, ids)]


def _rows(tx: Transaction, sql: str, column: str, ids: Collection[int]) -> list[Row]:
    among, wanted = tx.among(ids)
    return sorted(tx.rows(f"{sql} WHERE {column} {among}", wanted)) if ids else []
