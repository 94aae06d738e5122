"""Was a fact really said? These checks compare texts with each other, and so hold in any language."""

from collections.abc import Iterable, Mapping

from brains.facts.fact import Heard, name_of, one_line
from brains.facts.words import STEM, sentences, specifics, stems, words
from ltm.memory.words import words_of

_QUOTED = 0.75  # The share of a quotation's words that the turn must have. Models tidy what they quote.
_SENTENCE = 3  # Fewer words with a meaning make a short answer, which needs the words that a model adds.


def doubt(fact: str, quote: object, heard: Heard) -> str | None:
    """Why the fact may be invented, or None if the turn bears it out."""
    turn, shown = heard.turn, _stems_shown(heard)
    if not isinstance(quote, str):  # Some servers do not hold a model to its schema.
        names = stems(" ".join(filter(str.isalpha, specifics(fact)))) - stems(name_of(turn))
        is_borne_out = support(fact, heard) and (not names or names & shown)
        return None if is_borne_out else "it has no quotation, and its words are not the turn's"
    if not is_quoted(quote, turn.text):
        return f"its quotation is not in the turn: “{quote}”"
    quoted = [block.text for block in heard.earlier if _share(quote, block.text) > _share(quote, turn.text)]
    if any(_shared(fact, text, heard) > support(fact, heard) for text in quoted):
        return f"its quotation is from an earlier turn: “{quote}”"
    return None if stems(fact) & shown else "it has no word of the turn or its context"


def is_quoted(quote: str, text: str) -> bool:
    return _share(quote, text) >= _QUOTED


def is_padding(fact: str, quote: str, listed: Mapping[str, str], heard: Heard) -> bool:
    """Whether it takes a part of a `listed` fact's quotation, and adds to that fact no word that was said.

    A small model follows a fact about a town with "Braga is a place".
    """
    said = stems(fact) & stems(" ".join(block.text for block in (heard.turn, *heard.earlier)))
    return any(quote in whole and quote != whole and said <= stems(other) for other, whole in listed.items())


def as_said(fact: str, heard: Heard) -> str:
    """The turn's own sentence, if the fact has all of its words and adds only some that nobody said.

    A small model turns "The parcel left on Friday" into "The parcel is due to have left on Friday".
    """
    for sentence in sentences(heard.turn.text):
        is_whole = sentence.endswith(".") and len(stems(sentence)) >= _SENTENCE
        added = stems(fact) - stems(sentence)
        if (
            is_whole
            and set(words(sentence)) <= set(words(fact))
            and added
            and not added & _stems_shown(heard)
        ):
            return one_line(sentence)
    return fact


def support(fact: str, heard: Heard) -> int:
    """How much of the fact's wording is in the turn."""
    return _shared(fact, heard.turn.text, heard)


def is_from_context(fact: str, heard: Heard) -> bool:
    """Whether an earlier turn has far more of its words than this one, which then does not say it again."""
    return any(_shared(fact, block.text, heard) > 2 * support(fact, heard) for block in heard.earlier)


def dropped(fact: str, reason: str) -> str:
    return f"Dropped “{fact}”, as {reason}."


def _stems_shown(heard: Heard) -> set[str]:
    return stems(" ".join([name_of(heard.turn), *(block.text for block in (heard.turn, *heard.earlier))]))


def _share(quote: str, text: str) -> float:
    """How much of the quotation the text has, from 0 to 1."""
    if quote.strip() and quote.strip() in text:
        return 1
    quoted = [word.text for word in words_of(quote)]
    said = {word.text for word in words_of(text)}
    return sum(word in said for word in quoted) / max(len(quoted), 1)


def _shared(fact: str, text: str, heard: Heard) -> int:
    return _size(stems(fact) & stems(text) - stems(name_of(heard.turn)))


def _size(shared: Iterable[str]) -> int:
    """Short words tell little in any language, but a short number tells as much as a long word."""
    return sum(STEM if word.isdigit() else len(word) for word in shared)
