"""What cycles have asked of people: approvals and questions, and deciding them."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from ltm.db.database import Row, Transaction
from ltm.errors import Conflict, InvalidInput, NotFound
from ltm.execution import parking
from ltm.limits import checked_count, checked_label, checked_text
from ltm.timeline import blocks
from ltm.times import from_micros, from_optional

Kind = Literal["approval", "question"]
Verdict = Literal["approved", "denied", "answered", "expired", "withdrawn"]


@dataclass(frozen=True)
class Pending:
    """Something that a parked `cycle` of `brain` needs a person to decide. Decide it by its `id`.

    If its `kind` is "approval", it is a call of `tool` with `arguments`, which `text` spells out. If it is
    "question", `text` is the question. `thread` and `namespace` are those of the conversation for which the
    brain is working. A question with a time-out has `expires_at`.
    """

    id: int
    kind: Kind
    brain: str
    thread: str
    namespace: str | None
    tool: str | None
    arguments: dict[str, Any] | None
    text: str
    cycle: int
    asked_at: datetime
    expires_at: datetime | None


@dataclass(frozen=True)
class Decision:
    """What became of an approval or a question. `answer` is the answer given, or the reason for a denial."""

    verdict: Verdict
    answer: str
    by: str | None
    at: datetime

    def __str__(self) -> str:
        return f"{self.verdict}{f' by {self.by}' if self.by else ''} at {self.at:%Y-%m-%d %H:%M:%S} UTC"


_SELECT = (
    "SELECT w.id, w.kind, c.brain, COALESCE(c.conversation, b.thread), w.tool, w.arguments, w.text, w.cycle, "
    "w.asked_at, w.expires_at, c.namespace "
    "FROM waits w JOIN cycles c ON c.id = w.cycle JOIN blocks b ON b.id = c.message"
)
_UNDECIDED = "w.decision IS NULL AND c.finished_at IS NULL AND (w.expires_at IS NULL OR w.expires_at > ?)"
_DECISION = "SELECT decision, answer, decided_by, decided_at FROM waits"


def ask(
    tx: Transaction,
    cycle: int,
    step: int,
    text: str,
    call: tuple[str, dict[str, Any]] | None = None,
    patience: int | None = None,
) -> int:
    """A question or, with a tool's `call`, an approval. `patience` is in microseconds. Returns its id."""
    kind, tool, arguments = ("approval", call[0], json.dumps(call[1])) if call else ("question", None, None)
    return tx.insert(
        "INSERT INTO waits (cycle, step, kind, tool, arguments, text, asked_at, expires_at) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        *(cycle, step, kind, tool, arguments, text, tx.now, None if patience is None else tx.now + patience),
    )


def listing(
    tx: Transaction,
    limit: int | None = None,
    after: int = 0,
    thread: str | None = None,
    cycle: int | None = None,
) -> list[Pending]:
    """What may be decided now, oldest first. It can be narrowed to one conversation, or to one cycle."""
    tests = {
        "w.id > ?": checked_count(after, "after"),
        "COALESCE(c.conversation, b.thread) = ?": None if thread is None else checked_label(thread, "thread"),
        "w.cycle = ?": cycle,
    }
    given = {sql: value for sql, value in tests.items() if value is not None}
    sql = f"{_SELECT} WHERE {_UNDECIDED} AND {' AND '.join(given)} ORDER BY w.id LIMIT ?"
    return [_pending(row) for row in tx.rows(sql, tx.now, *given.values(), checked_count(limit, "limit"))]


def count(tx: Transaction) -> int:
    sql = f"SELECT count(*) FROM waits w JOIN cycles c ON c.id = w.cycle WHERE {_UNDECIDED}"
    return int(tx.value(sql, tx.now))


def of_cycles(tx: Transaction, cycles: list[int]) -> list[Pending]:
    """What these cycles wait for a person to decide, oldest first."""
    among, ids = tx.among(cycles)
    rows = tx.rows(f"{_SELECT} WHERE {_UNDECIDED} AND w.cycle {among} ORDER BY w.id", tx.now, ids)
    return [_pending(row) for row in rows]


