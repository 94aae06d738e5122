"""What a brain's RAM holds during a cycle, and what leaves it for lack of room.

It changes only through steps, so a replay rebuilds it. It is stored once, when the cycle ends.
"""

from dataclasses import dataclass
from typing import Any

from brains.access import Access
from brains.desk.text import quoted_size
from brains.settings import BrainSettings
from brains.tokens import equal_shares, estimate_tokens, fitting, size_up_to
from ltm import MemId, Memory
from ltm.db.database import Transaction
from ltm.execution import state
from ltm.ids import as_id, key_of
from ltm.memory import memories, tiers
from ltm.memory.names import nearest
from ltm.memory.versions import Author
from ltm.namespaces import SHARED

Stored = list[dict[str, Any]]

_quoted_size = quoted_size(estimate_tokens)


class RamFull(Exception):
    """The memory cannot fit in RAM beside those that are held."""


@dataclass
class Entry:
    """`id` has a version if the entry stays on it. `held` is "", "brain" or "config"."""

    id: MemId
    held: str
    used: int
    memory: Memory

    def size(self, budget: int) -> int:
        return estimate_tokens(str(self.memory.id)) + size_up_to(self.memory.text, budget, _quoted_size)


def refresh(
    tx: Transaction, brain: str, settings: BrainSettings | None = None, cycle: int | None = None
) -> Stored:
    """A brain's entries with their memories as they are now. With `settings`, its holds are applied."""
    entries: Stored = (state.get_ram(tx, brain) or {"entries": []})["entries"]
    if settings is not None and (entries or settings.ram.hold):
        holds = {key_of(as_id(id)): {"id": id, "held": "config", "used": 0} for id in settings.ram.hold}
        kept = [e for e in entries if e["held"] != "config" and key_of(as_id(e["id"])) not in holds]
        entries = [*holds.values(), *kept]
    live = []
    for entry in entries:
        memory = memories.find(tx, as_id(entry["id"]))
        if memory and not (entry["held"] == "brain" and memory.meta.get("ledger") == "closed"):
            if (
                settings
                and memory.tier == "fading"
                and _pins(tx, entry, memory, Access(brain, settings.write))
            ):
                with tx.unconfined():
                    tiers.pin(tx, memory.id, Author(brain, cycle), "held in RAM")
                memory = memories.version(tx, memory.id)
            live.append(entry | {"memory": memory})
    return live


class Entries:
    """`by_key` is in the order in which they came. `forgotten` counts this cycle's calls of `forget`."""

    def __init__(self, budget: int, stored: Stored) -> None:
        self.by_key: dict[str, Entry] = {}
        self.evicted: list[MemId] = []
        self.forgotten = 0
        self._budget = budget
        self._clock = 0
        self._was_used = False
        if stored:
            self.restore(stored)
            self._make_room()

    def get(self, id: MemId) -> Entry | None:
        return self.by_key.get(key_of(id))

    def named(self, id: MemId) -> Entry | None:
        """Like `get`, for an id as a brain gives it, which may lack its tag."""
        memory = nearest(id, (entry.memory for entry in self.by_key.values()))
        return self.get(memory.id) if memory else None

    def check_room(self, entry: Entry) -> None:
        key = key_of(entry.id)
        held = sum(e.size(self._budget) for k, e in self.by_key.items() if e.held and k != key)
        if entry.size(self._budget) + held > self._budget:
            raise RamFull(
                f"{entry.memory.id} does not fit in RAM, which has {self._budget} tokens, {held} of them "
                "held. Read it without loading it, unload something, or raise ram.tokens."
            )

    def put(self, entry: Entry) -> None:
        self.by_key[key_of(entry.id)], self._was_used = entry, True
        self.touch(entry.memory)
        self._make_room()

    def touch(self, memory: Memory) -> None:
        if entry := self.by_key.get(key_of(memory.id)):
            entry.used = self._clock = self._clock + 1

    def write_through(self, memory: Memory) -> None:
        if (entry := self.by_key.get(key_of(memory.id))) and entry.id.version is None:
            entry.memory = memory
            self.touch(memory)
            self._make_room()

    def drop(self, id: MemId) -> None:
        self.by_key.pop(key_of(id), None)

    def forget(self, id: MemId) -> None:
        self.drop(id)
        self.forgotten += 1

    def fitted(self) -> list[tuple[Memory, bool, int]]:
        """Each memory, whether it is held, and how many of its characters fit."""
        entries = list(self.by_key.values())
        sizes, fitted = [entry.size(self._budget) for entry in entries], []
        for entry, size, share in zip(entries, sizes, equal_shares(sizes, self._budget), strict=True):
            text, room = entry.memory.text, share - estimate_tokens(str(entry.memory.id))
            keep = len(text) if size == share else fitting(text, room, _quoted_size)
            fitted.append((entry.memory, bool(entry.held), keep))
        return fitted

    def stored(self) -> Stored:
        return [
            {"id": str(e.id), "held": e.held, "used": e.used, "memory": e.memory}
            for e in self.by_key.values()
        ]

    def restore(self, stored: Stored) -> None:
        """Be as `stored` had it."""
        self.by_key, self._was_used = _by_key(stored), self._was_used or bool(stored)
        self._clock = max((entry.used for entry in self.by_key.values()), default=0)

    def save(self, tx: Transaction, brain: str, began_with: Stored | None = None) -> None:
        """A dead letter that is retried `began_with` an old list. What later cycles did to that stands."""
        entries = dict(self.by_key)
        if began_with is not None:
            then, now = _by_key(began_with), _by_key(refresh(tx, brain))
            left = {key for key in then.keys() - now.keys() if then[key].held != "config"}
            entries = {key: e for key, e in now.items() if key not in then} | entries
            entries = {key: e for key, e in entries.items() if key not in left}
        if self._was_used:
            listed = [{"id": str(e.id), "held": e.held, "used": e.used} for e in entries.values()]
            tokens = sum(entry.size(self._budget) for entry in entries.values())
            state.put_ram(tx, brain, {"budget": self._budget, "tokens": tokens, "entries": listed})

    def _make_room(self) -> None:
        sizes = {key: entry.size(self._budget) for key, entry in self.by_key.items()}
        total = sum(sizes.values())
        loose = [(key, entry) for key, entry in self.by_key.items() if not entry.held]
        # One that has outgrown the whole budget goes first, or it would push out all others in vain.
        for key, _ in sorted(loose, key=lambda item: (sizes[item[0]] <= self._budget, item[1].used)):
            if total > self._budget:
                total -= sizes[key]
                self.evicted.append(self.by_key.pop(key).id)


def _pins(tx: Transaction, entry: dict[str, Any], memory: Memory, access: Access) -> bool:
    held: str = entry["held"]
    may_write = access.may_write(memory.id) and tx.reach.may_change(memory.namespace or SHARED)
    return held == "config" or (held == "brain" and may_write)


def _by_key(stored: Stored) -> dict[str, Entry]:
    entries = (Entry(as_id(e["id"]), e["held"], e["used"], e["memory"]) for e in stored)
    return {key_of(entry.id): entry for entry in entries}
