"""Which version of each memory a model has in front of it."""

from collections.abc import Iterable

from ltm import MemId, Memory
from ltm.backend import fold, key_of


class Shown:
    """A tool's result counts only once the model has been sent it: not for another call of the same reply."""

    def __init__(self) -> None:
        self._seen: dict[str, Memory] = {}
        self._coming: list[Memory] = []

    def show(self, memories: Iterable[Memory]) -> None:
        self._coming.extend(memories)

    def deliver(self) -> None:
        for memory in self._coming:
            self.know(memory)
        self._coming.clear()

    def know(self, memory: Memory) -> None:
        """For what the model wrote itself."""
        before = self.of(memory.id)
        if before is None or before.version < memory.version:
            self._seen[key_of(memory.id)] = memory

    def of(self, id: MemId) -> Memory | None:
        return self._seen.get(key_of(id))

    def named(self, name: str) -> list[Memory]:
        return [memory for memory in self._seen.values() if fold(memory.id.name) == fold(name)]

    def saying(self, text: str) -> Memory | None:
        return next((memory for memory in self._seen.values() if is_same_text(memory.text, text)), None)


def is_same_text(a: str, b: str) -> bool:
    return fold(a).strip(" .\n").split() == fold(b).strip(" .\n").split()
