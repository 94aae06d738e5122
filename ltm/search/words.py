"""What keyword search indexes of a text, and looks for of a query, in any script.

Both back ends know only whether a passage has a token, and stem tokens as English. So all else is spelt as
further tokens, with characters that no word holds and that keep a stemmer off:

    run§2      "run", in any form, at least twice
    2·1·3§     the exact form "v2.1.3"
    9f3c2a…    a hash that starts so
    ·kat§      four characters of a word that is not English, here at its start
"""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import filterfalse
from typing import NamedTuple

import apsw

from ltm.search.languages import FOREIGN_STOP_WORDS, IRREGULAR, STOP_WORDS, SURELY_FOREIGN, foreignness

MAX_WORDS = 64
REPEATS = (2, 3, 4, 6, 9)
"""The steps in which a token's repeats are counted. More would hardly change a score."""

_MAX_GRAMS = 160
_LONGEST_WORD = 40
"""A longer one is data, and not worth taking apart."""

_ASCII_FOLD = bytes(ord(c.lower()) if c.isascii() and c.isalnum() else 32 for c in map(chr, range(256)))
_UNSPACED = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]+)"
)
_HUMP = re.compile(r"(?<=[^\W\dA-Z_])(?=[A-Z\d])|(?<=[A-Z\d])(?=[A-Z][a-z])")
_HAS_HUMP = re.compile(r"[a-z\d][A-Z]|[A-Z]{2}[a-z]")
_PLAIN_WORD = r"[A-Z]?[a-z]++(?![\w+#]|[./:-]\w)"
_COMPOUND = re.compile(rf"\b(?!{_PLAIN_WORD})\w+(?:[./:-]\w+)*(?:\+\+|#(?!\w))?", re.ASCII)
_EXACT = re.compile(r"[.+#]|\d[/:-]|[/:-]\d")
_VERSION_MARK = re.compile(r"^v(?=\d)")
_SPELLING = str.maketrans("./:-_+#", "·····⁺♯")
_HEX = re.compile(r"[0-9a-f]{6,}")
_OPTIONAL = re.compile("[\u0591-\u05c7\u0640\u064b-\u065f\u0670]|^[وفبك]?ال(?=...)")
"""The vowel signs of Hebrew and Arabic, and the Arabic article."""

_stemming = threading.Lock()


class Term(NamedTuple):
    """A token to look for. It is `portion` of the query's `word`: all of it, or one of its n-grams."""

    token: str
    word: str
    is_stop_word: bool
    portion: float = 1.0
    is_gram: bool = False


def words(text: str) -> list[str]:
    """Without case or accents. A script that has no spaces gives its characters and their pairs."""
    if text.isascii():
        return _runs(text)
    return [word for run in _runs(text) for word in ([*run, *_pairs(run)] if _UNSPACED.match(run) else [run])]


def name_words(name: str) -> list[str]:
    """AnaHomeCity as one word, and as three."""
    return list(dict.fromkeys(words(f"{name} {_HUMP.sub(' ', name)}")))


def tokens(text: str, plain: list[str]) -> list[str]:
    """All that a passage is found by, each once. `plain` is its words, with those of its name."""
    found = [*plain, *_of_code(text)]
    if (foreign := foreignness(text, plain) > 0) or not text.isascii():
        found += [gram for word in plain if foreign or not word.isascii() for gram in _grams(word)]
    roots = list(map(stem, filterfalse(STOP_WORDS.__contains__, found)))
    if len(set(roots)) < len(roots):
        repeated = [(root, count) for root, count in Counter(roots).items() if count > 1]
        found += [repeats(root, times) for root, count in repeated for times in REPEATS if times <= count]
    return list(dict.fromkeys(found))


