"""The stage: a small private database on which one recorded cycle runs again.

It starts with the cycle and its message. A memory is copied onto it only when a step needs it, as it stood
then and with the assumptions applied. The step then runs on it as it would on the store, which is only read.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import TypeVar

from ltm.db import schema
from ltm.db.database import Database, Transaction
from ltm.db.temporary import Temporary
from ltm.db.within import Within
from ltm.execution.cycles import CycleRecord
from ltm.ids import MemId, fold, key_of, tagged, untagged
from ltm.memory import memories, names, versions
from ltm.memory.versions import Author
from ltm.namespaces import SHARED, confined_to
from ltm.past import copying, rows
from ltm.past.view import AsItStood
from ltm.records import Memory
from ltm.times import from_micros, to_micros

T = TypeVar("T")

Assumptions = Mapping[MemId, str | None]
"""The text that each memory, or one version of it, is to have had. None is for one that never was."""

WORKER = "replay"
"""Who holds the cycle on the stage."""


def empty_database(store: Database) -> Temporary:
    """It has today's tables, and lasts until it is closed."""
    db = Temporary(store.name)
    _template().copy_pages(db.connection)
    db.workspace, db.migrated = store.workspace, True
    return db


@cache
def _template() -> Temporary:
    schema.migrate(db := Temporary())
    return db


