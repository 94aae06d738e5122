"""Which cycles to run again, and whether their records allow it."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from ltm.db.database import Transaction
from ltm.execution import cycles
from ltm.execution.cycles import CycleRecord
from ltm.ids import MemId, key_of
from ltm.memory import memories
from ltm.records import Block, Memory
from ltm.timeline.summaries import Summary
from ltm.times import AsOf


def chosen(
    tx: Transaction,
    numbers: Sequence[int] | None,
    brains: Sequence[str] | None,
    since: AsOf,
    saw: MemId | None,
    only_whole: bool,
) -> list[int]:
    """The cycles that pass every test that is given, oldest first. An unknown number raises `NotFound`.

    `only_whole` leaves out those that have no journal.
    """
    tests: dict[str, list[Any]] = {"snapshot IS NOT NULL" if only_whole else "1 = 1": []}
    for number in numbers or ():
        cycles.get(tx, number)
    for column, values in (("id", numbers), ("brain", brains)):
        if values is not None:
            among, wanted = tx.among(values)
            tests[f"{column} {among}"] = [wanted]
    if since is not None:
        tests["started_at >= ?"] = [tx.instant(since)]
    if saw is not None:
        row = memories.head_of(tx, saw, live=False).row
        if saw.version is None:
            tests["id IN (SELECT cycle FROM sights WHERE memory = ?)"] = [row]
        else:
            version = memories.version(tx, saw).version
            tests["id IN (SELECT cycle FROM sights WHERE memory = ? AND version = ?)"] = [row, version]
    parameters = [value for values in tests.values() for value in values]
    return tx.column(f"SELECT id FROM cycles WHERE {' AND '.join(tests)} ORDER BY id", *parameters)


def loss_of(tx: Transaction, cycle: CycleRecord) -> Literal["pruned", "erased"] | None:
    """What became of a cycle's journal, if it has none."""
    if cycle.snapshot is not None:
        return None
    cleared = "SELECT 1 FROM blocks WHERE (cycle = ? AND data IS NULL) OR (id = ? AND text = '') LIMIT 1"
    return "erased" if tx.row(cleared, cycle.id, cycle.message) else "pruned"


def any_erased(tx: Transaction, seen: Iterable[Memory | Block | Summary]) -> bool:
    blank = [item for item in seen if not item.text]
    in_keys, keys = tx.among([key_of(item.id) for item in blank if isinstance(item, Memory)])
    in_turns, turns = tx.among([item.id for item in blank if isinstance(item, Block)])
    return bool(
        blank
        and (
            any(isinstance(item, Summary) for item in blank)
            or tx.row(f"SELECT 1 FROM memories WHERE erased_at IS NOT NULL AND key {in_keys}", keys)
            or tx.row(f"SELECT 1 FROM hidden WHERE block {in_turns}", turns)
        )
    )
