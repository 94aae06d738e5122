"""What can be told from words alone. The English lists only sharpen comparisons, and drop no fact."""

import re
import unicodedata

from ltm.memory.words import words_of

STEM = 4
"""The letters by which the forms of one word are taken to be alike."""

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_]+")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[DMS][rst]\.)(?<!Mrs\.)\s+|(?<=[。！？])|\n")
_NEGATION = re.compile(r"\b(no|not|never|cannot)\b|n['’]t\b", re.IGNORECASE)
_NUMBERED = re.compile(r"(?:the )?([^\W\d]+)[ #-]*(\d[\w.-]*)", re.IGNORECASE)
_FILLER = re.compile(
    "an?|the|is|are|was|were|be|been|has|have|had|will|do|does|s|t|of|in|on|at|to|for|with|by|as|and|now|it"
)
_NUMBERS = "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_DIGITS = {word: str(number) for number, word in enumerate(_NUMBERS.split("|"))}


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def words(text: str) -> list[str]:
    return [_plain(word) for word in _split(text)]


def stems(text: str) -> set[str]:
    """The starts of the words that carry meaning. A script without spaces gives short stretches."""
    return {_plain(word.text)[:STEM] for word in words_of(text) if not _FILLER.fullmatch(word.text)}


def specifics(text: str) -> set[str]:
    """Its names and numbers. A name is any word with a capital, apart from the first word."""
    return {
        _plain(word)
        for place, word in enumerate(_split(text))
        if (place and word[0].isupper()) or re.search(r"\d", _plain(word))
    }


def is_negative(text: str) -> bool:
    return bool(_NEGATION.search(text))


def numbered_apart(one: str, other: str) -> bool:
    """Whether they open with two things of one kind, like `Order 1041` and `Order 1042`."""
    first, second = _NUMBERED.match(one.casefold()), _NUMBERED.match(other.casefold())
    return bool(first and second and first[1] == second[1] and first[2] != second[2])


def keyword(text: str) -> str:
    """The text's first words as one word, like `AnaHomeCity`."""
    kept = [word for word in _split(text) if not _FILLER.fullmatch(word)]
    return "".join(word[0].upper() + word[1:] for word in kept[:6])[:48]


def _split(text: str) -> list[str]:
    return _WORD.findall(re.sub(r"(?<=\d),(?=\d{3})", "", unicodedata.normalize("NFKC", text)))


def _plain(word: str) -> str:
    word = re.sub(r"(?<=\d)(st|nd|rd|th)$", "", word.casefold())
    return _DIGITS.get(word, word)
