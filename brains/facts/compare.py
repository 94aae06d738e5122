"""Does a statement repeat a memory, correct one, or say something else?"""

from collections.abc import Sequence
from dataclasses import dataclass

from brains.facts import words
from brains.facts.question import Ask, put

CANDIDATES = 3
"""How many similar memories a fact is compared with."""

_LONGEST = 300  # Characters. More is a document, which no single fact repeats or replaces.
_NEW_WORDS = 3  # A repeat with more new words than this probably adds something.


@dataclass(frozen=True)
class Match:
    """The statement is about the memory at this index, and either `corrects` or repeats it."""

    index: int
    corrects: bool


async def find_match(ask: Ask, statement: str, memories: Sequence[str]) -> Match | None:
    """The first of these memories that the statement repeats or corrects. In doubt there is none."""
    for index, memory in enumerate(memories):
        if memory.casefold().rstrip(".") == statement.casefold().rstrip("."):
            return Match(index, corrects=False)
    for index, memory in enumerate(memories):
        old, new = " ".join(memory.split()), " ".join(statement.split())
        if not _comparable(old, new):
            continue
        relation = (await put(ask, "compare", f"Old: {old}\nNew: {new}")).get("relation")
        if relation == "same" and _adds_nothing(old, new):
            return Match(index, corrects=False)
        if relation == "changed" and await _replaces(ask, old, new):
            return Match(index, corrects=True)
    return None


def _comparable(old: str, new: str) -> bool:
    related = bool(words.stems(old) & words.stems(new))
    return related and len(old) <= _LONGEST and not words.numbered_apart(old, new)


def _adds_nothing(old: str, new: str) -> bool:
    return (
        words.specifics(new) <= set(words.words(old))
        and words.is_negative(old) == words.is_negative(new)
        and len(words.stems(new) - words.stems(old)) <= _NEW_WORDS
    )


async def _replaces(ask: Ask, old: str, new: str) -> bool:
    """A second opinion, since a small model takes many look-alikes for changes."""
    if len(words.sentences(old)) > 1:
        return False  # Its other sentences would be lost.
    return (await put(ask, "confirm", f"1. {old}\n2. {new}")).get("can_both_be_true") is False