def terms(query: str) -> list[Term]:
    """What to look for. Stop words count only in a query that has no other words."""
    every = [word for run in _runs(query) for word in (_UNSPACED.match(run) and _pairs(run)) or [run]]
    plain = _ends([word for word in every if word not in STOP_WORDS] or every)
    code = _ends([token for token in _of_code(query) if token not in STOP_WORDS])
    hashes = [_hash_start(word) for word in plain if _HEX.fullmatch(word)]
    foreign = foreignness(query, every)
    stop = STOP_WORDS | FOREIGN_STOP_WORDS if foreign >= SURELY_FOREIGN else STOP_WORDS
    whole = [Term(token, token, token in stop) for token in dict.fromkeys([*plain, *code, *hashes])]
    inflected = [(word, _grams(word)) for word in plain if foreign >= 0 or not word.isascii()]
    grams = [Term(gram, word, word in stop, 1 / len(some), True) for word, some in inflected for gram in some]
    return whole + grams[:_MAX_GRAMS]


def is_foreign(text: str) -> bool:
    """Whether it is clearly in a language other than English."""
    return foreignness(text, _runs(text)) >= SURELY_FOREIGN


def repeats(root: str, times: int) -> str:
    """The token of a passage that has this stem at least that many times."""
    return f"{root}§{times}"


@lru_cache(maxsize=100_000)
def stem(token: str) -> str:
    """The stem by which SQLite knows a token."""
    if not token.isascii():  # The stemmer works on bytes, and might cut a character in two.
        return token
    with _stemming:
        stems = _porter()(
            token.encode(), apsw.FTS5_TOKENIZE_QUERY, None, include_offsets=False, include_colocated=False
        )
    return " ".join(map(str, stems))


@cache
def _porter() -> apsw.FTS5Tokenizer:
    return apsw.Connection(":memory:").fts5_tokenizer("porter", ["ascii"])


def _of_code(text: str) -> Iterator[str]:
    """Exact forms such as `v2.1.3` and `C++`, the starts of hashes, and the parts of `fetchUser`."""
    for compound in _COMPOUND.findall(text):
        if _EXACT.search(compound) and len(compound) <= 2 * _LONGEST_WORD:
            yield _VERSION_MARK.sub("", compound.lower()).translate(_SPELLING) + "§"
        for part in _runs(compound):
            if len(part) > 6 and _HEX.fullmatch(part) and not part.isdigit():
                yield _hash_start(part)
        for name in re.findall(r"\w+", compound):
            if "_" in name.strip("_"):
                yield name.replace("_", "").lower()
            if _HAS_HUMP.search(name) and len(name) <= 2 * _LONGEST_WORD:
                yield from _runs(_HUMP.sub(" ", name))


def _hash_start(word: str) -> str:
    return f"{word[:6]}…"


@lru_cache(maxsize=50_000)
def _grams(word: str) -> tuple[str, ...]:
    """Runs of four characters, most of which the other forms and the compounds of a word have too."""
    if len(word) > _LONGEST_WORD or _UNSPACED.match(word) or word in FOREIGN_STOP_WORDS:
        return ()
    marked = "·" + _OPTIONAL.sub("", word)
    if any(map(str.isdigit, marked)):
        return ()
    return tuple(dict.fromkeys(f"{marked[at : at + 4]}§" for at in range(len(marked) - 3)))


def _ends(found: list[str]) -> list[str]:
    """Each once, and of too many, the first and the last."""
    found = list(dict.fromkeys(found))
    return found if len(found) <= MAX_WORDS else found[: MAX_WORDS // 2] + found[-MAX_WORDS // 2 :]


def _runs(text: str) -> list[str]:
    if text.isascii():
        runs = text.encode().translate(_ASCII_FOLD).decode().split()
    else:
        folded = "".join(map(_fold, unicodedata.normalize("NFKD", text).casefold()))
        runs = _UNSPACED.sub(r" \1 ", unicodedata.normalize("NFC", folded)).split()
    return runs if IRREGULAR.keys().isdisjoint(runs) else list(map(IRREGULAR.get, runs, runs))


@cache
def _fold(character: str) -> str:
    category = unicodedata.category(character)
    if "\u0300" <= character <= "\u036f" or "\ufe00" <= character <= "\ufe0f":
        return ""
    if category == "So":
        return f" {character} "
    return character if category[0] in "LMN" else " "


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]
