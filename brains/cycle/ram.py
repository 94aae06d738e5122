"""`cycle.ram`: the memories that are always in this brain's prompt."""

from collections.abc import Iterator

from brains.access import Access
from brains.desk.ram import Entries, Entry, refresh
from brains.directory import Directory, Listing
from brains.durable.journal import Journal
from ltm import MemId, Memory
from ltm.db.database import Transaction
from ltm.memory import memories, names, tiers
from ltm.namespaces import SHARED


class Ram:
    """`cycle.ram`: the memories that are in every prompt of this brain.

    Iterate over it for them, in the order in which they came. `id in ram` and `ram[id]` look one up. Where an
    id is wanted, a bare name stands for this brain's own memory of that name.
    """

    def __init__(
        self, journal: Journal, entries: Entries, access: Access, directory: Directory[Listing]
    ) -> None:
        self._access = access
        self._directory = directory
        self._journal = journal
        self._entries = entries

    @property
    def evicted(self) -> list[MemId]:
        """The ids of the memories that have left RAM in this cycle, for lack of room."""
        return list(self._entries.evicted)

    def __iter__(self) -> Iterator[Memory]:
        return iter([entry.memory for entry in self._entries.by_key.values()])

    def __len__(self) -> int:
        return len(self._entries.by_key)

    def __contains__(self, id: MemId | str) -> bool:
        return self._entries.named(self._access.id(id)) is not None

    def __getitem__(self, id: MemId | str) -> Memory:
        if (entry := self._entries.named(self._access.id(id))) is None:
            raise KeyError(f"{id} is not in RAM. Load it, or read it with cycle.memory.get.")
        return entry.memory

    async def load(self, id: MemId | str, *, hold: bool = False) -> Memory:
        """Put the memory `id` in RAM, and return it. An id without a version follows the latest.

        Other entries leave to make room. With `hold`, this one never leaves by itself, and if it is a fading
        fact that this brain may change, it is pinned.

        Raises `NotFound` if the memory is unknown or gone, and `RamFull` if it does not fit beside those that
        are held.
        """
        target = self._access.id(id)
        memory = await self._journal.commit(
            "load", target, lambda tx: memories.get(tx, names.resolve(tx, target, live=True))
        )
        follows = target.version in (None, 0)
        entry = Entry(memory.id.latest if follows else memory.id, "brain" if hold else "", 0, memory)
        if (before := self._entries.get(memory.id)) and before.held:
            entry.held = before.held
        self._entries.check_room(entry)
        may_write = self._access.may_write(target) and self._journal.reach.may_change(
            memory.namespace or SHARED
        )
        may_pin = may_write or self._journal.replay.has("hold", target)
        if hold and memory.tier == "fading" and may_pin:
            by = self._journal.author
            await self._journal.commit("hold", target, lambda tx: tiers.pin(tx, memory.id, by, "held in RAM"))
        self._entries.put(entry)
        return memory

    async def unload(self, id: MemId | str) -> None:
        """Take the memory `id` out of RAM, if it is there. It stays in the LTM.

        Raises `PermissionError` if the brain's config holds it.
        """
        target = self._access.id(id)
        if (entry := self._entries.named(target)) and entry.held == "config":
            raise PermissionError(f"{entry.id} is held by this brain's config, under ram.hold.")
        await self._journal.commit("unload", target, lambda tx: None, target)
        self._entries.drop(entry.id if entry else target)

    async def peek(self, address: str) -> list[Memory]:
        """The RAM of the brain at `address` in this namespace, as it was at the end of its last cycle.

        Raises `NotFound` for an unknown address.
        """
        directory = self._directory
        brains = directory.members(directory.resolve(address, self._journal.author.name.partition(":")[0]))

        def read(tx: Transaction) -> list[Memory]:
            return list(dict.fromkeys(e["memory"] for brain in brains[:100] for e in refresh(tx, brain)))

        return await self._journal.commit("peek", address, read, address)
