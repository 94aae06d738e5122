"""The processes that run brains: their leases, and the budgets that they share."""

import os
import socket
import uuid
from typing import NamedTuple

from ltm.db.database import Transaction
from ltm.db.keyvalue import KeyValue
from ltm.execution import blockers, losses
from ltm.processes import is_running, pid_space
from ltm.times import SECOND

WHOLE_RUN = ""

_BOOKED = KeyValue("pace:", int)
"""For each rate limit, the time of the last turn that was booked."""


class Worker(NamedTuple):
    id: str
    run: str


class Process(NamedTuple):
    id: str
    run: str
    host: str
    pid: int


class Spent(NamedTuple):
    steps: int = 0
    requests: int = 0
    tokens: int = 0
    cost: float = 0.0


def join(tx: Transaction, lease: float) -> Worker:
    """Become a worker of the run that is under way, or begin a new run."""
    reap(tx)
    blockers.forget_all_but(tx, living(tx))
    if not (run := tx.value("SELECT run FROM workers ORDER BY expires_at DESC LIMIT 1")):
        run = uuid.uuid4().hex[:12]
        tx.change("DELETE FROM spending")
        _cancel_bookings(tx)
    worker = Worker(uuid.uuid4().hex[:12], run)
    renew(tx, worker, lease)
    return worker


def renew(tx: Transaction, worker: Worker, lease: float) -> None:
    """Due at each third of the lease. What made one worker late, such as a long write, may hold up all.

    So a late one gives another third to those that were within their lease when it last renewed.
    """
    now, length = tx.wall_time(), round(lease * SECOND)
    tx.change(
        "UPDATE workers SET expires_at = ? WHERE expires_at < ? "
        "AND expires_at > (SELECT expires_at - ? FROM workers WHERE id = ? AND expires_at < ?)",
        *(now + length // 3, now + length // 3, length, worker.id, now + length // 2),
    )
    tx.change(
        "INSERT INTO workers (id, run, host, pid, pid_space, expires_at) VALUES (?, ?, ?, ?, ?, ?) "
        "ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at",
        *(*worker, socket.gethostname(), os.getpid(), pid_space(), now + length),
    )


def leave(tx: Transaction, worker: str) -> None:
    tx.change("DELETE FROM workers WHERE id = ?", worker)
    _free_cycles(tx)


def processes(tx: Transaction) -> list[Process]:
    """The workers that are within their lease, but for any whose process this one can see to have ended."""
    sql = "SELECT id, run, host, pid, pid_space FROM workers WHERE expires_at > ? ORDER BY id"
    return [
        Process(id, run, host, pid)
        for id, run, host, pid, space in tx.rows(sql, tx.wall_time())
        if space != pid_space() or is_running(pid)
    ]


def living(tx: Transaction) -> list[str]:
    return [process.id for process in processes(tx)]


def reap(tx: Transaction) -> None:
    """Free the cycles of dead workers. If one was only asleep, it finds itself fenced out."""
    among, ids = tx.among(living(tx))
    tx.change(f"DELETE FROM workers WHERE NOT (id {among})", ids)
    losses.count(tx)
    _free_cycles(tx)


def spend(tx: Transaction, run: str, account: str, spent: Spent) -> None:
    tx.change(
        "INSERT INTO spending (run, brain, steps, requests, tokens, cost) VALUES (?, ?, ?, ?, ?, ?) "
        "ON CONFLICT (run, brain) DO UPDATE SET steps = spending.steps + excluded.steps, "
        "requests = spending.requests + excluded.requests, tokens = spending.tokens + excluded.tokens, "
        "cost = spending.cost + excluded.cost",
        *(run, account, *spent),
    )


def spent(tx: Transaction, run: str, account: str) -> Spent:
    row = tx.row(
        "SELECT steps, requests, tokens, cost FROM spending WHERE run = ? AND brain = ?", run, account
    )
    return Spent(*row or ())


def pace(tx: Transaction, name: str, per_minute: float | None) -> float:
    """Book the next evenly spaced turn under a rate limit, and return the seconds until it comes."""
    if per_minute is None:
        return 0.0
    now, last = tx.wall_time(), _BOOKED.get(tx, name)
    turn = now if last is None else max(now, last + round(60 * SECOND / per_minute))
    _BOOKED.put(tx, name, turn)
    return (turn - now) / SECOND


def _cancel_bookings(tx: Transaction) -> None:
    """Turns that an earlier run booked, and never took."""
    now = tx.wall_time()
    for name, turn in _BOOKED.items(tx).items():
        if turn > now:
            _BOOKED.put(tx, name, now)


def _free_cycles(tx: Transaction) -> None:
    tx.change(
        "UPDATE cycles SET worker = NULL WHERE state = 'open' AND worker NOT IN (SELECT id FROM workers)"
    )
