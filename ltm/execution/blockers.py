"""What holds a run up, kept in the store so that other processes can tell a person why nothing happens."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from ltm.db.database import Transaction
from ltm.db.keyvalue import KeyValue
from ltm.times import from_micros

Kind = Literal["stopped", "down", "paused"]
Reasons = dict[tuple[Kind, str], str]
"""By kind and subject."""

_OF_WORKER: KeyValue[list[list[Any]]] = KeyValue("blockers:", json.loads, json.dumps)


@dataclass(frozen=True)
class Blocker:
    """A run that has `stopped`, a model that is `down`, or a brain that a budget has `paused`.

    `subject` is the model's name or the brain's address, and is empty for a run.
    """

    kind: Kind
    subject: str
    reason: str
    since: datetime


def replace(tx: Transaction, worker: str, reasons: Reasons) -> None:
    """Say all that now holds a worker up. What did so before keeps its time."""
    since = {(kind, subject): at for kind, subject, _, at in _OF_WORKER.get(tx, worker) or ()}
    _OF_WORKER.put(tx, worker, [[*key, reason, since.get(key, tx.now)] for key, reason in reasons.items()])


def forget_all_but(tx: Transaction, living: Collection[str]) -> None:
    """Why a worker stopped is of interest only until another takes its place."""
    for worker in _OF_WORKER.items(tx).keys() - set(living):
        _OF_WORKER.delete(tx, worker)


def listing(tx: Transaction, living: Collection[str]) -> list[Blocker]:
    """Each once, however many workers it holds up. Only a living worker knows that a model is still down."""
    found: dict[tuple[str, str], Blocker] = {}
    for worker, entries in _OF_WORKER.items(tx).items():
        for kind, subject, reason, at in entries:
            if kind != "down" or worker in living:
                found.setdefault((kind, subject), Blocker(kind, subject, reason, from_micros(at)))
    return sorted(found.values(), key=lambda each: (each.kind == "paused", each.since, each.subject))
