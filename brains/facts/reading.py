"""From turns to their mentions: what both ways of reading share, and the way of a small model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import trio

from brains.facts import grounding, words
from brains.facts.compare import CANDIDATES, find_match
from brains.facts.extract import extract_facts
from brains.facts.fact import Fact, Heard
from brains.jobs import Job
from brains.searching import or_by_keywords
from brains.trace import Seen
from ltm import LTM, Block, Memory

ECHO = "the brain only repeated what it had been shown"
CONTEXT = "only an earlier turn says it, so it is not mentioned again"


@dataclass(eq=False)
class Mention:
    """A fact of a turn. `of` is what it repeats or replaces: a memory, or a mention that comes before it."""

    heard: Heard
    fact: Fact
    of: "Memory | Mention | None" = None
    repeats: bool = False

    @property
    def text(self) -> str:
        """A repeat keeps the wording that the memory has."""
        return self.of.text if self.of and self.repeats else self.fact.text

    @property
    def is_from_context(self) -> bool:
        return self.repeats and not self.fact.pin and grounding.is_from_context(self.fact.text, self.heard)


class Reading(NamedTuple):
    """The turns that were read to their end, and what they mention."""

    turns: list[Block]
    mentions: list[Mention]


@dataclass(frozen=True)
class Reader:
    """Reads for one job. `store` holds only the turns' own namespace.

    `shown` has, for each turn that a brain said, what it had in front of it. Repeating that is no mention.
    """

    job: Job
    store: LTM
    agent: str
    shown: Mapping[int, Sequence[Seen]] = field(default_factory=dict)

    async def similar(self, text: str, count: int = CANDIDATES) -> list[Memory]:
        search = partial(or_by_keywords, self.store.search, text, count, agent=self.agent, relevant=True)
        return [hit.item for hit in await trio.to_thread.run_sync(search, abandon_on_cancel=True)]

    def closest_shown(self, fact: str, turn: Block) -> list[str]:
        """A desk may hold thousands of sentences, so the model sees only those that share the most words."""
        stems = words.stems(fact)
        sentences = [
            (sentence, item)
            for item in self.shown.get(turn.id, ())
            for sentence in words.sentences(item if isinstance(item, str) else item.text)
        ]
        closest = sorted(sentences, key=lambda pair: len(stems - words.stems(pair[0])))[:CANDIDATES]
        self.job.saw(item for _, item in closest if not isinstance(item, str))
        return [sentence for sentence, _ in closest]

    def drop(self, fact: Fact, reason: str) -> None:
        self.job.note(grounding.dropped(fact.text, reason))


def is_among(fact: str, sentences: Sequence[str]) -> bool:
    return any(words.stems(fact) <= words.stems(sentence) for sentence in sentences)


async def read_turn(reader: Reader, heard: Heard) -> Reading:
    """With a narrow question at each step."""
    job, mentions = reader.job, list[Mention]()
    job.saw(heard.earlier)
    for fact in await extract_facts(job.ask, heard, job.note):
        shown = reader.closest_shown(fact.text, heard.turn)
        if is_among(fact.text, shown) or await find_match(job.ask, fact.text, shown):
            reader.drop(fact, ECHO)
            continue
        # A turn mentions a memory only once, so a second fact that matched it would be lost.
        taken = [mention.of for mention in mentions]
        job.saw(known := [memory for memory in await reader.similar(fact.text) if memory not in taken])
        match = await find_match(job.ask, fact.text, [memory.text for memory in known])
        mention = (
            Mention(heard, fact, known[match.index], not match.corrects) if match else Mention(heard, fact)
        )
        if mention.is_from_context:
            reader.drop(fact, CONTEXT)
        else:
            mentions.append(mention)
    return Reading([heard.turn], mentions)
