"""Does a statement repeat a memory, correct one, or say something else?"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from brains.facts import words
from brains.facts.fact import one_line
from brains.facts.question import Ask, put

CANDIDATES = 3
"""How many similar memories a fact is compared with."""

_LONGEST = 300  # Characters. More is a document, which no single fact repeats or replaces.
_NEW_WORDS = 3  # A repeat with more new words than this probably adds something.
_DATED_WEEKDAY = re.compile(r"(?<=day) (\d{4}-\d\d-\d\d|\(\d{4}-\d\d-\d\d\))")


@dataclass(frozen=True)
class Match:
    """The statement is about the memory at this index, and either `corrects` or repeats it."""

    index: int
    corrects: bool


async def find_match(ask: Ask, statement: str, memories: Sequence[str]) -> Match | None:
    """The first of these memories that the statement repeats or corrects. In doubt there is none."""
    for index, memory in enumerate(memories):
        if is_same(memory, statement):
            return Match(index, corrects=False)
    for index, memory in enumerate(memories):
        old, new = one_line(memory), one_line(statement)
        if not _comparable(old, new):
            continue
        [relation] = await relations(ask, [shown := _alike(old, new)])
        if relation == "same" and _adds_nothing(old, new):
            return Match(index, corrects=False)
        if relation == "changed" and await _replaces(ask, *shown):
            return Match(index, corrects=True)
    return None


async def relations(ask: Ask, pairs: Sequence[tuple[str, str]]) -> list[object]:
    """For each old and new statement, `same`, `changed` or anything else. Several need a capable model."""
    lines = [(f"Old: {one_line(old)}", f"New: {one_line(new)}") for old, new in pairs]
    if len(lines) < 2:
        return [(await put(ask, "compare", "\n".join(pair))).get("relation") for pair in lines]
    numbered = "\n".join(f"{number}. {line}" for number, pair in enumerate(lines, 1) for line in pair)
    listed = (await put(ask, "pairs", numbered)).get("pairs")
    items = [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []
    found = {str(item.get("pair")): item.get("relation") for item in items}
    return [found.get(str(number)) for number in range(1, len(pairs) + 1)]


def is_same(one: str, other: str) -> bool:
    return one.casefold().rstrip(".") == other.casefold().rstrip(".")


def is_short(memory: str) -> bool:
    return len(memory) <= _LONGEST


def is_replaceable(memory: str) -> bool:
    """Whether one fact may take its place. If it had several sentences, the others would be lost."""
    return len(words.sentences(memory)) == 1


def has_no_new_number(old: str, new: str) -> bool:
    return {word for word in words.words(new) if word.isdigit()} <= set(words.words(old))


def _comparable(old: str, new: str) -> bool:
    related = bool(words.stems(old) & words.stems(new))
    return related and is_short(old) and not words.numbered_apart(old, new)


def _alike(old: str, new: str) -> tuple[str, str]:
    """A small model takes "on Monday 2026-03-09" and "on Friday" for two events, so one date is left out."""
    (bare_old, in_old), (bare_new, in_new) = (_DATED_WEEKDAY.subn("", text) for text in (old, new))
    return (old, new) if in_old and in_new else (bare_old, bare_new)


def _adds_nothing(old: str, new: str) -> bool:
    return (
        words.specifics(new) <= set(words.words(old))
        and words.is_negative(old) == words.is_negative(new)
        and len(words.stems(new) - words.stems(old)) <= _NEW_WORDS
    )


async def _replaces(ask: Ask, old: str, new: str) -> bool:
    """A second opinion, since a small model takes many look-alikes for changes."""
    if not is_replaceable(old):
        return False
    return (await put(ask, "confirm", f"1. {old}\n2. {new}")).get("can_both_be_true") is False