class Stage:
    """`now` is the instant of the past that the cycle has reached. `store` has the cycle's reach."""

    def __init__(self, store: Within, cycle: CycleRecord, assumptions: Assumptions) -> None:
        self.store = store
        self.now = self._start = to_micros(cycle.started_at)
        self.db = empty_database(store.db)
        self.db.clock = lambda: from_micros(self.now)
        self.own = Within(self.db, store.reach)
        self._assumed: dict[str, tuple[MemId, str | None, str]] = {}
        self._written: set[str] = set()
        self._held_back: dict[str, int] = {}
        self._tags: list[str] = []
        store.read(lambda tx: self.db.write(partial(self._set_up, tx, cycle, assumptions)))

    @property
    def differing(self) -> set[str]:
        """The keys of the memories that are not as the store has them."""
        return {*self._assumed, *self._written, *self._held_back}

    def read_past(self, work: Callable[[Transaction], T]) -> T:
        return self.store.read(lambda tx: work(AsItStood(tx, self.now, self._start)))

    def note_write(self, id: MemId) -> None:
        """The cycle has changed this memory on the stage, which from now on has the only true copy."""
        self._written.add(key_of(id))

    def hold_back(self, id: MemId, written_at: int) -> None:
        """The recorded cycle wrote this memory, and this time it has not."""
        self._held_back.setdefault(key_of(id), written_at - 1)

    def may_differ(self, id: MemId) -> bool:
        """Whether this id, which may lack its tag, could mean a memory that differs."""
        return not self.differing.isdisjoint(self._spellings(id))

    def bring(self, keys: Iterable[str]) -> None:
        """Copy memories from the store as they stood `now`, in place of any earlier copies."""
        if wanted := set(keys) - self._written:
            copies = self.store.read(partial(self._copies, keys=wanted))
            self.db.write(partial(self._replace, keys=wanted, copies=copies))

    def bring_named(self, id: MemId) -> None:
        """Bring each memory that this id could mean."""
        self.bring(self._spellings(id))

    def bring_rivals(self, id: MemId) -> None:
        """Bring what decides where a new fact goes: the holders of its keyword, and the names in use."""

        def is_taken(id: MemId) -> bool:
            self.bring([key_of(id)])
            return self.db.read(lambda tx: memories.exists(tx, id))

        sql = "SELECT key FROM memories WHERE agent_key = ? AND keyword_key = ? AND namespace = ?"
        keyword = (fold(id.agent), fold(untagged(id).name), self.store.reach.home)
        self.bring(self.store.read(lambda tx: tx.column(sql, *keyword)))
        if (own := self.own.read(lambda tx: names.at_home(tx, id.latest))) and is_taken(own):
            versions.free_id(own, is_taken)

    def bring_block(self, id: int) -> None:
        def read(tx: Transaction) -> dict[str, list[rows.Fields]]:
            found = {"blocks": rows.select(tx, "blocks", "id = ?", id)}
            return found | {"hidden": rows.select(tx, "hidden", "block = ?", id)}

        for table, found in self.read_past(read).items():
            self.db.write(partial(rows.put, table=table, rows=found))

    def bring_commit(self, number: int) -> None:
        found = self.store.read(lambda tx: rows.select(tx, "commits", "number = ?", number))
        self.db.write(lambda tx: rows.put(tx, "commits", found))

    def find(self, id: MemId) -> Memory | None:
        """The memory as the cycle would now get it."""
        self.bring([key_of(id)])
        return self.own.read(lambda tx: memories.find(tx, id))

    def counterpart(self, recorded: Memory) -> Memory | None:
        """What stands in the place of a version that the recorded cycle was given."""
        if key_of(recorded.id) not in self.differing:
            return recorded
        found = self.find(recorded.id)
        is_outdated = key_of(recorded.id) in self._written and found != self.find(recorded.id.latest)
        return None if is_outdated else found

    def close(self) -> None:
        self.db.close()

    def _spellings(self, id: MemId) -> list[str]:
        return [key_of(each) for each in (id, *(tagged(id, tag) for tag in self._tags))]

    def _set_up(
        self, store: Transaction, cycle: CycleRecord, assumptions: Assumptions, tx: Transaction
    ) -> None:
        (own,), (message,) = (
            rows.select(store, table, "id = ?", id)
            for table, id in (("cycles", cycle.id), ("blocks", cycle.message))
        )
        rows.put(tx, "cycles", [own | {"state": "open", "worker": WORKER, "finished_at": None}])
        with store.unconfined():  # New blocks and commits get numbers that the store has not used.
            last = store.value("SELECT MAX(id) FROM blocks")
        spacer = message | {"id": last + 1, "thread": None, "cycle": None, "text": ""}
        rows.put(tx, "blocks", [message, spacer])
        rows.put(tx, "commits", [{"number": store.head.number, "at": self.now}])
        rows.put(
            tx, "namespaces", spaces := rows.having(store, "namespaces", "path", store.reach.visible or ())
        )
        self._tags = [space["tag"] for space in spaces]
        for id, text in assumptions.items():
            head = memories.find_head(store, id)
            is_its_own = head and store.row(
                "SELECT 1 FROM versions WHERE memory = ? AND version = ? AND cycle = ?",
                *(head.row, id.version or 1, cycle.id),
            )
            if (head or untagged(id) == id) and not is_its_own:
                self._assumed[key_of(id)] = (id, text, head.namespace if head else SHARED)

    def _copies(self, tx: Transaction, keys: set[str]) -> list[copying.Copy]:
        by_instant = defaultdict(list)
        for key in keys:
            at = min(self.now, self._held_back.get(key, self.now))
            id, text, _ = self._assumed.get(key, (None, "", SHARED))
            if id and text is None:
                if id.version is None:
                    continue
                if (found := memories.find(tx, id.latest, from_micros(at))) and found.version == id.version:
                    at = to_micros(found.committed_at) - 1
            by_instant[at].append(key)
        return [copy for at, keys in by_instant.items() for copy in copying.as_they_stood(tx, keys, at)]

    def _replace(self, tx: Transaction, keys: set[str], copies: list[copying.Copy]) -> None:
        copying.remove(tx, keys)
        for copy in copies:
            id, text, _ = self._assumed.get(copy.memory["key"], (None, None, SHARED))
            if id and text is not None:
                _assume(copy, id.version, text, self.now)
            copying.put(tx, copy)
        for key in keys & self._assumed.keys() - {copy.memory["key"] for copy in copies}:
            id, text, namespace = self._assumed[key]
            if text is not None and id.version is None:
                tx.within(
                    confined_to(namespace), partial(versions.create, id=id, text=text, by=Author("user"))
                )


def _assume(copy: copying.Copy, version: int | None, text: str, now: int) -> None:
    """Without a `version`, it is the latest that gets the text, and a memory that was gone is there again."""
    written, events = copy.rows["versions"], copy.rows["events"]
    for row in written:
        if row["version"] == (version or written[-1]["version"]):
            row["text"] = text
    if version is None and events and memories.tier_of(events[-1]["expires_at"], now) == "gone":
        for event in events:
            event["expires_at"] = None
