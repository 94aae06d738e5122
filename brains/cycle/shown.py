"""Which version of each memory a model has in front of it."""

from brains.desk.text import quote
from ltm import MemId, Memory
from ltm.backend import fold, key_of


class Shown:
    """A tool's result counts only once the model has been sent it: not for another call of the same reply."""

    def __init__(self) -> None:
        self._seen: dict[str, Memory] = {}
        self._whole: set[MemId] = set()
        self._coming: list[tuple[Memory, bool]] = []

    def show(self, memory: Memory, keep: int | None = None) -> None:
        """`keep` is how many of its characters are shown, if it may be cut."""
        self._coming.append((memory, keep is None or keep >= len(memory.text)))

    def deliver(self, results: str | None = None) -> None:
        """`results` is the tools' results as they were sent, which may have been cut."""
        for memory, whole in self._coming:
            self.know(memory, whole and (results is None or quote(memory.text) in results))
        self._coming.clear()

    def know(self, memory: Memory, whole: bool = True) -> None:
        """For what the model wrote itself."""
        if whole:
            self._whole.add(memory.id)
        before = self.of(memory.id)
        if before is None or before.version < memory.version:
            self._seen[key_of(memory.id)] = memory

    def of(self, id: MemId) -> Memory | None:
        return self._seen.get(key_of(id))

    def is_whole(self, memory: Memory) -> bool:
        return memory.id in self._whole

    def named(self, name: str) -> list[Memory]:
        return [memory for memory in self._seen.values() if fold(memory.id.name) == fold(name)]

    def saying(self, text: str) -> Memory | None:
        return next((memory for memory in self._seen.values() if is_same_text(memory.text, text)), None)


def is_same_text(a: str, b: str) -> bool:
    return a.strip(" .\n").split() == b.strip(" .\n").split()
