"""Jobs: work that a model does for a brain outside any cycle, such as the compactor's reading of some turns.

A job's steps hold its requests, replies and notes. `prune` and `erase` remove those, and leave the record of
which turns, summaries and versions it was shown, and which versions it wrote.
"""

import json
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, NamedTuple

from ltm.db.database import Transaction
from ltm.execution.journal import dump
from ltm.ids import MemId, key_of
from ltm.records import Block, Memory
from ltm.timeline.summaries import Summary
from ltm.times import from_micros, from_optional


class JobRecord(NamedTuple):
    id: int
    brain: str
    kind: str
    started_at: datetime
    finished_at: datetime | None


class Totals(NamedTuple):
    """All that one brain's jobs of one kind have used, in every run."""

    brain: str
    kind: str
    requests: int
    input_tokens: int
    output_tokens: int
    cost: float


class Done(NamedTuple):
    """The turns that a finished job of this kind has worked on, for any of these brains."""

    kind: str
    brains: tuple[str, ...]

    def test(self, tx: Transaction) -> tuple[str, list[Any]]:
        """Whether the block `b` is one of them, and the parameters of that test."""
        among, brains = tx.among(self.brains)
        sql = (
            "EXISTS (SELECT 1 FROM job_turns t JOIN jobs j ON j.id = t.job WHERE t.block = b.id "
            f"AND t.context = 0 AND j.finished_at IS NOT NULL AND j.kind = ? AND j.brain {among})"
        )
        return sql, [self.kind, brains]


_ADD_TO_TOTALS = (
    "INSERT INTO job_totals VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (brain, kind) DO UPDATE SET "
    + ", ".join(f"{name} = job_totals.{name} + excluded.{name}" for name in Totals._fields[2:])
)


def begin(tx: Transaction, brain: str, kind: str, turns: list[Block]) -> int:
    """A job on these turns, in their namespace. One that was cut off at the first of them goes on."""
    job = unfinished(tx, brain, kind, turns[0].id) or tx.insert(
        "INSERT INTO jobs (namespace, brain, kind, started_at) "
        "VALUES ((SELECT namespace FROM blocks WHERE id = ?), ?, ?, ?)",
        *(turns[0].id, brain, kind, tx.now),
    )
    witness(tx, job, turns)
    narrow(tx, job, turns)
    return job


def unfinished(tx: Transaction, brain: str, kind: str, turn: int) -> int | None:
    """The job that was cut off while it worked on this turn."""
    found: int | None = tx.value(
        "SELECT j.id FROM job_turns t JOIN jobs j ON j.id = t.job WHERE t.block = ? AND t.context = 0 "
        "AND j.brain = ? AND j.kind = ? AND j.finished_at IS NULL",
        *(turn, brain, kind),
    )
    return found


def narrow(tx: Transaction, job: int, turns: Iterable[Block]) -> None:
    """Of the turns that the job was shown, it works on these. The others are only context."""
    among, ids = tx.among(turn.id for turn in turns)
    tx.change(
        f"UPDATE job_turns SET context = CASE WHEN block {among} THEN 0 ELSE 1 END WHERE job = ?", ids, job
    )


def witness(tx: Transaction, job: int, seen: Collection[Memory | Block | Summary]) -> None:
    """Record what a job was shown."""
    tx.change_many(
        "INSERT INTO job_turns (job, block, context) VALUES (?, ?, 1) ON CONFLICT DO NOTHING",
        [(job, item.id) for item in seen if isinstance(item, Block)],
    )
    tx.change_many(
        "INSERT INTO job_summaries (job, summary) VALUES (?, ?) ON CONFLICT DO NOTHING",
        [(job, item.id) for item in seen if isinstance(item, Summary)],
    )
    _link(tx, job, [item.id for item in seen if isinstance(item, Memory)], wrote=False)


def add_step(tx: Transaction, job: int, data: dict[str, Any], key: str | None = None) -> None:
    """With a `key`, `recorded` finds the step again."""
    tx.change("INSERT INTO job_steps (job, key, data) VALUES (?, ?, ?)", job, key, dump(data))


