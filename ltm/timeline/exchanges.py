"""Putting the turns that give away a forgotten memory out of sight, wholly or in part."""

from collections.abc import Iterable
from itertools import groupby

from ltm.db.database import Transaction
from ltm.execution import trail
from ltm.memory import copies
from ltm.memory.secret import Secret
from ltm.memory.words import stems, words_of
from ltm.timeline import gaps
from ltm.timeline.gaps import Gap

ERASED = 0
"""In place of a memory, for a turn that was erased. No `unforget` brings that back."""

_FORGOTTEN_MEANWHILE = (
    "e.kind = 'forget' AND e.cause = 'forgotten' AND e.id > COALESCE((SELECT id FROM events WHERE "
    "committed_at < (SELECT started_at FROM cycles WHERE id = ?) ORDER BY id DESC LIMIT 1), 0)"
)
_ANYTHING_FORGOTTEN = (
    "SELECT 1 WHERE EXISTS (SELECT 1 FROM hidden WHERE block = (SELECT message FROM cycles WHERE id = ?)) "
    f"OR EXISTS (SELECT 1 FROM events e WHERE {_FORGOTTEN_MEANWHILE})"
)
"""Every cycle that speaks asks this. It has no join, which PostgreSQL might begin with all the memories."""


def hide(tx: Transaction, memory: int, blocks: Iterable[int]) -> None:
    _hide(tx, memory, dict.fromkeys(blocks))


def hide_copies(tx: Transaction, memory: int, at: int | None = None) -> None:
    """Hide each turn that carries the memory. One that is the source of another keeps that part in sight."""
    found = copies.of_memory(tx, memory)
    others = _other_facts(tx, found.turns)
    among, ids = tx.among(others)
    shared = tx.rows(f"SELECT id, text FROM blocks WHERE id {among}", ids)
    parts = {id: _parts_about(found.secret, text, others[id]) for id, text in shared}
    _hide(tx, memory, dict.fromkeys(found.turns) | parts, at)


def hide_late_replies(tx: Transaction, cycle: int) -> None:
    """A cycle may speak of a memory that was forgotten while its message waited, or while it ran."""
    with tx.unconfined():
        if not tx.row(_ANYTHING_FORGOTTEN, cycle, cycle):
            return
    in_message = "SELECT h.memory FROM cycles c JOIN hidden h ON h.block = c.message WHERE c.id = ?"
    for memory in set(tx.column(in_message, cycle)) - {ERASED}:
        hide(tx, memory, _repeating(tx, cycle, memory))
    for memory in tx.column(
        "SELECT e.memory FROM events e JOIN memories m ON m.id = e.memory AND m.expires_at = e.expires_at "
        f"WHERE {_FORGOTTEN_MEANWHILE}",
        cycle,
    ):
        if _repeating(tx, cycle, memory):  # Only the trail can tell whether the cycle had seen it.
            hide_copies(tx, memory)


def _repeating(tx: Transaction, cycle: int, memory: int) -> list[int]:
    """The cycle's turns that have the memory's words, and are not hidden for that yet."""
    secret = copies.secret_of(tx, memory)
    said = tx.rows(
        "SELECT id, text FROM blocks b WHERE cycle = ? AND thread IS NOT NULL "
        "AND NOT EXISTS (SELECT 1 FROM hidden h WHERE h.block = b.id AND h.memory = ?)",
        *(cycle, memory),
    )
    return [id for id, text in said if secret.is_repeated_in(secret.overlap(text))]


def _hide(tx: Transaction, memory: int, parts: dict[int, list[Gap] | None], at: int | None = None) -> None:
    """For each turn, the parts to hide, or None for all of it. They go at this commit, or else `at`."""
    tx.change_many(
        "INSERT INTO hidden (block, memory, at, gaps) VALUES (?, ?, ?, ?) "
        "ON CONFLICT (block, memory) DO UPDATE SET gaps = excluded.gaps",
        [(block, memory, at or tx.stamp().at, part and gaps.dump(part)) for block, part in parts.items()],
    )


def _other_facts(tx: Transaction, turns: Iterable[int]) -> dict[int, list[str]]:
    """For each turn that is a source of live memories, their texts."""
    sources = trail.memories_from(tx, turns)
    among, ids = tx.among({memory for _, memory in sources})
    live: dict[int, str] = dict(
        tx.rows(
            "SELECT m.id, v.text FROM memories m JOIN versions v ON v.memory = m.id "
            f"WHERE v.version = m.version AND m.id {among} AND (m.expires_at IS NULL OR m.expires_at > ?)",
            *(ids, tx.now),
        )
    )
    found: dict[int, list[str]] = {}
    for turn, memory in sources:
        if memory in live:
            found.setdefault(turn, []).append(live[memory])
    return found


def _parts_about(secret: Secret, text: str, others: list[str]) -> list[Gap] | None:
    """The stretches that give the secret away, each as far as the nearest words of the other facts.

    None if the two cannot be told apart.
    """
    theirs = {word.text for other in others for word in words_of(other) if not secret.matching(word.text)}
    kept = {stem for word in theirs for stem in stems(word)}
    runs = [(keep, [*run]) for keep, run in groupby(words_of(text), lambda w: bool(kept & stems(w.text)))]
    parts = [
        (run[0].start, run[-1].stop)
        for keep, run in runs
        if not keep and any(secret.is_given_away_by(word.text) for word in run)
    ]
    if len(runs) < 2 or not parts or secret.is_hinted_in(secret.overlap(gaps.leave_out(text, parts))):
        return None
    return parts
