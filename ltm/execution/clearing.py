"""What an erasure does to cycles: it clears their journals, and gives up the work that cannot go on."""

from collections.abc import Iterable, Set

from ltm.db.database import Transaction
from ltm.execution import cycles, pending, pruning, trail

_UNFINISHED = "state NOT IN ('done', 'dropped', 'dead')"


def relying_on(tx: Transaction, turns: Iterable[int], witnesses: Iterable[int]) -> set[int]:
    """The witnesses whose worker holds the text, and the cycles that wait for one of the turns as a reply."""
    (in_turns, turn_ids), (in_cycles, cycle_ids) = tx.among(turns), tx.among(witnesses)
    return set(
        tx.column(
            f"SELECT id FROM cycles WHERE worker IS NOT NULL AND id {in_cycles} UNION SELECT c.id "
            f"FROM requests r JOIN cycles c ON c.id = r.cycle WHERE {_UNFINISHED} AND r.reply {in_turns}",
            *(cycle_ids, turn_ids),
        )
    )


def unfinished_messages(tx: Transaction, turns: Set[int], of_cycles: Set[int]) -> list[int]:
    """The messages that `give_up` would make dead letters."""
    (in_turns, turn_ids), (in_cycles, cycle_ids) = tx.among(turns), tx.among(of_cycles)
    return tx.column(
        f"SELECT block FROM inbox WHERE block {in_turns} UNION "
        f"SELECT message FROM cycles WHERE {_UNFINISHED} AND id {in_cycles} ORDER BY 1",
        *(turn_ids, cycle_ids),
    )


def give_up(tx: Transaction, turns: Set[int], cleared: Set[int], stopped: Set[int], cause: str) -> None:
    """Make dead letters of the turns that wait, and of the cycles that have not ended, each saying why."""
    takers, lost = trail.takers_of(tx, turns), f"its message was erased with {cause}"
    cycles.bury(tx, turns, lost)
    cycles.abort(tx, takers, lost)
    cycles.abort(tx, cleared - takers, f"its journal was erased with {cause}")
    cycles.abort(tx, stopped - cleared, f"it was stopped, as it was using text that was erased with {cause}")


def clear_journals(tx: Transaction, of_cycles: Set[int]) -> None:
    """What these cycles said and sent stays. Call `give_up` first, which gives dead letters a new `error`."""
    among, ids = tx.among(of_cycles)
    parts = pruning.parts_only_of(tx, of_cycles)
    tx.change(f"UPDATE blocks SET text = '' WHERE thread IS NULL AND cycle {among}", ids)
    tx.change(f"UPDATE blocks SET data = NULL WHERE cycle {among}", ids)
    tx.change(f"DELETE FROM streams WHERE cycle {among}", ids)
    tx.change(f"UPDATE cycles SET snapshot = NULL WHERE id {among}", ids)
    tx.change(f"UPDATE cycles SET error = NULL WHERE state <> 'dead' AND id {among}", ids)
    pending.blank(tx, list(of_cycles))
    among, hashes = tx.among(parts)
    tx.change(f"DELETE FROM parts WHERE hash {among}", hashes)
