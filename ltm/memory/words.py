"""Cutting text into words that can be compared, in any script, for `forget` and `erase`."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import regex
import stopwordsiso

_SOUTH_ASIAN = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_OWN_RULES = rf"\p{{Han}}\p{{Hangul}}\p{{Hiragana}}\p{{Katakana}}ー[[{_SOUTH_ASIAN}]--\d]"
_WORD = regex.compile(
    r"(?P<id>\x04[^\x04\s]{5,400}\x04)"
    r"|[A-Za-z0-9][A-Za-z0-9._+-]{0,63}+@[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]++)++|\d{4}-\d\d-\d\d(?!\d)"
    rf"|[[\p{{L}}\p{{N}}]--[{_OWN_RULES}]][[\p{{L}}\p{{M}}\p{{N}}\p{{Cf}}]--[{_OWN_RULES}]]*+"
    rf"|(?P<han>\p{{Han}}+)|(?P<hangul>\p{{Hangul}}+)|(?P<unspaced>[[{_SOUTH_ASIAN}]--\d]+)"
    r"|[\p{Hiragana}\p{M}]+|[\p{Katakana}ーｰﾞﾟ\p{M}]+|\p{So}",
    regex.V1,
)
_OPTIONAL = regex.compile(r"[\p{Cf}\u0300-\u036f\u0591-\u05c7\u064b-\u0652]")
"""Invisible characters, accents, and the vowel signs that Hebrew and Arabic usually leave out."""
_GRAMMAR = regex.compile(
    r"\p{Hiragana}+|[\p{Latin}\p{Cyrillic}\p{Greek}]|[있없했합입됩][습니어고는다]|[저나너그][는의를도가]"
)
"""What the lists of stop words lack: Japanese endings, single letters, Korean auxiliaries and pronouns."""
_PREFIXING = regex.compile(r"[\p{Arabic}\p{Hebrew}]")


class Word(NamedTuple):
    """`text` is without case or accents. The word was at `start` to `stop` in the original."""

    text: str
    start: int
    stop: int


def words_of(text: str) -> list[Word]:
    """A script without spaces gives short stretches that overlap. Links to memories are left out."""
    found = []
    for match in _WORD.finditer(text):
        start, stop = match.span()
        if (kind := match.lastgroup) is None:
            found.append(Word(_folded(match[0]), start, stop))
        elif kind == "han":
            found += _stretches(text, start, stop, 2)
        elif kind == "hangul":  # Particles and endings follow a stem, which is mostly of two syllables.
            found.append(Word(_folded(match[0])[:2], start, stop))
        elif kind == "unspaced":
            for filler in _thai_stop_words().finditer(text, start, stop):
                found += _stretches(text, start, filler.start(), 4)
                start = filler.end()
            found += _stretches(text, start, stop, 4)
    return found


@lru_cache(maxsize=4096)
def stems(word: str) -> frozenset[str]:
    """Two words that share one of these are taken for forms of one word, as Москва and Москве are."""
    if not word.isalpha():
        return frozenset([word])
    found = {word, *(word[:-cut] for cut, shortest in ((1, 5), (2, 7)) if len(word) >= shortest)}
    if _PREFIXING.match(word):
        found |= {word[cut:] for cut in (1, 2, 3) if len(word) - cut >= 4}
    return frozenset(found)


def common_among(words: Iterable[str]) -> set[str]:
    """Those that any text may have, such as "with" or "und", in the language that they seem to be in."""
    distinct, languages = set(words), _languages_by_word()
    votes = Counter(language for word in distinct for language in languages.get(word, ()))
    language = max(["en", *sorted(votes)], key=votes.__getitem__)

    def is_common(word: str) -> bool:
        listed = languages.get(word, ())
        if language in listed or _GRAMMAR.fullmatch(word) or (listed and not word.isascii()):
            return True
        return not word.isascii() and all("zh" in languages.get(character, ()) for character in word)

    return set(filter(is_common, distinct))


def _stretches(text: str, start: int, stop: int, size: int) -> Iterator[Word]:
    for at in range(start, max(stop - size, start) + (stop > start)):
        end = min(at + size, stop)
        yield Word(_folded(text[at:end]), at, end)


@lru_cache(maxsize=4096)
def _folded(word: str) -> str:
    if word.isascii():
        return word.lower()
    bare = _OPTIONAL.sub("", unicodedata.normalize("NFKD", word).casefold()).replace("ı", "i")
    return "".join(str(int(c)) if c.isdecimal() else c for c in unicodedata.normalize("NFC", bare))


@cache
def _languages_by_word() -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for language in stopwordsiso.langs():
        for word in stopwordsiso.stopwords(language):
            found.setdefault(_folded(word), set()).add(language)
    return found


@cache
def _thai_stop_words() -> "regex.Pattern[str]":
    return regex.compile(r"\L<words>", words=[word for word in stopwordsiso.stopwords("th") if len(word) > 2])
