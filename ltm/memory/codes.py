"""Codes are what nobody writes by chance: a PIN, an account's number or an e-mail address."""

import re
from collections.abc import Iterator

from ltm.memory.words import Word

GROUPS = 8
"""The most words that one code is written as."""

_DATE = re.compile(r"(19|20)\d\d(-\d\d-\d\d)?")
_DIGIT = re.compile(r"\d")


def has_digit(word: str) -> bool:
    return _DIGIT.search(word) is not None


def is_vague(number: str) -> bool:
    """A single digit, or a year."""
    return len(number) == 1 or (len(number) == 4 and _DATE.match(number) is not None)


def among(words: list[Word]) -> Iterator[str]:
    """The codes in a text. Groups of digits that follow each other are also given as one."""
    for index, word in enumerate(words):
        if _is_code(word.text):
            yield word.text
        joined, stop = "", word.start
        for group in words[index : index + GROUPS]:
            if not has_digit(group.text) or "-" in group.text or group.start > stop + 2:
                break
            joined, stop = joined + group.text, group.stop
            if len(joined) >= 7:
                yield joined


def spellings(words: list[Word]) -> Iterator[str]:
    """What a text may hold a code as: a word, the end of a long one, or several run together."""
    for index, (word, _, _) in enumerate(words):
        if "@" in word:
            yield word
        elif has_digit(word):
            yield word
            yield from (word[cut:] for cut in range(1, min(len(word) - 6, 8)))
            for first in {max(index - 1, 0), index}:
                joined = ""
                for group in words[first : first + GROUPS]:
                    if len(joined := joined + group.text) >= 6:
                        yield joined


def _is_code(word: str) -> bool:
    digits = len(_DIGIT.findall(word))
    is_long_enough = (digits >= 3 and len(word) >= 4) or (digits >= 1 and len(word) >= 7)
    return "@" in word or (is_long_enough and not _DATE.fullmatch(word))
