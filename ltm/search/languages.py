"""The little that search knows about languages."""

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
    """aber auf aus bei das dem den der des die ein eine einen er es fur hat ich ist mit nach nicht sich sie
    sind und von wann welche wer wie wir wo wurde zu al como con cual cuando de del donde el ella en esta fue
    la las lo los mi para por que quien se su tiene un una au aux avec ce dans du elle est et il je le les
    mon ne ou pas pour quel qui sur une che della di gli ha nel non per sono com da dos em foi meu na nao os
    qual tem um uma dat een heeft het ik niet op van voor wat zijn att av det har och og som til czy jak jest
    ma nie od sie ze je jsou care cu din este si az egy hogy nem ja ei oli bir bu icin ile ada dan dari
    dengan ini itu yang""".split()  # noqa: SIM905
)
"""The commonest words of other languages in the Latin script, without their accents."""

_ONLY_ENGLISH = STOP_WORDS - set("a am an d do i in is m me no on re s so t to was we will".split())  # noqa: SIM905


def foreignness(words: Collection[str]) -> int:
    """Above 0 if more of the words point to another language than to English, and below 0 if fewer do."""
    distinct = set(words)
    other_scripts = 0 if "".join(distinct).isascii() else sum(not word.isascii() for word in distinct)
    return other_scripts + len(distinct & FOREIGN_STOP_WORDS) - len(distinct & _ONLY_ENGLISH)
