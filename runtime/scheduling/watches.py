"""Waking brains when a memory or a ROM value changes.

The store has what each watcher last knew, so a change wakes it once, even one made while nothing ran.
"""

from collections.abc import Sequence
from functools import partial

from brains.directory import Directory, Listing
from brains.durable.writer import Writer
from ltm import MemId
from ltm.db.database import Transaction
from ltm.db.keyvalue import KeyValue
from ltm.execution import cycles, journal
from ltm.execution.inbox import OUTSIDE, Origin
from ltm.ids import key_of
from ltm.memory import memories
from rom import ROM
from runtime.plan import WakePlan
from runtime.scheduling.wakeups import has_other_work, wake_up

ABSENT = 0

_KNOWN_VERSIONS = KeyValue("watch:", int)
"""By `ADDRESS:MEMORY`, the version that the watcher last knew, or `ABSENT`."""

_KNOWN_ROM = KeyValue("watch:", str)
"""By `ADDRESS:rom:NAME`, a digest of the value that the watcher last knew."""


class Watches:
    def __init__(
        self,
        writer: Writer,
        rom: ROM,
        directory: Directory[Listing],
        plans: Sequence[WakePlan],
        forever: bool,
    ) -> None:
        self._forever = forever
        self._begun = False
        self._writer = writer
        self._rom = rom
        self._directory = directory
        self._rom_watchers = [plan for plan in plans if plan.rom]
        self.rom_changed = True
        self._watchers: dict[str, list[tuple[str, MemId]]] = {}
        self._versions: dict[str, int] = {}
        for plan in plans:
            for id in plan.memories:
                self._watchers.setdefault(key_of(id), []).append((plan.address, id.latest))

    async def check(self) -> None:
        if self.rom_changed:
            self.rom_changed = False
            await self._check_rom()
        if self._watchers:
            versions = await self._writer.read(self._live_versions)
            changed = [key for key in self._watchers if versions[key] != self._versions.get(key)]
            if changed:
                await self._writer.write(partial(self._tell_of_memories, keys=changed))
            self._versions = versions

    async def _check_rom(self) -> None:
        writer, first, self._begun = self._writer, not self._begun, True
        sources = self._forever or first or (bool(self._rom_watchers) and await writer.read(has_other_work))
        for plan in self._rom_watchers:
            rom = await self._rom.snapshot(plan.address.partition(":")[0], plan.address)
            ignored = rom.stale if sources else rom.changing
            values = {name: rom.get(name) for name in plan.rom if name not in ignored}
            await writer.write(partial(_tell_of_rom, address=plan.address, values=values))

    def _live_versions(self, tx: Transaction) -> dict[str, int]:
        return dict.fromkeys(self._watchers, ABSENT) | memories.live_versions(tx, self._watchers)

    def _tell_of_memories(self, tx: Transaction, keys: list[str]) -> None:
        for key in keys:
            for address, id in self._watchers[key]:
                _tell_of_memory(tx, address, id, self._directory.members(address))


def _tell_of_memory(tx: Transaction, address: str, id: MemId, members: Sequence[str]) -> None:
    """A brain's own writes do not wake it. Another's count as a hop, so that two watchers cannot loop."""
    key, memory = f"{address}:{key_of(id)}", memories.find(tx, id)
    known = _KNOWN_VERSIONS.get(tx, key)
    if not _KNOWN_VERSIONS.put(tx, key, memory.version if memory else ABSENT) or known is None:
        return
    text, origin = f"The memory {id.delimited} is gone.", OUTSIDE
    if memory:
        news = memories.authors_since(tx, id, known)
        causes = [cycle for author, cycle in news if author not in members]
        if not causes:
            return
        text = f"The memory {id.delimited} has changed."
        if causes[-1] is not None:
            cause = cycles.get(tx, causes[-1])
            origin = Origin(cause.hops + 1, cause.root or cause.id)
    wake_up(tx, address, "watch", text, origin)


def _tell_of_rom(tx: Transaction, address: str, values: dict[str, str | None]) -> None:
    for name, value in values.items():
        key = f"{address}:rom:{name}"
        known = _KNOWN_ROM.get(tx, key)
        if _KNOWN_ROM.put(tx, key, journal.digest(repr(value))) and known is not None:
            wake_up(tx, address, "rom", f"The ROM value {name} has changed.")
