"""Which facts does a turn state?"""

import textwrap
from dataclasses import dataclass

from brains.facts import words
from brains.facts.question import Ask, put

_PASSAGE = 500  # Characters for one question, so that its facts fit in a short reply.


@dataclass(frozen=True)
class Fact:
    """A sentence that makes sense alone, and a keyword for what it is about."""

    text: str
    keyword: str


async def extract_facts(ask: Ask, speaker: str, text: str) -> list[Fact]:
    """The facts in what someone said. Questions are not read, and what the model invents is dropped."""
    facts: dict[str, Fact] = {}
    said, known = words.stems(text), set(words.words(f"{speaker} {text}"))
    for passage in _passages(text):
        listed = (await put(ask, "extract", f"{speaker}: {passage}")).get("facts")
        for fact in map(_fact, listed if isinstance(listed, list) else []):
            if fact and _is_grounded(fact.text, speaker, said, known):
                facts.setdefault(fact.text, fact)
    return list(facts.values())


def _passages(text: str) -> list[str]:
    passages: list[str] = []
    for sentence in words.sentences(text):
        if words.is_question(sentence):
            continue
        for piece in textwrap.wrap(sentence, _PASSAGE):
            if passages and len(passages[-1]) + len(piece) < _PASSAGE:
                passages[-1] += " " + piece
            else:
                passages.append(piece)
    return passages


def _fact(item: object) -> Fact | None:
    match item:
        case {"fact": str(text), "keyword": str(keyword)} if words.keyword(text):
            return Fact(" ".join(text.split()), words.keyword(keyword) or words.keyword(text))
    return None


def _is_grounded(fact: str, speaker: str, said: set[str], known: set[str]) -> bool:
    """Whether all of its names and numbers are `known` words, and at least half of its stems were `said`."""
    stems = words.stems(fact) - words.stems(speaker)
    return words.specifics(fact) <= known and 0 < len(stems) <= 2 * len(stems & said)
