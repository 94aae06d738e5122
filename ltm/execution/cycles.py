"""A cycle's row: taking a message, ending, and the dead letters.

A brain has at most one open cycle, and only the worker that is named in it may add to it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from ltm.db.database import Row, Transaction
from ltm.errors import Conflict, NotFound
from ltm.execution import inbox, lanes, requests
from ltm.execution.inbox import Origin, Waiting
from ltm.timeline import blocks
from ltm.times import from_micros, from_optional

State = Literal["open", "parked", "done", "dead", "retried", "dropped"]
"""retried: a dead letter that is queued to go on. dropped: one that was given up, or begun afresh."""


class Fenced(Exception):
    """The cycle is no longer this worker's."""


@dataclass(frozen=True)
class CycleRecord:
    id: int
    brain: str
    message: int
    state: State
    worker: str | None
    attempts: int
    error: str | None
    hops: int
    root: int | None
    conversation: str | None
    lane: str | None
    input_tokens: int
    output_tokens: int
    cost: float
    snapshot: str | None
    started_at: datetime
    finished_at: datetime | None


class Taken(NamedTuple):
    """A cycle that a worker now holds. One that is resumed has a `snapshot`, and its last `error`."""

    id: int
    message: int
    origin: Origin
    awaited: bool = False
    lane: str | None = None
    attempts: int = 0
    snapshot: str | None = None
    error: str | None = None


class Totals(NamedTuple):
    """All that a brain's cycles have used, in every run."""

    cycles: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0


_ADD_TO_TOTALS = "INSERT INTO totals VALUES (?, ?, ?, ?, ?) ON CONFLICT (brain) DO UPDATE SET " + ", ".join(
    f"{name} = totals.{name} + excluded.{name}" for name in Totals._fields
)


def take(tx: Transaction, worker: str, brain: str, inboxes: Sequence[str]) -> Taken | None:
    """Resume the brain's open cycle, unless another worker has it, or else begin one on its next message."""
    if unfinished := tx.row("SELECT id, worker FROM cycles WHERE brain = ? AND state = 'open'", brain):
        return resume(tx, worker, unfinished[0]) if unfinished[1] in (None, worker) else None
    if not (next_ := inbox.pop(tx, inboxes)):
        return None
    if next_.cycle is not None:
        return resume(tx, worker, next_.cycle)
    return begin(tx, worker, brain, next_.block, next_.origin, next_.awaited, next_.lane)


def begin(
    tx: Transaction,
    worker: str,
    brain: str,
    message: int,
    origin: Origin,
    awaited: bool = False,
    lane: str | None = None,
    state: State = "open",
) -> Taken:
    """The cycle is in its message's namespace. Its snapshot is empty, until `keep_snapshot`."""
    id = tx.insert(
        "INSERT INTO cycles (brain, message, state, worker, hops, root, conversation, lane, started_at, "
        "namespace, snapshot) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, (SELECT namespace FROM blocks WHERE id = ?), '{}')",
        *(brain, message, state, worker, *origin, lane, tx.now, message),
    )
    _add_to_totals(tx, brain, Totals(cycles=1))
    return Taken(id, message, origin, awaited, lane)


def resume(tx: Transaction, worker: str, id: int) -> Taken:
    tx.change("UPDATE cycles SET state = 'open', worker = ?, finished_at = NULL WHERE id = ?", worker, id)
    cycle = get(tx, id)
    origin = Origin(cycle.hops, cycle.root, cycle.conversation)
    return Taken(id, cycle.message, origin, False, cycle.lane, cycle.attempts, cycle.snapshot, cycle.error)


def lengthen_chain(tx: Transaction, root: int, most: int) -> bool:
    """Count one more cycle of a chain, and say whether it has at most so many now."""
    tx.changed = True
    sql = "UPDATE cycles SET chain = chain + 1 WHERE id = ? RETURNING CAST(chain <= ? AS INTEGER)"
    return bool(tx.value(sql, root, min(most, blocks.END)) != 0)


def keep_snapshot(tx: Transaction, id: int, snapshot: str) -> None:
    tx.change("UPDATE cycles SET snapshot = ? WHERE id = ?", snapshot, id)


def is_held(tx: Transaction, id: int, worker: str) -> bool:
    return tx.row("SELECT 1 FROM cycles WHERE id = ? AND worker = ?", id, worker) is not None


def charge(tx: Transaction, id: int, input_tokens: int, output_tokens: int, cost: float) -> None:
    tx.change(
        "UPDATE cycles SET input_tokens = input_tokens + ?, output_tokens = output_tokens + ?, "
        "cost = cost + ? WHERE id = ?",
        *(input_tokens, output_tokens, cost, id),
    )
    brain = tx.value("SELECT brain FROM cycles WHERE id = ?", id)
    _add_to_totals(tx, brain, Totals(0, input_tokens, output_tokens, cost))


def totals(tx: Transaction) -> dict[str, Totals]:
    rows = tx.rows("SELECT brain, cycles, input_tokens, output_tokens, cost FROM totals")
    return {brain: Totals(*sums) for brain, *sums in rows}


def count_failure(tx: Transaction, id: int, error: str) -> None:
    tx.change("UPDATE cycles SET attempts = attempts + 1, error = ? WHERE id = ?", error, id)


