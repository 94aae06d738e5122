"""`cycle.shown`: which version of each memory a model has in front of it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from brains.desk.text import Span, memory_entry, quote
from ltm import MemId, Memory
from ltm.ids import as_id, key_of
from ltm.records import period_of

Addition = tuple[Memory, bool, bool]
"""A version, whether it is whole, and whether it was quoted in a result."""

CALLER: ContextVar["Shown"] = ContextVar("caller")
"""What the model that called the running tool has been shown."""

_ADDITIONS: ContextVar[list[Addition]] = ContextVar("additions")


class Shown:
    """`cycle.shown`: the memories that the model that called a tool has seen, and in which versions.

    Iterate over it for the newest version of each. A tool can use it to refuse a change to a text that the
    model has not read.
    """

    def __init__(self) -> None:
        self._newest: dict[str, Memory] = {}
        self._whole: set[MemId] = set()

    def __iter__(self) -> Iterator[Memory]:
        return iter(list(self._newest.values()))

    def get(self, id: MemId | str) -> Memory | None:
        """The newest version that the model has seen of the memory `id`, whichever `id` names, or None."""
        return self._newest.get(key_of(as_id(id)))

    def is_whole(self, memory: Memory) -> bool:
        """Whether the model has seen all of the version `memory`, and not only a part."""
        return memory.id in self._whole

    def add(self, memory: Memory, *, whole: bool = True) -> None:
        """Count `memory` as seen, `whole` or in part. Use it for one that the model has just written."""
        self._note(memory, whole, quoted=False)

    def quote(self, memory: Memory, *, characters: int | None = None, spans: Sequence[Span] = ()) -> str:
        """Return `memory` as text for a tool's result. It counts as seen once that is sent to the model.

        A text that is longer than `characters` is cut to its start or, with a hit's `spans`, to those
        passages.
        """
        self._note(memory, characters is None or characters >= len(memory.text), quoted=True)
        note = f"by {memory.author}, {memory.committed_at:%Y-%m-%d %H:%M} UTC"
        if period := period_of(memory, lambda moment: f"{moment:%Y-%m-%d}"):
            note += f", {period}"
        return memory_entry(memory, note, characters, spans)

    def _note(self, memory: Memory, whole: bool, quoted: bool) -> None:
        if (additions := _ADDITIONS.get(None)) is not None:
            additions.append((memory, whole, quoted))
        (self._quoted if quoted else self._seen)(memory, whole)

    def _seen(self, memory: Memory, whole: bool) -> None:
        if whole:
            self._whole.add(memory.id)
        before = self.get(memory.id)
        if before is None or before.version < memory.version:
            self._newest[key_of(memory.id)] = memory

    def _quoted(self, memory: Memory, whole: bool) -> None:
        self._seen(memory, whole)


class ShownOnDelivery(Shown):
    """A tool's result counts only once the model has been sent it: not for another call of the same reply."""

    def __init__(self) -> None:
        super().__init__()
        self._coming: list[tuple[Memory, bool]] = []

    def deliver(self, results: str) -> None:
        """`results` is the tools' results as they were sent, which may have been cut."""
        for memory, whole in self._coming:
            self._seen(memory, whole and quote(memory.text) in results)
        self._coming.clear()

    def narrow(self, in_view: Callable[[Memory], bool]) -> None:
        """The prompt was shortened. What has left it has to be read again before it is revised."""
        self._whole = {memory.id for memory in self if self.is_whole(memory) and in_view(memory)}

    def _quoted(self, memory: Memory, whole: bool) -> None:
        self._coming.append((memory, whole))


@contextmanager
def additions() -> Iterator[list[Addition]]:
    """Collects what the code inside shows a model, so that a replay can `repeat` that without the code."""
    reset = _ADDITIONS.set([])
    try:
        yield _ADDITIONS.get()
    finally:
        _ADDITIONS.reset(reset)


def repeat(shown: Shown, added: list[Addition]) -> None:
    for addition in added:
        shown._note(*addition)
