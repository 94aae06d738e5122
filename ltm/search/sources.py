"""Reading versions and turns, and making passages of them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

from ltm.db.database import Transaction
from ltm.ids import fold, without_tag
from ltm.memory.conditions import labels_of
from ltm.namespaces import chain
from ltm.outline import Outline, title_of
from ltm.search import bulk, cutting, words
from ltm.search.cutting import Ruler

Corpus = Literal["memory", "turn"]

IS_TURN = "thread IS NOT NULL AND kind IN ('user', 'assistant')"

TITLED = "titled"
"""The facet of a memory that has a title."""

RulerFor = Callable[[int], Ruler]
"""Gives the ruler for texts of up to so many bytes."""


class Passage(NamedTuple):
    """A stretch of a text. `item` is the row of its version or turn, and `size` counts its words."""

    item: int
    start: int
    stop: int
    size: int
    tokens: str
    """What it is found by, with spaces between."""
    facets: tuple[str, ...]
    """The filters that it passes for ever."""


class SourceText:
    """The text of a version, which has a `name`, or of a turn, which has a `speaker`."""

    def __init__(
        self, item: int, text: str, facets: tuple[str, ...], name: str = "", speaker: str = ""
    ) -> None:
        self.item, self.text = item, text
        self._facets, self._name, self._speaker = facets, name, speaker

    @property
    def size(self) -> int:
        """In bytes, with its speaker."""
        return len(self.text.encode()) + len(self._speaker.encode()) + 1

    def cut(self, ruler: Ruler) -> Iterator[Passage]:
        if self.size <= ruler.tokens:
            yield self.passage(0, len(self.text))
            return
        for start, stop in cutting.spans(self.text, ruler, lambda start: self._lead(ruler, start)):
            yield self.passage(start, stop)

    def passage(self, start: int, stop: int) -> Passage:
        text = f"{self._heading(start)}\n{self.text[start:stop]}" if start else self.text[:stop]
        plain = words.name_words(self._name) + words.words(text) if self._name else words.words(text)
        return Passage(self.item, start, stop, len(plain), " ".join(words.tokens(text, plain)), self._facets)

    def to_embed(self, ruler: Ruler, start: int, stop: int) -> str:
        return self._lead(ruler, start) + self.text[start:stop]

    def _lead(self, ruler: Ruler, start: int) -> str:
        if self._speaker:
            return f"{ruler.lead(self._speaker)}: "
        return f"{ruler.lead(heading)}\n" if (heading := self._heading(start)) else ""

    def _heading(self, start: int) -> str:
        return self._outline.above(start) if start and not self._speaker else ""

    @cached_property
    def _outline(self) -> Outline:
        return Outline(self.text)


def between(tx: Transaction, corpus: Corpus, after: int, last: int) -> list[SourceText]:
    """The items in a range of rows, but for those that are erased."""
    return _READERS[corpus](tx, "s.id > ? AND s.id <= ?", after, last)


def of_items(tx: Transaction, corpus: Corpus, items: set[int]) -> dict[int, SourceText]:
    among, parameter = tx.among(items)
    return {source.item: source for source in _READERS[corpus](tx, f"s.id {among}", parameter)}


def longest(sources: Sequence[SourceText]) -> int:
    return max((source.size for source in sources), default=0)


def namespace_facet(path: str) -> str:
    return f"namespace {path}"


def below_facet(path: str) -> str:
    """Of the passages in this namespace or below it, but for the shared ones."""
    return f"below {path}"


def _places(namespace: str) -> tuple[str, ...]:
    return (namespace_facet(namespace), *map(below_facet, chain(namespace))) if namespace else ()


def _titled(text: str) -> tuple[str, ...]:
    return (TITLED,) if "\n" in text and title_of(text) else ()


def _versions(tx: Transaction, where: str, *parameters: Any) -> list[SourceText]:
    @cache
    def facets(agent: str, brain: str, author: str, meta: str, namespace: str) -> tuple[str, ...]:
        names = f"agent {agent}", f"brain {fold(brain)}", f"author {fold(author)}"
        return *names, *labels_of(meta), *_places(namespace)

    rows = bulk.select(
        tx,
        [
            "s.id",
            "s.text",
            "m.name",
            "m.keyword",
            "m.agent_key",
            "m.brain",
            "s.author",
            "s.meta",
            "m.namespace",
        ],
        f"versions s JOIN memories m ON m.id = s.memory WHERE {where} AND m.erased_at IS NULL",
        *parameters,
    )
    return [
        SourceText(item, text, facets(*rest) + _titled(text), name=_names(without_tag(name), keyword))
        for item, text, name, keyword, *rest in rows
    ]


def _names(name: str, keyword: str | None) -> str:
    return name if keyword in (None, name) else f"{name} {keyword}"


def _turns(tx: Transaction, where: str, *parameters: Any) -> list[SourceText]:
    turns = f"blocks s WHERE {where} AND {IS_TURN} AND text <> ''"
    return [
        SourceText(
            item, text, (f"thread {thread}", f"speaker {speaker}", *_places(namespace)), speaker=speaker
        )
        for item, text, thread, speaker, namespace in bulk.select(
            tx, ["id", "text", "thread", "speaker", "namespace"], turns, *parameters
        )
    ]


_READERS = {"memory": _versions, "turn": _turns}