def recorded(tx: Transaction, job: int, key: str) -> dict[str, Any] | None:
    data = tx.value("SELECT data FROM job_steps WHERE job = ? AND key = ?", job, key)
    return None if data is None else dict(json.loads(data))


def charge(tx: Transaction, more: Totals) -> None:
    tx.change(_ADD_TO_TOTALS, *more)


def finish(tx: Transaction, job: int, wrote: Iterable[MemId]) -> None:
    """`wrote` are the versions that it wrote or mentioned."""
    _link(tx, job, wrote, wrote=True)
    tx.change("UPDATE jobs SET finished_at = ? WHERE id = ?", tx.now, job)


def totals(tx: Transaction) -> list[Totals]:
    sql = f"SELECT {', '.join(Totals._fields)} FROM job_totals ORDER BY brain, kind"
    return [Totals(*row) for row in tx.rows(sql)]


def on_turns(tx: Transaction, turns: Iterable[int]) -> list[JobRecord]:
    """The jobs that worked on any of these turns, oldest first."""
    among, ids = tx.among(turns)
    rows = tx.rows(
        "SELECT id, brain, kind, started_at, finished_at FROM jobs "
        f"WHERE id IN (SELECT job FROM job_turns WHERE context = 0 AND block {among}) ORDER BY id",
        ids,
    )
    return [
        JobRecord(id, brain, kind, from_micros(at), from_optional(end)) for id, brain, kind, at, end in rows
    ]


def turns_of(tx: Transaction, job: int) -> list[int]:
    """Those that it works on, without their context."""
    return tx.column("SELECT block FROM job_turns WHERE job = ? AND context = 0 ORDER BY block", job)


def steps(tx: Transaction, job: int) -> list[dict[str, Any]]:
    return [
        json.loads(data) for data in tx.column("SELECT data FROM job_steps WHERE job = ? ORDER BY id", job)
    ]


def written_by(tx: Transaction, job: int) -> list[MemId]:
    rows = tx.rows(
        "SELECT m.agent, m.brain, m.name, w.version FROM job_memories w JOIN memories m ON m.id = w.memory "
        "WHERE w.job = ? AND w.wrote = 1 ORDER BY m.id, w.version",
        job,
    )
    return [MemId(*row) for row in rows]


def memories_written_beside(tx: Transaction, turns: Iterable[int]) -> set[int]:
    """The rows of the memories that jobs wrote while they had one of these turns in front of them."""
    among, ids = tx.among(turns)
    sql = "SELECT w.memory FROM job_turns t JOIN job_memories w ON w.job = t.job WHERE w.wrote = 1"
    return set(tx.column(f"{sql} AND t.block {among}", ids))


def clear(tx: Transaction, turns: Iterable[int], memories: Iterable[int], summaries: Iterable[int]) -> None:
    """Remove the steps of every job that had to do with one of these turns, memories or summaries."""
    for table, column, rows in (
        ("job_turns", "block", turns),
        ("job_memories", "memory", memories),
        ("job_summaries", "summary", summaries),
    ):
        among, ids = tx.among(rows)
        tx.change(f"DELETE FROM job_steps WHERE job IN (SELECT job FROM {table} WHERE {column} {among})", ids)


def prune(tx: Transaction, before: int, limit: int) -> int:
    """Remove up to `limit` steps of the jobs that began before this time, and say how many."""
    sql = "SELECT s.id FROM job_steps s JOIN jobs j ON j.id = s.job WHERE j.started_at < ? LIMIT ?"
    among, ids = tx.among(due := tx.column(sql, before, limit))
    if due:
        tx.change(f"DELETE FROM job_steps WHERE id {among}", ids)
    return len(due)


def _link(tx: Transaction, job: int, versions: Iterable[MemId], wrote: bool) -> None:
    tx.change_many(
        "INSERT INTO job_memories (job, memory, version, wrote) "
        "SELECT ?, id, ?, ? FROM memories WHERE key = ? ON CONFLICT DO NOTHING",
        [(job, id.version, int(wrote), key_of(id)) for id in versions],
    )
