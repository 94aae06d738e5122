"""From one turn to its mentions."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import trio

from brains.facts import words
from brains.facts.compare import CANDIDATES, find_match
from brains.facts.extract import extract_facts
from brains.facts.question import Ask
from brains.searching import or_by_keywords
from ltm import LTM, Block, Memory


class Mention(NamedTuple):
    """A fact. `of` is the memory that it repeats or corrects, and without one it is new."""

    keyword: str
    text: str
    of: Memory | None = None


async def read_turn(ask: Ask, store: LTM, agent: str, turn: Block, shown: Sequence[str]) -> list[Mention]:
    """`shown` is what the speaker, if it is a brain, had in front of it. Repeating that is no mention."""
    mentions: list[Mention] = []
    taken: set[Memory] = set()
    for fact in await extract_facts(ask, turn.speaker, turn.text):
        if await _is_echo(ask, fact.text, shown):
            continue
        search = partial(or_by_keywords, store.search, fact.text, CANDIDATES, agent=agent, relevant=True)
        hits = await trio.to_thread.run_sync(search, abandon_on_cancel=True)
        # A turn mentions a memory only once, so a second fact that matched it would be lost.
        known = [hit.item for hit in hits if hit.item not in taken]
        if match := await find_match(ask, fact.text, [memory.text for memory in known]):
            taken.add(of := known[match.index])
            mentions.append(Mention(fact.keyword, fact.text if match.corrects else of.text, of))
        else:
            mentions.append(Mention(fact.keyword, fact.text))
    return mentions


async def _is_echo(ask: Ask, fact: str, shown: Sequence[str]) -> bool:
    """A desk may hold thousands of sentences, so the model sees only those that share the most words."""
    stems = words.stems(fact)
    sentences = [sentence for text in shown for sentence in words.sentences(text)]
    closest = sorted(sentences, key=lambda sentence: len(stems - words.stems(sentence)))[:CANDIDATES]
    if closest and stems <= words.stems(closest[0]):
        return True
    return await find_match(ask, fact, closest) is not None
