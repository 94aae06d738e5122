"""Which rows of a mirror a search covers. It must agree with `Filter.sql` and `blocks.VISIBLE`."""

import numpy as np

from ltm.db.database import Transaction
from ltm.ids import fold
from ltm.limits import checked_label
from ltm.memory.conditions import Condition, conditions_of
from ltm.search import bulk
from ltm.search.index import Flags, Ints, Memories, Scope, Turns
from ltm.search.sqlite.column import GrowingArray
from ltm.search.sqlite.mirror import Mirror
from ltm.search.sqlite.postings import Postings, token
from ltm.timeline.blocks import END

_SCANS = 32
"""How many conditions on meta have their rows kept."""


class Scopes:
    def __init__(self, mirror: Mirror, postings: Postings) -> None:
        self._mirror = mirror
        self._postings = postings
        self._events = GrowingArray("<i8")
        self._last_event = 0
        self._scans: dict[Condition, Flags] = {}
        self._timers: tuple[object, Ints, Ints] | None = None
        self._standing: tuple[object, Flags] | None = None

    def mask(self, tx: Transaction, scope: Scope) -> Flags:
        return self._memories(tx, scope) if isinstance(scope, Memories) else self._turns(tx, scope)

    def _turns(self, tx: Transaction, scope: Turns) -> Flags:
        mirror = self._mirror
        mask: Flags = mirror.sizes.values > 0
        if scope.lineage is not None:
            inside = np.zeros_like(mask)
            for thread, last in scope.lineage:
                rows = self._having(tx, f"thread {thread}")
                inside[rows[mirror.items.values[rows] <= last]] = True
            mask &= inside
        if scope.committed_by is not None:
            mask &= mirror.since.values <= scope.committed_by
        if dates := scope.dates:
            said = f"SELECT b.id FROM blocks b WHERE b.thread IS NOT NULL AND {' AND '.join(dates)}"
            mask &= np.isin(mirror.items.values, tx.column(said, *dates.values()))
        mask[mirror.rows_of(np.array(tx.column("SELECT block FROM hidden"), np.int64))[0]] = False
        return mask if scope.speaker is None else self._narrow(tx, mask, f"speaker {scope.speaker}")

    def _memories(self, tx: Transaction, scope: Memories) -> Flags:
        only, now = scope.only, scope.view.at
        as_of = now if scope.past else END - 1
        memories, expiries = self._expiries(tx, as_of)
        over = expiries <= now
        key = (
            len(self._mirror),
            self._last_event,
            as_of,
            np.count_nonzero(over),
            only.tier,
            every := only.all_versions or only.valid_at is not None,
        )
        if self._standing is None or self._standing[0] != key:
            mask = self._versions(as_of, every)
            picked = {None: memories[over], "gone": memories[over], "fading": memories[~over]}
            among, invert = picked.get(only.tier, memories), only.tier in (None, "salient")
            if len(among) or not invert:
                mask &= np.isin(self._mirror.memories.values, among, invert=invert)
            self._standing = key, mask
        mask = self._standing[1]
        if only.valid_at is not None:
            mask = mask & np.isin(self._mirror.items.values, scope.view.current_rows())
        for kind, name in {"agent": only.agent, "brain": only.brain, "author": only.author}.items():
            if name is not None:
                mask = self._narrow(tx, mask, f"{kind} {fold(checked_label(name, kind))}")
        for condition in conditions_of(only.meta) if only.meta else ():
            mask = mask & self._meeting(tx, condition)
        return mask

    def _meeting(self, tx: Transaction, condition: Condition) -> Flags:
        if (labels := condition.labels) is None:
            return self._scanned(tx, condition)
        labelled = np.zeros(len(self._mirror), bool)
        for label in labels:
            labelled[self._having(tx, label)] = True
        return ~labelled if condition.operator == "$ne" else labelled

    def _scanned(self, tx: Transaction, condition: Condition) -> Flags:
        """No index serves these. But a version never changes, so each is read once for a condition."""
        known, items = self._scans.pop(condition, np.empty(0, bool)), self._mirror.items.values
        if len(known) < len(items):
            test, parameters = condition.sql(tx)
            unread = f"versions v WHERE v.id >= ? AND {test}"
            passing = [id for (id,) in bulk.select(tx, ["v.id"], unread, int(items[len(known)]), *parameters)]
            known = np.concatenate([known, np.isin(items[len(known) :], passing)])
        self._scans[condition] = known
        if len(self._scans) > _SCANS:
            del self._scans[next(iter(self._scans))]
        return known

    def _versions(self, as_of: int, all_versions: bool) -> Flags:
        mirror = self._mirror
        mask: Flags = (mirror.sizes.values > 0) & (mirror.since.values <= as_of)
        return mask if all_versions else mask & (mirror.until.values > as_of)

    def _expiries(self, tx: Transaction, as_of: int) -> tuple[Ints, Ints]:
        """The memories that were not salient then, and when each is gone."""
        sql = f"SELECT id, memory, committed_at, coalesce(expires_at, {END}) FROM events WHERE id > ?"
        if new := tx.rows(f"{sql} ORDER BY id", self._last_event):
            self._events.extend(np.array(new, np.int64)[:, 1:])
            self._last_event = new[-1][0]
        if self._timers is None or self._timers[0] != (self._last_event, as_of):
            events = self._events.values.reshape(-1, 3)
            newest_first = events[events[:, 1] <= as_of][::-1]
            latest = newest_first[np.unique(newest_first[:, 0], return_index=True)[1]]
            timed = latest[latest[:, 2] < END]
            self._timers = (self._last_event, as_of), timed[:, 0], timed[:, 2]
        return self._timers[1:]

    def _narrow(self, tx: Transaction, mask: Flags, facet: str) -> Flags:
        rows, narrowed = self._having(tx, facet), np.zeros(len(mask), bool)
        narrowed[rows] = mask[rows]
        return narrowed

    def _having(self, tx: Transaction, facet: str) -> Ints:
        return self._postings.rows(tx, token(facet), len(self._mirror))
