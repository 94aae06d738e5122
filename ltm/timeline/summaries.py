"""Summaries of a thread's turns, which stand in for those that have left a window.

A summary covers turns of one period, which is a seventh of `fade_after`: a day, by default. So what is old
goes out of use whole, and no model is trusted to leave it out. A summary is *spoiled* while any turn in its
stretch has been hidden since it was read, as nobody can tell which of its words came from that turn.
"""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from itertools import groupby
from typing import NamedTuple

from ltm.db.database import Transaction
from ltm.records import Block
from ltm.timeline import blocks
from ltm.times import SECOND, to_micros

PERIODS = 7

_COLUMNS = "thread, first_block, last_block, from_at, until_at, read_at, text"


class Summary(NamedTuple):
    """It covers the blocks from `first` to `last`, which were said from `since` to `until`.

    Times are microseconds. The text is empty if the model gave none, or it was erased.
    """

    id: int
    thread: str
    first: int
    last: int
    since: int
    until: int
    read_at: int
    text: str


class Horizon(NamedTuple):
    """The time that summaries may cover at `now`: the periods that began within the last `fade_after`."""

    now: int
    fade_after: timedelta

    @property
    def start(self) -> int:
        return (self.now // self._length - PERIODS + 1) * self._length

    def period_of(self, moment: int) -> int:
        return moment // self._length

    def includes(self, turn: Block) -> bool:
        return to_micros(turn.at) >= self.start

    @property
    def _length(self) -> int:
        return max(int(self.fade_after.total_seconds() * SECOND) // PERIODS, 1)


class Standing(NamedTuple):
    """The summaries that may be used, and whether one was spoiled since the last was written."""

    summaries: list[Summary]
    has_gap: bool

    def reaching(self, block: int = blocks.END) -> list[Summary]:
        """Those that cover the turns up to this block, oldest first, without overlap.

        Of those that start alike, the shortest that is enough is taken, so a new one changes nothing yet.
        """
        chosen: list[Summary] = []
        ordered = sorted(self.summaries, key=lambda each: (each.first, each.last, each.id))
        for first, group in groupby(ordered, lambda each: each.first):
            if first <= block and (not chosen or first > chosen[-1].last):
                alike = list(group)
                chosen.append(next((each for each in alike if each.last >= block), alike[-1]))
        return chosen


def standing(tx: Transaction, thread: str, before: int, horizon: Horizon) -> Standing:
    """Of the turns before a block, in a thread and those that it branched from, as of `horizon.now`."""
    sql = (
        f"SELECT id, {_COLUMNS} FROM summaries "
        "WHERE namespace = ? AND thread = ? AND from_at >= ? AND last_block <= ? AND committed_at <= ?"
    )
    found: list[tuple[Summary, int]] = []
    for name, end in blocks.lineage(tx, thread):
        rows = tx.rows(sql, tx.reach.home, name, horizon.start, min(end, before - 1), horizon.now)
        found += _with_last_hiding(tx, [Summary(*row) for row in rows])
    last_read = max((summary.read_at for summary, _ in found), default=0)
    return Standing(
        [summary for summary, hidden_at in found if hidden_at <= summary.read_at],
        any(hidden_at > last_read for _, hidden_at in found),
    )


def _with_last_hiding(tx: Transaction, of_thread: list[Summary]) -> list[tuple[Summary, int]]:
    """Each summary, with the last time that one of its turns was hidden, or 0."""
    if not of_thread:
        return []
    first, last = min(each.first for each in of_thread), max(each.last for each in of_thread)
    # As a join, this would go through every turn that is covered, and not just the hidden ones.
    hidden = tx.rows(
        "SELECT h.block, h.at FROM hidden h WHERE h.block BETWEEN ? AND ? "
        "AND (SELECT b.thread FROM blocks b WHERE b.id = h.block AND b.namespace = ?) = ?",
        *(first, last, tx.reach.home, of_thread[0].thread),
    )
    return [
        (each, max((at for block, at in hidden if each.first <= block <= each.last), default=0))
        for each in of_thread
    ]


def uncovered(
    tx: Transaction, thread: str, last: int, horizon: Horizon, covered: Sequence[Summary], limit: int
) -> list[Block]:
    """The first turns up to the block `last` that are within the horizon, and in none of these summaries."""
    outside = " AND b.id NOT BETWEEN ? AND ?" * len(covered)
    bounds = (horizon.start, *(bound for summary in covered for bound in (summary.first, summary.last)))
    where = f"b.at >= ?{outside} AND {blocks.IN_SIGHT}"
    return blocks.listing(tx, thread, where=where, parameters=bounds, after=0, before=last + 1, limit=limit)


def add(tx: Transaction, summary: Summary) -> None:
    """Its `id` is ignored."""
    sql = f"INSERT INTO summaries (namespace, committed_at, {_COLUMNS}) VALUES ({', '.join('?' * 9)})"
    tx.change(sql, tx.reach.home, tx.stamp().at, *summary[1:])


def get_many(tx: Transaction, ids: Sequence[int]) -> list[Summary]:
    """Oldest turns first."""
    among, wanted = tx.among(ids)
    sql = f"SELECT id, {_COLUMNS} FROM summaries WHERE id {among} ORDER BY first_block"
    return [Summary(*row) for row in tx.rows(sql, wanted)] if ids else []


def erase(tx: Transaction, turns: Iterable[int]) -> list[int]:
    """Blank every summary that covers one of these turns, and return their ids."""
    among, ids = tx.among(turns)
    covering = (
        "SELECT s.id FROM blocks b JOIN summaries s ON b.namespace = s.namespace AND b.thread = s.thread "
        f"AND b.id BETWEEN s.first_block AND s.last_block WHERE b.id {among}"
    )
    tx.change(f"UPDATE summaries SET text = '' WHERE id IN ({covering})", ids)
    return sorted(set(tx.column(covering, ids)))


def any_erased(tx: Transaction, read: Iterable[Summary]) -> bool:
    """Whether one of these has lost its text since it was read."""
    wanted = set(read)
    return set(get_many(tx, [summary.id for summary in wanted])) != wanted
