"""Reading many turns with a capable model, in at most two requests.

The first shows the turns and the memories that are like them, and gets the facts and what each does. A short
turn may not find the memory that it is about, so the facts are then looked up too. Only if that finds
memories that the model has not seen does a second request compare them.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from brains.desk.dates import day_of
from brains.facts import compare, grounding, words
from brains.facts.fact import Fact, Heard, ends_of, name_of, start_of
from brains.facts.question import answer_in, request_for
from brains.facts.reading import CONTEXT, ECHO, Mention, Reader, Reading, is_among
from brains.models.base import Model, ModelError, Reply
from brains.tokens import fitting
from ltm import Block, Memory
from ltm.ids import untagged

TURNS = 20
"""The most that one request covers."""

_LONGEST = 1_000  # Characters of a fact. More is no sentence, and would crowd every desk that recalled it.
_MEMORIES = 5  # For each turn.
_TURNS_SHARE = 0.7  # Of the room in a prompt. The rest is for memories.
_FRAME = 30  # Tokens around the text of a turn or a memory.

_Known = Memory | Mention


def that_fit(model: Model, turns: Sequence[Heard]) -> list[Heard]:
    """The first turns, as many as one request has room for, but at least one."""
    room, counted = _room(model, "batch") * _TURNS_SHARE, set[int]()
    for count, heard in enumerate(turns):
        texts = {block.id: ends_of(block.text) for block in heard.earlier} | {heard.turn.id: heard.turn.text}
        room -= sum([model.count_tokens(texts[id]) + _FRAME for id in texts.keys() - counted])
        counted |= texts.keys()
        if room < 0:
            return list(turns[: max(count, 1)])
    return list(turns)


async def read_batch(reader: Reader, turns: list[Heard]) -> Reading:
    """If the reply is cut short, the turns that it did not get through are left for the next batch.

    Raises `ModelError` if the reply is of no use, as it does if the request fails.
    """
    job = reader.job
    threads = _threads(reader, turns)
    room = _room(job.model, "batch") - job.model.count_tokens(_json(threads))
    memories = await _memories(reader, turns, room)
    job.saw([*memories.values(), *(block for heard in turns for block in heard.earlier)])
    listed = [{"keyword": keyword, "text": memory.text} for keyword, memory in memories.items()]
    reply = await job.ask(request_for("batch", _json({"memories": listed, "conversations": threads})))
    items, is_cut = _entries_in(reply)
    found = [(_turn_of(item, fact, turns), fact, item) for item in items if (fact := Fact.of(item))]
    if is_cut:
        cut = "reply was cut short " + ("at `max_tokens`" if reply.truncated else "in its JSON")
        if not found:
            raise ModelError(f"The model's {cut}, before its first fact.")
        if found[-1][0] == 0:
            job.warn(f"The compactor's {cut}, so facts of block {turns[0].turn.id} may be missing.")
        turns = turns[: max(found[-1][0], 1)]
    elif len(found) < len(items):
        job.note(f"Of the {len(items)} entries in the model's reply, only {len(found)} had a sentence.")
    mentions = _Mentions(reader, memories)
    for place, fact, item in sorted(found, key=lambda each: each[0]):
        if place < len(turns):
            await mentions.add(turns[place], fact, item)
    return Reading([heard.turn for heard in turns], await mentions.settled())


def _entries_in(reply: Reply) -> tuple[list[dict[str, Any]], bool]:
    """The entries, and whether the reply ends before its JSON does. Not every server says that it cut one."""
    items = answer_in(reply).get("facts", [] if reply.truncated else None)
    if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
        raise ModelError("The model's reply was not the JSON that it was asked for.")
    try:
        json.JSONDecoder().raw_decode(reply.text, reply.text.index("{"))
    except ValueError:
        return items, True
    return items, False


class _Mentions:
    """The facts of a reply, as far as they hold. `memories` are those that the model saw, by keyword."""

    def __init__(self, reader: Reader, memories: dict[str, Memory]) -> None:
        self._reader = reader
        self._seen = list(memories.values())
        self._named: dict[str, _Known] = dict(memories)
        self._mentions: list[Mention] = []
        self._open: list[tuple[int, Mention, _Known | str]] = []
        """Pairs still to be compared, each with its rank. A text is a sentence that the speaker was shown."""

    async def add(self, heard: Heard, fact: Fact, item: dict[str, Any]) -> None:
        reader = self._reader
        if len(fact.text) > _LONGEST:
            reader.drop(replace(fact, text=ends_of(fact.text)), f"it has over {_LONGEST:,} characters")
            return
        shown = reader.closest_shown(fact.text, heard.turn)
        doubt = grounding.doubt(fact.text, item.get("quote"), heard)
        if reason := doubt or (ECHO if is_among(fact.text, shown) else None):
            reader.drop(fact, reason)
            return
        since = start_of(item.get("valid_from"), heard.turn.at)
        fact = replace(fact, mistake=item.get("mistake") is True, pin=item.get("pin") is True, since=since)
        mention, keyword, relation = Mention(heard, fact), str(item.get("keyword")), item.get("relation")
        self._open += [(rank, mention, sentence) for rank, sentence in enumerate(shown)]
        named = self._named.get(keyword)
        if not (named and self._join(mention, named, relation)):
            await self._look_up(mention, named, is_judged=relation == "new")
        self._mentions.append(mention)
        self._named[keyword] = mention

    async def settled(self) -> list[Mention]:
        """Compare the open pairs, and leave out what turns out to be no mention."""
        echoes = set()
        for (_, mention, other), relation in await self._compared():
            if isinstance(other, str):
                echoes |= {mention} if relation == "same" else set()
            elif mention.of is None:
                self._join(mention, other, relation)
        kept = []
        for mention in self._mentions:
            if mention in echoes or mention.is_from_context:
                self._reader.drop(mention.fact, ECHO if mention in echoes else CONTEXT)
            else:
                kept.append(mention)
        return kept

    async def _look_up(self, mention: Mention, named: _Known | None, is_judged: bool) -> None:
        """A fact that `is_judged` to be new has been compared with all that the model saw."""
        similar = await self._reader.similar(mention.text)
        known: list[_Known] = [*self._mentions[::-1], *similar]
        for other in known:
            if compare.is_same(other.text, mention.text) and self._join(mention, other, "same"):
                return
        unseen = [memory for memory in similar if memory not in self._seen]
        others = unseen if is_judged else [*filter(None, [named]), *similar]
        others = [other for other in dict.fromkeys(others) if compare.is_short(other.text)]
        self._reader.job.saw(other for other in others if isinstance(other, Memory))
        self._open += [(rank, mention, other) for rank, other in enumerate(others)]

    def _join(self, mention: Mention, other: _Known, relation: object) -> bool:
        """Take the model's word that it repeats or replaces the other, unless that would lose something."""
        alike = [each for each in self._mentions if each is not mention and _root(each) == _root(other)]
        if any(each.heard is mention.heard for each in alike):  # A turn mentions a memory only once.
            return False
        earlier = [each for each in alike if each.heard.turn.id < mention.heard.turn.id]
        if relation == "same":  # The memory may have had several values by now, all under one keyword.
            stems = words.stems(mention.fact.text)
            values: list[_Known] = [other, *earlier[::-1], _root(other)]
            other = min(values, key=lambda each: len(stems ^ words.stems(each.text)))
        repeats = relation == "same" and compare.has_no_new_number(other.text, mention.text)
        if not (repeats or (relation == "changed" and compare.is_replaceable(other.text))):
            return False
        if repeats and earlier and earlier[-1].text != other.text:  # It goes back to that value.
            mention.fact, repeats = replace(mention.fact, text=other.text), False
        mention.of, mention.repeats = other, repeats
        return True

    async def _compared(self) -> list[tuple[tuple[int, Mention, _Known | str], object]]:
        """The closest pairs come first, in case there is no room for all."""
        job, room, pairs = self._reader.job, _room(self._reader.job.model, "pairs"), list[tuple[str, str]]()
        ranked = sorted(self._open, key=lambda pair: pair[0])
        for _, mention, other in ranked:
            pair = (other if isinstance(other, str) else other.text, mention.fact.text)
            if (room := room - job.model.count_tokens("".join(pair)) - _FRAME) < 0:
                job.note(f"The model's context had no room to compare {len(ranked) - len(pairs)} more pairs.")
                break
            pairs.append(pair)
        try:
            relations = await compare.relations(job.ask, pairs)
        except ModelError:
            relations = [None] * len(pairs)
        if left := relations.count(None):
            job.note(f"The model gave no verdict on {left} of {len(pairs)} pairs, so those are kept apart.")
        return list(zip(ranked, relations, strict=False))


