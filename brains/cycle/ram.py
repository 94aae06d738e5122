"""`cycle.ram`: the memories that are always in this brain's prompt.

RAM changes only through steps, so a replay rebuilds it. It is stored once, when the cycle ends.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from brains.cycle.journal import Journal
from brains.desk.text import quote
from brains.settings import RamSettings
from brains.tokens import estimate_tokens, fitting, size_up_to
from ltm import MemId, Memory
from ltm.backend import Transaction, as_id, key_of, memories, state, tiers
from ltm.backend.versions import Author

Stored = list[dict[str, Any]]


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
    tx: Transaction, brain: str, settings: RamSettings | None = None, by: Author | None = None
) -> Stored:
    """A brain's entries with their memories as they are now. With `settings`, its holds are applied."""
    entries: Stored = (state.get_ram(tx, brain) or {"entries": []})["entries"]
    if settings is not None:
        holds = {key_of(as_id(id)): {"id": id, "held": "config", "used": 0} for id in settings.hold}
        kept = [e for e in entries if e["held"] != "config" and key_of(as_id(e["id"])) not in holds]
        entries = [*holds.values(), *kept]
    live = []
    for entry in entries:
        memory = memories.find(tx, as_id(entry["id"]))
        if memory and not (entry["held"] == "brain" and memory.meta.get("ledger") == "closed"):
            if by and entry["held"] and memory.tier == "fading":
                tiers.pin(tx, memory.id, by, "held in RAM")
                memory = memories.version(tx, memory.id)
            live.append(entry | {"memory": memory})
    return live


class Ram:
    """Iterates over its memories, in the order in which they came."""

    def __init__(self, journal: Journal, settings: RamSettings, stored: Stored) -> None:
        self.evicted: list[MemId] = []
        """What has left in this cycle, for lack of room."""
        self._journal = journal
        self._budget = settings.tokens
        self._entries: dict[str, Entry] = {}
        self._clock = 0
        self._was_used = bool(stored)
        if stored:
            self._entries = _by_key(stored)
            self._clock = max(entry.used for entry in self._entries.values())
            self._make_room()

    def __iter__(self) -> Iterator[Memory]:
        return iter([entry.memory for entry in self._entries.values()])

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, id: MemId | str) -> bool:
        return key_of(as_id(id)) in self._entries

    def __getitem__(self, id: MemId | str) -> Memory:
        if id not in self:
            raise KeyError(f"{id} is not in RAM. Load it, or read it with cycle.memory.get.")
        return self._entries[key_of(as_id(id))].memory

    async def load(self, id: MemId | str, *, hold: bool = False) -> Memory:
        """An id without a version follows the latest. An entry that is held never leaves by itself."""
        target = as_id(id)
        memory = await self._journal.commit("load", target, lambda tx: memories.get(tx, target))
        key, follows = key_of(target), target.version in (None, 0)
        entry = Entry(memory.id.latest if follows else memory.id, "brain" if hold else "", 0, memory)
        if (before := self._entries.get(key)) and before.held:
            entry.held = before.held
        held = sum(e.size(self._budget) for k, e in self._entries.items() if e.held and k != key)
        if entry.size(self._budget) + held > self._budget:
            raise RamFull(
                f"{memory.id} does not fit in RAM, which has {self._budget} tokens, {held} of them held. "
                "Read it without loading it, unload something, or raise ram.tokens."
            )
        if hold and memory.tier == "fading":
            by = self._journal.author
            await self._journal.commit("hold", target, lambda tx: tiers.pin(tx, memory.id, by, "held in RAM"))
        self._entries[key], self._was_used = entry, True
        self._touch(memory)
        self._make_room()
        return memory

    async def unload(self, id: MemId | str) -> None:
        """The memory itself stays in the LTM."""
        target = as_id(id)
        if (entry := self._entries.get(key_of(target))) and entry.held == "config":
            raise PermissionError(f"{entry.id} is held by this brain's config, under ram.hold.")
        await self._journal.commit("unload", target, lambda tx: None, target)
        self._drop(target)

    async def peek(self, address: str) -> list[Memory]:
        """Another brain's RAM, as that brain left it at the end of its last cycle."""
        directory = self._journal.host.directory
        brains = directory.members(directory.resolve(address, self._journal.author.name.partition(":")[0]))

        def read(tx: Transaction) -> list[Memory]:
            return list(dict.fromkeys(e["memory"] for brain in brains[:100] for e in refresh(tx, brain)))

        return await self._journal.commit("peek", address, read, address)

    def _touch(self, memory: Memory) -> None:
        if entry := self._entries.get(key_of(memory.id)):
            entry.used = self._clock = self._clock + 1

    def _write_through(self, memory: Memory) -> None:
        if (entry := self._entries.get(key_of(memory.id))) and entry.id.version is None:
            entry.memory = memory
            self._touch(memory)
            self._make_room()

    def _drop(self, id: MemId) -> None:
        self._entries.pop(key_of(id), None)

    def _shown(self) -> list[tuple[Memory, bool, int]]:
        """Each memory, whether it is held, and how many of its characters fit."""
        entries = list(self._entries.values())
        left, keep = self._budget, {}
        for rank, entry in enumerate(sorted(entries, key=lambda e: e.size(self._budget))):
            share, size, text = left // (len(entries) - rank), entry.size(self._budget), entry.memory.text
            room = share - estimate_tokens(str(entry.memory.id))
            keep[entry.id] = len(text) if size <= share else fitting(text, room, _quoted_size)
            left -= min(size, share)
        return [(entry.memory, bool(entry.held), keep[entry.id]) for entry in entries]

    def _save(self, tx: Transaction, began_with: Stored | None = None) -> None:
        """A dead letter that is retried `began_with` an old list. What later cycles did to that stands."""
        brain, entries = self._journal.author.name, dict(self._entries)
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
        sizes = {key: entry.size(self._budget) for key, entry in self._entries.items()}
        total = sum(sizes.values())
        loose = [(key, entry) for key, entry in self._entries.items() if not entry.held]
        # One that has outgrown the whole budget goes first, or it would push out all others in vain.
        for key, _ in sorted(loose, key=lambda item: (sizes[item[0]] <= self._budget, item[1].used)):
            if total > self._budget:
                total -= sizes[key]
                self.evicted.append(self._entries.pop(key).id)


def _by_key(stored: Stored) -> dict[str, Entry]:
    entries = (Entry(as_id(e["id"]), e["held"], e["used"], e["memory"]) for e in stored)
    return {key_of(entry.id): entry for entry in entries}


def _quoted_size(text: str) -> int:
    return estimate_tokens(quote(text))
