"""Telling whether a text gives away the one that is being forgotten or erased.

`is_stated_in` is for a text that may have nothing to do with the secret, such as a person's message, and asks
for much. `is_repeated_in` is for what a brain wrote with the secret in front of it, and asks for little. Only
words are compared, so neither finds a translation or a paraphrase.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple

from ltm.memory import codes
from ltm.memory.words import Word, common_among, stems, words_of

BRIEF = 4
"""In a sentence with no more uncommon words than this, each one gives it away."""

SHORT = 24
"""A text with more uncommon words is a document, whose plain words count only a sentence at a time."""

SHORT_REPLY = 8
"""A reply of no more words is taken to be about each of them."""

STATEMENTS_PER_WORD = 16
"""A word leads to only the newest statements that need it, or many versions would cost their square."""

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[。！？।\n]")
_HUMP = re.compile(r"(?<=[^\W\dA-Z_])(?=[A-Z])")


class Overlap(NamedTuple):
    """What one text has in common with the secret. `length` counts all of its words."""

    words: frozenset[str] = frozenset()
    length: int = 0
    has_code: bool = False
    has_other_name: bool = False


NOTHING = Overlap()


class _Statement(NamedTuple):
    """A text says the same if it has the `needed` words, and does not name another `subject`."""

    needed: frozenset[str]
    subject: str | None


class Secret:
    """The texts that must go. Its `speakers` are no part of it, and its `title` says what it is about."""

    def __init__(self, speakers: Iterable[str] = (), title: str = "") -> None:
        self._speakers = {word.text for speaker in speakers for word in words_of(speaker)}
        self._title = {stem for word in words_of(_HUMP.sub(" ", title)) for stem in stems(word.text)}
        self._by_stem: dict[str, set[str]] = {}
        self._statements: dict[str, deque[_Statement]] = {}
        self._codes: set[str] = set()
        self._names: set[str] = set()
        self._telling: set[str] = set()
        self._decisive: set[str] = set()
        self.subjects: set[str] = set()
        """The words that begin a sentence and may be a name. Other facts about that person have them too."""

    def add(self, text: str, *, one_fact: bool = True, least: int = 1) -> None:
        """A sentence with fewer than `least` words that matter, such as "Thanks!", states nothing."""
        sentences = [(part, words) for part in _SENTENCE_END.split(text) if (words := words_of(part))]
        every = {word.text for _, words in sentences for word in words}
        common = common_among(every)
        for word in every:
            for stem in {word} if word in common else stems(word):
                self._by_stem.setdefault(stem, set()).add(word)
        one_fact = one_fact and len(every - common) <= SHORT
        least = least if one_fact and len(sentences) == 1 else max(least, 2)
        for sentence, words in sentences:
            self._add_sentence(sentence, words, common, one_fact, least)

    def overlap(self, text: str) -> Overlap:
        words = words_of(text)
        shared = {word: self.matching(word) for word in {word.text for word in words}}
        has_code = bool(self._codes) and not self._codes.isdisjoint(codes.spellings(words))
        if not (has_code or any(shared.values())):
            return NOTHING
        others = {word.text for word in words if not shared[word.text] and _is_capital(text, word)}
        has_other_name = bool(others and others - common_among(others))
        return Overlap(frozenset().union(*shared.values()), len(words), has_code, has_other_name)

    def matching(self, word: str) -> Set[str]:
        """The secret's words of which this is a form."""
        return {same for stem in stems(word) for same in self._by_stem.get(stem, ())}

    def is_given_away_by(self, word: str) -> bool:
        return any(same in self._telling and same not in self.subjects for same in self.matching(word))

    def harmless_in(self, text: Overlap) -> Set[str]:
        """The words that a person has shown to be everyday ones, by using them without stating the secret."""
        return text.words if self._codes else text.words - self._names

    def is_stated_in(self, text: Overlap) -> bool:
        """Whether the text has one of the secret's codes, or all that matters of one of its sentences."""
        return text.has_code or any(self._made(text))

    def is_hinted_in(self, text: Overlap) -> bool:
        """Whether a brain may have got the secret from this text, where it is not known to have another."""
        if self.is_stated_in(text) or text.words & self._names:
            return True
        return not (self._codes or self._names) and self._tells(text.words - self.subjects, text.length)

    def is_repeated_in(
        self, text: Overlap, asked: Overlap = NOTHING, harmless: Set[str] = frozenset()
    ) -> bool:
        """Whether a reply took something from the secret. The words that `asked` for it prove nothing."""
        new = text.words - asked.words
        if self.is_stated_in(text) or self._tells(new if text.length == 1 else new - harmless, text.length):
            return True
        is_about_it = len((asked.words & self._telling) - self.subjects) > 1
        if is_about_it and (new & self._telling) - self.subjects - harmless:
            return True
        return any(statement.needed & new for statement in self._made(Overlap(text.words | asked.words)))

    def _tells(self, words: Set[str], length: int) -> bool:
        """Whether these words, in a text of this length, are more than chance."""
        telling = words & self._telling
        return bool(words & self._decisive) or len(telling) >= (1 if length <= SHORT_REPLY else 2)

    def _made(self, text: Overlap) -> Iterator[_Statement]:
        """The statements that the text makes. It may lack a word in four, but no name or number."""
        for statement in {each for word in text.words for each in self._statements.get(word, ())}:
            needed, subject = statement
            missing = needed - text.words
            if len(missing) > len(needed) // 4 or missing & self._names or any(map(codes.has_digit, missing)):
                continue
            if subject is None or subject in text.words or not text.has_other_name:
                yield statement

    def _add_sentence(
        self, text: str, words: list[Word], common: set[str], one_fact: bool, least: int
    ) -> None:
        every = {word.text for word in words}
        own_codes, numbers = set(codes.among(words)), set(filter(codes.has_digit, every))
        names = {word.text for word in words[1:] if len(word.text) > 1 and _is_capital(text, word)}
        if len(names) * 2 > len(words) + 1:  # In a heading, a capital says nothing.
            names = set()
        speakers = self._speakers if every - common - self._speakers else set()
        uncommon, names = every - common - speakers, names - speakers
        titular = {word for word in every - numbers if self._title & stems(word)}
        if own_codes or names - titular:  # The value is plain to see, so the rest is only what it is called.
            uncommon, names = uncommon - titular, names - titular
        subject = (
            {words[0].text} & uncommon - numbers if len(words) > 2 and _is_capital(text, words[0]) else set()
        )

        needed = (uncommon | names | numbers) - subject
        if len(needed) < 2 and not (own_codes or names):
            needed |= {word for word in every - speakers - subject if len(word) > 1}
        if len(needed) >= least or (names and least < 3):
            statement = _Statement(frozenset(needed), min(subject, default=None))
            for word in needed:
                self._statements.setdefault(word, deque(maxlen=STATEMENTS_PER_WORD)).append(statement)

        vague = {number for number in numbers if codes.is_vague(number)}
        telling = uncommon - vague - (subject & titular) if one_fact else set()
        self._codes |= own_codes
        self._names |= names
        self._telling |= telling | names
        self._decisive |= names | (telling if len(telling - subject) <= BRIEF else telling & numbers)
        self.subjects |= subject


def _is_capital(text: str, word: Word) -> bool:
    return text[word.start].isupper()