def end(tx: Transaction, cycle: Taken, state: State, error: str | None = None) -> None:
    """Let go of a cycle that is held. One that stays `open` will be resumed."""
    sql = "UPDATE cycles SET state = ?, error = ?, finished_at = ?, worker = NULL WHERE id = ?"
    tx.change(sql, state, error, None if state == "open" else tx.now, cycle.id)
    lanes.advance(tx, cycle.lane)
    if state != "open" and (cycle.awaited or cycle.snapshot is not None):
        requests.wake_sender(tx, cycle.message)


def abort(tx: Transaction, ids: Iterable[int], reason: str) -> None:
    """Make dead letters of those of these cycles that could still go on, whoever holds them."""
    among, wanted = tx.among(ids)
    found = select(tx, f"id {among} AND state NOT IN ('done', 'dropped')", wanted)
    for cycle in found:
        end(tx, Taken(cycle.id, cycle.message, inbox.OUTSIDE, True, cycle.lane), "dead", reason)
    inbox.remove(tx, [cycle.message for cycle in found])  # Last, as ending one may have woken another.


def bury(tx: Transaction, messages: Iterable[int], reason: str) -> None:
    """Make dead letters of those of these messages that are waiting in an inbox."""
    ids = [
        cycle or begin(tx, "", recipient, block, origin, lane=lane, state="dead").id
        for block, recipient, origin, _, cycle, lane in inbox.remove(tx, messages)
    ]
    abort(tx, ids, reason)


def holders(tx: Transaction, other_than: str = "") -> dict[str, str | None]:
    """Each brain that has an open cycle, and the worker that holds it."""
    sql = "SELECT brain, worker FROM cycles WHERE state = 'open' AND (worker IS NULL OR worker <> ?)"
    return dict(tx.rows(sql, other_than))


def select(tx: Transaction, where: str, *parameters: Any) -> list[CycleRecord]:
    columns = ", ".join(CycleRecord.__dataclass_fields__)
    rows = tx.rows(f"SELECT {columns} FROM cycles WHERE {where}", *parameters)
    return [CycleRecord(*fields) for fields in map(_with_times, rows)]


def get(tx: Transaction, id: int) -> CycleRecord:
    found = select(tx, "id = ?", id) if 0 < id < blocks.END else []
    if not found:
        raise NotFound(f"There is no cycle {id}.")
    return found[0]


def get_many(tx: Transaction, ids: Iterable[int]) -> list[CycleRecord]:
    """Oldest first."""
    among, wanted = tx.among(ids)
    return select(tx, f"id {among} ORDER BY id", wanted)


def dead_letters(tx: Transaction, limit: int | None = None) -> list[CycleRecord]:
    """Oldest first. The `limit` keeps the newest."""
    return select(tx, "state = 'dead' ORDER BY id DESC LIMIT ?", blocks.END if limit is None else limit)[::-1]


def drop(tx: Transaction, id: int) -> None:
    """Take a dead letter off the list. Its trace stays."""
    _dead_letter(tx, id)
    tx.change("UPDATE cycles SET state = 'dropped' WHERE id = ?", id)


def has_message(tx: Transaction, cycle: CycleRecord) -> bool:
    """False once its message is forgotten or erased, and so cannot be handled again."""
    return tx.row(f"SELECT 1 FROM blocks b WHERE id = ? AND {blocks.VISIBLE}", cycle.message) is not None


def retry(tx: Transaction, id: int, fresh: bool) -> None:
    """Queue a dead letter again: to go on from its journal, or `fresh`, as a new cycle that may repeat it."""
    cycle = _dead_letter(tx, id)
    if not has_message(tx, cycle):
        raise Conflict(f"The message of cycle {id} was forgotten or erased. Send a new one.")
    if not fresh and cycle.snapshot is None and tx.row("SELECT 1 FROM blocks WHERE cycle = ?", id):
        raise Conflict(f"Cycle {id} has lost its journal. Retry it with --fresh, which may repeat its work.")
    if resumable := not fresh and cycle.snapshot is not None:
        afresh = "attempts = 0, hops = 0, root = NULL, chain = 0, losses = 0, trials = 0"
        tx.change(f"UPDATE cycles SET state = 'retried', {afresh} WHERE id = ?", id)
    else:
        drop(tx, id)
    recipient = cycle.brain if resumable else blocks.get(tx, cycle.message).recipient or cycle.brain
    origin, awaited = Origin(conversation=cycle.conversation), requests.is_request(tx, cycle.message)
    inbox.enqueue(
        tx, Waiting(cycle.message, recipient, origin, awaited, id if resumable else None, cycle.lane)
    )


def _dead_letter(tx: Transaction, id: int) -> CycleRecord:
    cycle = get(tx, id)
    if cycle.state != "dead":
        raise Conflict(f"Cycle {id} is {cycle.state}, not a dead letter.")
    return cycle


def _add_to_totals(tx: Transaction, brain: str, more: Totals) -> None:
    tx.change(_ADD_TO_TOTALS, brain, *more)


def _with_times(row: Row) -> Row:
    return (*row[:-2], from_micros(row[-2]), from_optional(row[-1]))
