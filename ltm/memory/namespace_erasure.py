"""Removing all that a namespace holds, down to the names of its memories, threads and speakers.

The rows of its memories, blocks and cycles stay, blank and nameless, so that no id is ever used again and
nothing that refers to one is left dangling. They move to the namespace `ERASED`, which nobody can enter.
"""

from collections.abc import Sequence

from ltm.db.database import Transaction
from ltm.errors import InvalidInput
from ltm.execution import trail
from ltm.memory import memories
from ltm.memory.erasure import ErasurePlan
from ltm.namespaces import ERASED, checked_namespace
from ltm.timeline import exchanges

NAME = "erased"
"""What stands in for each name."""

_BELOW = "(namespace = ? OR (namespace > ? AND namespace < ?))"


def plan(tx: Transaction, namespaces: Sequence[str]) -> ErasurePlan:
    """Each namespace goes with those below it. The `others` are what its cycles wrote elsewhere."""
    if not namespaces:
        raise InvalidInput("Say which namespace to erase, as in erase_namespace('acme/alice').")
    paths = [checked_namespace(path) for path in namespaces]
    cycles, own = _ids(tx, "cycles", paths), _ids(tx, "memories", paths)
    among, rows = tx.among(own)
    turns = _ids(tx, "blocks", paths, "thread IS NOT NULL")
    places = "SELECT namespace, brain, key FROM scratch"
    return ErasurePlan(
        "its namespace",
        memories=memories.select_heads(tx, f"id {among} ORDER BY key", rows),
        turns=turns,
        journals=cycles,
        scratch=list({row for path in paths for row in tx.rows(f"{places} WHERE {_BELOW}", *_range(path))}),
        others=trail.written_by(tx, cycles) - own,
        last=lambda tx: _remove_names(tx, paths),
    )


def _remove_names(tx: Transaction, paths: Sequence[str]) -> None:
    exchanges.hide(tx, exchanges.ERASED, _ids(tx, "blocks", paths))
    among, rows = tx.among(_ids(tx, "memories", paths))
    for table in ("versions", "events"):
        tx.change(f"UPDATE {table} SET author = ? WHERE memory {among}", NAME, rows)
    in_cycles, cycles = tx.among(_ids(tx, "cycles", paths))
    tx.change(f"DELETE FROM readings WHERE cycle {in_cycles}", cycles)
    tx.change(f"UPDATE waits SET decided_by = NULL WHERE cycle {in_cycles}", cycles)
    tx.change(
        f"UPDATE cycles SET namespace = ?, conversation = NULL, lane = NULL WHERE id {in_cycles}",
        ERASED,
        cycles,
    )
    for path in paths:
        below, paths_below = _range(path), _BELOW.replace("namespace", "path")
        for tag in tx.column(f"SELECT tag FROM namespaces WHERE {paths_below}", *below):
            _remove_memory_names(tx, tag)
        tx.change(f"UPDATE namespaces SET path = NULL WHERE {paths_below}", *below)
        tx.change(f"UPDATE jobs SET namespace = ? WHERE namespace <> '' AND {_BELOW}", ERASED, *below)
        for table in ("branches", "ram", "marks", "tokens", "summaries", "summaries_due"):
            tx.change(f"DELETE FROM {table} WHERE {_BELOW}", *below)
        tx.change(
            "UPDATE blocks SET namespace = ?, speaker = ?, recipient = NULL, trace_context = NULL, "
            f"thread = CASE WHEN thread IS NOT NULL THEN '{NAME}' END WHERE namespace <> '' AND {_BELOW}",
            *(ERASED, NAME, *below),
        )


def _remove_memory_names(tx: Transaction, tag: str) -> None:
    """The tag stays in each id, which keeps it apart from any that a user may choose."""
    tx.change(
        f"UPDATE memories SET namespace = ?, agent = '{NAME}', agent_key = '{NAME}', brain = '{NAME}', "
        f"name = id || '~{tag}', key = '{NAME}:{NAME}:' || id || '~{tag}', keyword = NULL, "
        "keyword_key = NULL WHERE namespace = (SELECT path FROM namespaces WHERE tag = ?)",
        *(ERASED, tag),
    )
    tx.change("DELETE FROM marks WHERE name LIKE ?", f"%~{tag}%")


def _ids(tx: Transaction, table: str, paths: Sequence[str], test: str = "1 = 1") -> set[int]:
    sql = f"SELECT id FROM {table} WHERE namespace <> '' AND {_BELOW} AND {test}"
    return {id for path in paths for id in tx.column(sql, *_range(path))}


def _range(path: str) -> tuple[str, str, str]:
    """The parameters of `_BELOW`. '0' comes after '/'."""
    return path, f"{path}/", f"{path}0"