def _root(known: _Known) -> _Known:
    return _root(known.of) if isinstance(known, Mention) and known.of else known


def _threads(reader: Reader, turns: list[Heard]) -> list[list[dict[str, Any]]]:
    """Each thread's turns in order. Only those that are to be read have a number."""
    entries = {block.id: (block, _entry(block, ends_of(block.text))) for h in turns for block in h.earlier}
    model = reader.job.model
    for number, (turn, _) in enumerate(turns, 1):
        keep = fitting(turn.text, int(_room(model, "batch") * _TURNS_SHARE), model.count_tokens)
        if keep < len(turn.text):
            reader.job.warn(
                f"The compactor read only {keep:,} of the {len(turn.text):,} characters of block {turn.id}, "
                "which is all that its model has room for. To keep a document, use `brains mem import`."
            )
        entries[turn.id] = turn, {"turn": number} | _entry(turn, turn.text[:keep])
    threads: dict[str | None, list[dict[str, Any]]] = {}
    for id in sorted(entries):
        threads.setdefault(entries[id][0].thread, []).append(entries[id][1])
    return list(threads.values())


def _entry(block: Block, text: str) -> dict[str, Any]:
    return {"date": day_of(block.at), "speaker": name_of(block), "text": text}


async def _memories(reader: Reader, turns: list[Heard], room: int) -> dict[str, Memory]:
    """By keyword, those most like each turn, as many as have room. Their order never depends on a score."""
    hits = [
        pair for heard in turns for pair in enumerate(await reader.similar(heard.turn.text[:2000], _MEMORIES))
    ]
    chosen = []
    for memory in dict.fromkeys(memory for _, memory in sorted(hits, key=lambda pair: pair[0])):
        if compare.is_short(memory.text):
            if (room := room - reader.job.model.count_tokens(memory.text) - _FRAME) < 0:
                break
            chosen.append(memory)
    named: dict[str, Memory] = {}
    for memory in sorted(chosen, key=lambda memory: str(memory.id)):
        name = untagged(memory.id).name
        named[f"{name}_{len(named)}" if name in named else name] = memory
    return named


def _turn_of(item: dict[str, Any], fact: Fact, turns: list[Heard]) -> int:
    """The turn that the model names, unless another bears the fact out better."""

    def fit(place: int) -> tuple[bool, bool, int]:
        is_grounded = grounding.doubt(fact.text, item.get("quote"), turns[place]) is None
        return is_grounded, item.get("turn") == place + 1, grounding.support(fact.text, turns[place])

    return max(range(len(turns)), key=fit)


def _room(model: Model, question: str) -> int:
    """The tokens that a question leaves for its text."""
    request = request_for(question, "")
    fixed = [_json(request.schema), *(turn.text for turn in request.turns)]
    return model.context - model.max_tokens - sum(map(model.count_tokens, fixed))


def _json(value: object) -> str:
    """As JSON, no text can pose as another turn or as a memory."""
    return json.dumps(value, ensure_ascii=False)
