"""Dropping the journals of old cycles, in short transactions so that a running swarm is not held up.

Turns, versions and cycle rows stay, and so does the record of who saw what, which erasure needs.
"""

import time
from collections.abc import Callable, Set
from functools import partial
from typing import NamedTuple, TypeVar

from ltm.db.database import Database, Transaction
from ltm.execution import jobs, pending
from ltm.execution.journal import parts_in
from ltm.timeline.blocks import END

T = TypeVar("T")

BATCH = 200
_IS_OVER = "state IN ('done', 'dropped') AND finished_at < ?"


class Pruned(NamedTuple):
    cycles: int
    blocks: int
    parts: int


def prune(db: Database, before: int) -> Pruned:
    """For the cycles and jobs from before this time. Open cycles and dead letters keep their journals."""
    cycles = blocks = after = 0
    while due := db.read(partial(_due, after=after, before=before)):
        blocks += _in_turn(db, partial(_drop_journals, cycles=due))
        cycles, after = cycles + len(due), due[-1]
    while _in_turn(db, partial(jobs.prune, before=before, limit=BATCH * 5)):
        pass
    top = db.read(lambda tx: tx.value(f"SELECT MAX(id) FROM cycles WHERE {_IS_OVER}", before))
    return Pruned(cycles, blocks, _drop_parts(db, top or 0))


def parts_only_of(tx: Transaction, cycles: Set[int]) -> set[str]:
    """The prompt parts that no other cycle uses. Most parts are soon found in another journal."""
    among, ids = tx.among(cycles)
    last_users: dict[str, int] = dict(
        tx.rows(
            "SELECT p.hash, p.cycle FROM parts p JOIN cycles c ON c.id = p.cycle "
            f"WHERE c.snapshot IS NULL OR c.id {among}",
            ids,
        )
    )
    parts = set(last_users)
    sql = "SELECT id, snapshot FROM cycles WHERE id < ? AND snapshot IS NOT NULL ORDER BY id DESC LIMIT ?"
    before = max(last_users.values(), default=0)
    while parts and (page := tx.rows(sql, before, BATCH)):
        others = {id: snapshot for id, snapshot in page if id not in cycles}
        among, ids = tx.among(others)
        parts -= parts_in([*others.values(), *tx.column(f"SELECT data FROM blocks WHERE cycle {among}", ids)])
        before = page[-1][0]
    return parts


def recount_parts(tx: Transaction) -> None:
    """After the newest cycles were removed: keep the parts that the others use, each with its last user."""
    users = _last_users(tx, END)
    among, hashes = tx.among(users)
    tx.change(f"DELETE FROM parts WHERE NOT (hash {among})", hashes)
    tx.change_many("UPDATE parts SET cycle = ? WHERE hash = ?", [(id, hash) for hash, id in users.items()])


def _in_turn(db: Database, work: Callable[[Transaction], T]) -> T:
    """Write, and then leave the store to others for as long again."""
    started = time.monotonic()
    result = db.write(work)
    time.sleep(min(time.monotonic() - started, 0.1))
    return result


def _due(tx: Transaction, after: int, before: int) -> list[int]:
    """The cycle with the newest block is spared, as SQLite would give that block's id to the next one."""
    newest = tx.row("SELECT cycle, thread FROM blocks ORDER BY id DESC LIMIT 1")
    spared = newest[0] if newest and newest[1] is None else 0
    sql = f"SELECT id FROM cycles WHERE id > ? AND id <> ? AND {_IS_OVER} AND snapshot IS NOT NULL"
    return tx.column(f"{sql} ORDER BY id LIMIT ?", after, spared, before, BATCH)


def _drop_journals(tx: Transaction, cycles: list[int]) -> int:
    among, ids = tx.among(cycles)
    tx.change(f"UPDATE cycles SET snapshot = NULL WHERE id {among}", ids)
    pending.blank(tx, cycles)
    tx.change(f"DELETE FROM streams WHERE cycle {among}", ids)
    tx.change(f"DELETE FROM requests WHERE block IN (SELECT id FROM blocks WHERE cycle {among})", ids)
    return _delete(tx, f"blocks WHERE cycle {among} AND thread IS NULL", ids)


def _drop_parts(db: Database, top: int) -> int:
    """A part names only the highest cycle that used it, so the journals left up to `top` are searched."""
    dropped, after = 0, ""
    needed, head = db.read(partial(_needed, top=top))
    sql = "SELECT hash FROM parts WHERE hash > ? AND cycle <= ? ORDER BY hash LIMIT ?"

    def next_page(tx: Transaction) -> list[str]:
        return tx.column(sql, after, top, BATCH * 5)

    def drop(tx: Transaction) -> tuple[int, int]:
        # The `+ 0` keeps the planner off the index of cycles, and on the few new blocks.
        since = tx.column("SELECT data FROM blocks WHERE id > ? AND cycle + 0 <= ?", head, top)
        needed.update(parts_in(since))
        among, unused = tx.among(set(page) - needed)
        return _delete(tx, f"parts WHERE hash {among} AND cycle <= ?", unused, top), _head(tx)

    while page := db.read(next_page):
        count, head = _in_turn(db, drop)
        dropped, after = dropped + count, page[-1]
    return dropped


def _needed(tx: Transaction, top: int) -> tuple[set[str], int]:
    """The parts that those journals use, and the last block that this takes account of."""
    return set(_last_users(tx, top)), _head(tx)


def _last_users(tx: Transaction, top: int) -> dict[str, int]:
    """For each part in the journals up to `top`, the last cycle that has it."""
    users: dict[str, int] = {}
    sql = "SELECT id, snapshot FROM cycles WHERE id <= ? AND snapshot IS NOT NULL ORDER BY id"
    for id, snapshot in tx.rows(sql, top):
        used = parts_in([snapshot, *tx.column("SELECT data FROM blocks WHERE cycle = ?", id)])
        users |= dict.fromkeys(used, int(id))
    return users


def _delete(tx: Transaction, rows: str, *parameters: object) -> int:
    count = int(tx.value(f"SELECT count(*) FROM {rows}", *parameters))
    tx.change(f"DELETE FROM {rows}", *parameters)
    return count


def _head(tx: Transaction) -> int:
    return int(tx.value("SELECT MAX(id) FROM blocks") or 0)
