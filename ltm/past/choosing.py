"""Which cycles to run again, and whether their records allow it."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from ltm.db.database import Transaction
from ltm.errors import NotFound
from ltm.execution import cycles
from ltm.execution.cycles import CycleRecord
from ltm.ids import MemId, as_id, key_of
from ltm.memory import memories, names
from ltm.namespaces import confined_to
from ltm.records import Block, Memory
from ltm.timeline.summaries import Summary
from ltm.times import AsOf


def meant(tx: Transaction, spelt: MemId | str, namespace: str | None) -> MemId:
    """The id as a cycle in this namespace would take it. With a version, that must exist."""
    id = tx.within(confined_to(namespace), lambda tx: names.resolve(tx, as_id(spelt)))
    return id if id.version is None else names.numbered(tx, id)


def chosen(
    tx: Transaction,
    numbers: Sequence[int] | None,
    brains: Sequence[str] | None,
    since: AsOf,
    saw: MemId | None,
    is_file: bool,
) -> list[int]:
    """The cycles that pass every test that is given, oldest first. An unknown number raises `NotFound`.

    A saved file also has the bare rows of the cycles that answered the turns of a window. They do not count.
    """
    tests: dict[str, list[Any]] = {"snapshot IS NOT NULL" if is_file else "1 = 1": []}
    for number in numbers or ():
        if cycles.get(tx, number).snapshot is None and is_file:
            raise NotFound(f"There is no cycle {number}.")
    for column, values in (("id", numbers), ("brain", brains)):
        if values is not None:
            among, wanted = tx.among(values)
            tests[f"{column} {among}"] = [wanted]
    if since is not None:
        tests["started_at >= ?"] = [tx.instant(since)]
    if saw is not None:
        with tx.unconfined():  # A namespace's cycles see the memories above it too.
            row = memories.head_of(tx, saw, live=False).row
        seen = {"memory = ?": row} | ({} if saw.version is None else {"version = ?": saw.version})
        tests[f"id IN (SELECT cycle FROM sights WHERE {' AND '.join(seen)})"] = [*seen.values()]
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
