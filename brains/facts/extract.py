"""Which facts does a turn state? This is the narrow question for a small model."""

import textwrap
from dataclasses import replace

from brains.facts import grounding, words
from brains.facts.dating import dated
from brains.facts.fact import Fact, Heard, Note, ends_of, name_of
from brains.facts.question import Ask, put

_PASSAGE = 500  # Characters for one question, so that its facts fit in a short reply.


async def extract_facts(ask: Ask, heard: Heard, note: Note) -> list[Fact]:
    """The facts in a turn. What the turn does not bear out is dropped, with a `note`."""
    facts: dict[str, Fact] = {}
    for passage in _passages(heard.turn.text):
        answer = await put(ask, "extract", _shown(heard, passage), note)
        intent, listed = answer.get("intent"), answer.get("facts")
        quotes: dict[str, str] = {}
        for item in listed if isinstance(listed, list) else []:
            if not (fact := Fact.of(item)):
                continue
            doubt = grounding.doubt(fact.text, quote := item.get("quote"), heard)
            if reason := "the speaker only imagines it" if intent == "imagine" else doubt:
                note(grounding.dropped(fact.text, reason))
                continue
            if isinstance(quote, str):
                if grounding.is_padding(fact.text, quote, quotes, heard):
                    note(grounding.dropped(fact.text, "it adds nothing that was said to another fact"))
                    continue
                quotes[fact.text] = quote
            text = grounding.as_said(fact.text, heard)
            fact = replace(fact, text=text, mistake=intent == "retract", pin=intent == "remember")
            if isinstance(phrase := item.get("when"), str) and grounding.is_quoted(phrase, passage):
                fact = await dated(ask, fact, phrase, heard.turn.at)
            facts.setdefault(fact.text, fact)
    return list(facts.values())


def _shown(heard: Heard, passage: str) -> str:
    """Each turn is on one line, so that none can pose as another."""
    earlier = [
        f"(earlier) {'Assistant' if block.kind == 'assistant' else name_of(block)}: {ends_of(block.text)}"
        for block in heard.earlier
    ]
    return "\n".join([f"Date: {heard.day}", *earlier, f"(message) {name_of(heard.turn)}: {passage}"])


def _passages(text: str) -> list[str]:
    passages: list[str] = []
    for sentence in words.sentences(text):
        for piece in textwrap.wrap(" ".join(sentence.split()), _PASSAGE):
            if passages and len(passages[-1]) + len(piece) < _PASSAGE:
                passages[-1] += " " + piece
            else:
                passages.append(piece)
    return passages
