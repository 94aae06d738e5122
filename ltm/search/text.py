"""Cutting text into passages and words, in any script."""

import re
import unicodedata
from functools import cache
from itertools import pairwise

PASSAGE_BYTES = 900
"""About as much as the default model reads."""

MAX_TERMS = 64

STOP_WORDS = frozenset(
    """a about after again all also am an and any are aren as at be because been before being both but by
    can could couldn d did didn do does doesn doing don during each for from had has hasn have haven having
    he her here hers herself him himself his how i if in into is isn it its itself just ll m many me more
    most much my myself no nor not of off on once only or other our ours out over re s same she should so
    some such t than that the their theirs them themselves then there these they this those through to too
    until up us ve very was wasn we were weren what when where which while who whom whose why will with
    would wouldn you your yours yourself""".split()  # noqa: SIM905
)

_IRREGULAR = {
    form: forms.split()[0]
    for forms in """begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, child children, choose chose chosen, come came, draw drew drawn, drive drove driven,
    eat ate eaten, feel felt, find found, fly flew flown, get got gotten, give gave given, go goes went gone,
    grow grew grown, hear heard, keep kept, know knew known, leave left, lose lost, make made, meet met,
    pay paid, run ran, say said, see saw seen, sell sold, send sent, sing sang sung, speak spoke spoken,
    spend spent, swim swam, take took taken, teach taught, tell told, think thought, wear wore worn, win won,
    write wrote written""".split(",")  # noqa: SIM905
    for form in forms.split()[1:]
}
"""Forms that a stemmer cannot trace."""

_ASCII_FOLD = bytes(ord(c.lower()) if c.isascii() and c.isalnum() else 32 for c in map(chr, range(256)))
_UNSPACED = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]+)"
)
_HUMP = re.compile(r"(?<=[^\W\dA-Z_])(?=[A-Z\d])|(?<=[A-Z\d])(?=[A-Z][a-z])")
_BREAKS = [re.compile(rf"(?s).*{end}") for end in (r"(?:[.!?]\s|[。！？\n])", r"\s")]
_PARAGRAPH = re.compile(r"\n\s*\n")


def words(text: str) -> list[str]:
    """Without case or accents. A script that has no spaces gives its characters and their pairs."""
    if text.isascii():
        return _runs(text)
    return [word for run in _runs(text) for word in ([*run, *_pairs(run)] if _UNSPACED.match(run) else [run])]


def name_words(name: str) -> list[str]:
    """AnaHomeCity as one word, and as three."""
    return list(dict.fromkeys(words(f"{name} {_HUMP.sub(' ', name)}")))


def terms(query: str) -> list[str]:
    """The words to look for. Stop words count only in a query that has no others."""
    found = [term for run in _runs(query) for term in (_UNSPACED.match(run) and _pairs(run)) or [run]]
    found = list(dict.fromkeys([term for term in found if term not in STOP_WORDS] or found))
    return found if len(found) <= MAX_TERMS else found[: MAX_TERMS // 2] + found[-MAX_TERMS // 2 :]


def spans(text: str) -> list[tuple[int, int]]:
    """Where each passage starts and stops: at a paragraph if it can, else a sentence, else a word."""
    if len(text) <= PASSAGE_BYTES and len(text.encode()) <= PASSAGE_BYTES:
        return [(0, len(text))]
    cuts = [0]
    while (start := cuts[-1]) < len(text):
        room = len(text[start : start + PASSAGE_BYTES].encode()[:PASSAGE_BYTES].decode(errors="ignore"))
        earliest, stop = start + room // 4, start + room
        found = _PARAGRAPH.search(text, earliest, stop)
        if not found and stop < len(text):
            found = _BREAKS[0].match(text, earliest, stop) or _BREAKS[1].match(text, earliest, stop)
        cuts.append(found.end() if found else stop)
    return list(pairwise(cuts))


def _runs(text: str) -> list[str]:
    if text.isascii():
        runs = text.encode().translate(_ASCII_FOLD).decode().split()
    else:
        folded = "".join(map(_fold, unicodedata.normalize("NFKD", text).casefold()))
        runs = _UNSPACED.sub(r" \1 ", unicodedata.normalize("NFC", folded)).split()
    return runs if _IRREGULAR.keys().isdisjoint(runs) else list(map(_IRREGULAR.get, runs, runs))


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