def get(tx: Transaction, id: int) -> Pending:
    """Whether it is decided or not."""
    is_id = isinstance(id, int) and not isinstance(id, bool) and 0 < id < blocks.END
    if not (is_id and (row := tx.row(f"{_SELECT} WHERE w.id = ?", id))):
        raise NotFound(f"Nothing is pending under the id {id!r:.40}. See `brains pending list`.")
    return _pending(row)


def decision_on(tx: Transaction, id: int) -> Decision | None:
    return _decision(tx, "id = ?", id)


def decide(tx: Transaction, id: int, verdict: Verdict, answer: str, by: str) -> Decision:
    """Record a person's decision, and wake its cycle.

    The first decision stands. Making the same one again returns that, and another raises `Conflict`.
    """
    item, answer, by = get(tx, id), checked_text(answer, "answer"), checked_label(by, "name")
    if (item.kind, verdict) == ("question", "approved"):
        raise InvalidInput(f"{id} is a question, so it cannot be approved. Answer it, or deny it.")
    if (item.kind, verdict) == ("approval", "answered"):
        raise InvalidInput(f"{id} is a call of {item.tool}, so it takes no answer. Approve it, or deny it.")
    if made := decision_on(tx, id):
        if made.verdict == verdict and (verdict != "answered" or made.answer == answer):
            return made
        raise Conflict(f"{id} was already {made}.")
    if item.expires_at is not None and item.expires_at <= from_micros(tx.now):
        raise Conflict(f"{id} expired at {item.expires_at:%Y-%m-%d %H:%M:%S} UTC.")
    if tx.value("SELECT finished_at FROM cycles WHERE id = ?", item.cycle) is not None:
        raise Conflict(f"Nothing waits for {id} any more, as cycle {item.cycle} has ended.")
    _close(tx, verdict, answer, by, "id = ?", id)
    parking.wake(tx, item.cycle)
    return Decision(verdict, answer, by, from_micros(tx.now))


def check(tx: Transaction, cycle: int, step: int) -> Decision | int | None:
    """For the cycle that waits: the decision, or else the time at which the wait expires, if any.

    This writes. What has expired is closed, and what was withdrawn is asked again.
    """
    which = ("cycle = ? AND step = ?", cycle, step)
    made = _decision(tx, *which)
    if made and made.verdict != "withdrawn":
        return made
    if made:
        tx.change(f"UPDATE waits SET decision = NULL, decided_at = NULL WHERE {which[0]}", *which[1:])
    expires_at: int | None = tx.value(f"SELECT expires_at FROM waits WHERE {which[0]}", *which[1:])
    if expires_at is None or expires_at > tx.now:
        return expires_at
    _close(tx, "expired", "", None, *which)
    return _decision(tx, *which)


def withdraw(tx: Transaction, cycle: int, step: int) -> None:
    """The cycle has stopped waiting."""
    _close(tx, "withdrawn", "", None, "cycle = ? AND step = ?", cycle, step)


def blank(tx: Transaction, cycles: list[int]) -> None:
    """Remove all that these cycles asked, and were told."""
    among, ids = tx.among(cycles)
    tx.change(f"UPDATE waits SET text = '', arguments = NULL, answer = NULL WHERE cycle {among}", ids)


def _close(tx: Transaction, verdict: Verdict, answer: str, by: str | None, where: str, *which: int) -> None:
    changes = "decision = ?, answer = ?, decided_by = ?, decided_at = ?"
    sql = f"UPDATE waits SET {changes} WHERE decision IS NULL AND {where}"
    tx.change(sql, verdict, answer, by, tx.now, *which)


def _decision(tx: Transaction, where: str, *which: int) -> Decision | None:
    row = tx.row(f"{_DECISION} WHERE decision IS NOT NULL AND {where}", *which)
    return Decision(row[0], row[1] or "", row[2], from_micros(row[3])) if row else None


def _pending(row: Row) -> Pending:
    id, kind, brain, thread, tool, arguments, text, cycle, asked_at, expires_at, namespace = row
    times = from_micros(asked_at), from_optional(expires_at)
    return Pending(
        id,
        kind,
        brain,
        thread,
        namespace or None,
        tool,
        arguments and json.loads(arguments),
        text,
        cycle,
        *times,
    )
