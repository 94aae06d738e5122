"""The little that search knows about languages."""

import re
from collections.abc import Collection

STOP_WORDS = frozenset(
    """a about after again all also am an and any are aren as at be because been before being both but by
    can could couldn d did didn do does doesn doing don during each for from had has hasn have haven having
    he her here hers herself him himself his how i if in into is isn it its itself just ll m many me more
    most much my myself no nor not of off on once only or other our ours out over re s same she should so
    some such t than that the their theirs them themselves then there these they this those through to too
    until up us ve very was wasn we were weren what when where which while who whom whose why will with
    would wouldn you your yours yourself""".split()  # noqa: SIM905
)

IRREGULAR = {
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
"""English forms that a stemmer cannot trace."""

FOREIGN_STOP_WORDS = frozenset(
    """aber auf aus bei das dem der des die ein eine einen er es hat ich ist mit nach nicht sich sie sind
    und von wann welche wer wie wir wo wurde zu al como cual cuando de del donde el ella en esta fue la
    las lo los mi para por que quien se su tiene un una au aux avec ce dans du elle et il je le les ne
    ou pas quel qui sur une che della di gli ha nel non sono da em foi meu na nao qual tem uma dat een
    heeft het ik niet voor wat zijn att av det har och og som czy jak ma nie od sie ze je jsou cu din
    este si az egy hogy nem ja ei oli bir bu icin ile dari dengan ini itu""".split()  # noqa: SIM905
)
"""The commonest words of other languages in the Latin script, without their accents."""

SURELY_FOREIGN = 2
"""One sign alone may be an English word, such as "hat" or "café"."""

_ACCENTED = re.compile("[ß-öø-ɏḀ-ỿ]+")
_ONLY_ENGLISH = STOP_WORDS - set("a am an d do i in is m me no on re s so t to was we will".split())  # noqa: SIM905


def foreignness(text: str, words: Collection[str]) -> int:
    """How much more of a text points to another language than to English. `words` are its own, folded."""
    distinct = set(words)
    signs = len(distinct & FOREIGN_STOP_WORDS) - len(distinct & _ONLY_ENGLISH)
    if text.isascii():
        return signs
    other_scripts = sum(map(_is_of_another_script, distinct))
    return signs + len(_ACCENTED.findall(text)) + SURELY_FOREIGN * other_scripts


def _is_of_another_script(word: str) -> bool:
    """English prose has its symbols too, such as "β" and "μm"."""
    return len(word) > 1 and word[0].isalpha() and not any(map(str.isascii, word))
