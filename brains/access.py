"""Which memory a brain means by a name, and which memories it may change."""

from typing import NamedTuple

from ltm import MemId
from ltm.ids import as_id, clean_tagged_name, fold
from ltm.memory import versions


class Access(NamedTuple):
    """`write` is the setting of that name, for the brain at `address`."""

    address: str
    write: str

    def id(self, id: MemId | str) -> MemId:
        """A bare name stands for the brain's own memory of that name."""
        if isinstance(id, str) and ":" not in id:
            agent, brain = self.address.split(":")
            return MemId(agent, brain, clean_tagged_name(id))
        return as_id(id)

    def may_write(self, id: MemId) -> bool:
        return self.write == "any" or (self.write == "own" and fold(id.agent) == fold(self._agent))

    def writable(self, id: MemId | str) -> MemId:
        """Like `id`, but raises `PermissionError` for a memory that the brain may not change."""
        target = self.id(id)
        versions.refuse_relative(target)
        if self.may_write(target):
            return target
        if self.write == "none":
            raise PermissionError(f"{self.address} may not change memories: its config says `write: none`.")
        raise PermissionError(f"{self.address} may change only {self._agent}'s memories (`write: own`).")

    @property
    def _agent(self) -> str:
        return self.address.partition(":")[0]
