"""Ranking turns. One seldom says all that it is about: the rest is in who said it, when, and after what."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ltm.search import dates, ranking, words
from ltm.search.embedders import Floats, unit
from ltm.search.index import Evidence, Flags, Ints, Query
from ltm.search.ranking import Matches, Parts
from ltm.times import SECOND

WEIGHTS = {
    "meaning": 0.095,
    "words": 0.12,
    "nearby words": 0.16,
    "nearby meaning": 0.05,
    "answer": 0.085,
    "sitting": 0.115,
    "speaker": 0.23,
    "person": 0.185,
    "date": 0.285,
    "length": 0.07,
    "detail": 0.09,
    "time": 0.15,
}
"""Fitted to LoCoMo and BEAM. docs/recall.md says what each stands for."""

_SELF_CONTAINED = 40
"""Words. The longer a turn is, the less it leans on its surroundings: at this length, half as much."""
_LEANING = ("nearby words", "nearby meaning", "answer", "detail")

_SITTING_GAP = 3 * 3600 * SECOND
_BURST_STEP, _GAP_STEP = 0.35, 4.0
_FORWARD, _BACKWARD = 0.85, 0.65
_MEANING_IN_MATCH = 0.25
_READ = 200

_ASKS_WHEN = re.compile(r"\b(?:when|how long|(?:what|which) (?:year|month|week|day|date))\b", re.IGNORECASE)
_ASKS_ASSISTANT = re.compile(
    r"\b(?:assistant|(?:did|had) you"
    r"|you(?:['’]ve| had| have)? (?:\w\w\w+ed|said|told|gave|wrote|sent|made|came))\b",
    re.IGNORECASE,
)
_TIME = re.compile(
    r"\b(?:tonight|tomorrow|ago|last|next|recently|(?:week|weekend|month|year)s?|[a-z]+day|(?:19|20)\d\d)\b"
)
_NAME_OR_NUMBER = re.compile(r"[a-z] [\"']?[A-Z][a-z]|\d")
_FIRST_PERSON = re.compile(r"\b(?:i|my|me|we|our)\b")


class Utterance(NamedTuple):
    """What the ranking reads of a turn."""

    id: int
    parent: int | None
    thread: str
    speaker: str
    kind: str
    at: int
    text: str


class Talk:
    """Turns in the order of their threads, grouped into sittings and into bursts by one speaker.

    `place` says how far along each is: a change of speaker is one step, and a burst goes by faster.
    """

    def __init__(self, turns: Sequence[Utterance]) -> None:
        ids, parents, threads, speakers, kinds, at, self.texts = zip(*turns, strict=True)
        self.names, self.speakers = _numbered(speakers)
        self.by_person = np.array([kind == "user" for kind in kinds], np.float32)
        self.at = np.array(at)
        new_sitting = _changes(_numbered(threads)[1]) | (abs(np.diff(self.at, prepend=0)) > _SITTING_GAP)
        gap = new_sitting | [parent != id for parent, id in zip(parents, (0, *ids), strict=False)]
        new_burst = gap | _changes(self.speakers)
        self.place = np.cumsum(np.where(gap, _GAP_STEP, np.where(new_burst, 1, _BURST_STEP)))
        self.sittings, self.bursts, self.gaps = new_sitting, new_burst, gap

    def spread(self, matches: Flags) -> Floats:
        """For each turn and term, 1 if it has the term, and less the further off a turn that has it is."""
        place = self.place[:, None]
        since = place - np.maximum.accumulate(np.where(matches, place, -np.inf))
        until = np.minimum.accumulate(np.where(matches, place, np.inf)[::-1])[::-1] - place
        spread: Floats = np.exp(np.maximum(since * np.log(_FORWARD), until * np.log(_BACKWARD)))
        return spread

    def around(self, values: Floats) -> Floats:
        """Standard scores, pooled over the two steps before each turn and the one after it."""
        first = np.searchsorted(self.place, self.place - 2, "left")
        last = np.searchsorted(self.place, self.place + 1, "right")
        sums = np.concatenate([[0], np.cumsum(values)])
        pooled: Floats = (sums[last] - sums[first]) / np.sqrt(last - first)
        return pooled

    def answering(self, scores: Floats) -> Floats:
        """For each turn, the score of a question in the burst before its own."""
        asked = _best_of(self.bursts, np.maximum(scores, 0) * ["?" in said for said in self.texts])
        start = np.flatnonzero(self.bursts)[np.cumsum(self.bursts) - 1]
        answers: Floats = asked[start - 1] * ~self.gaps[start] * _FORWARD ** (self.place - self.place[start])
        return answers


class _Passages(NamedTuple):
    """Takes values from the passages of the evidence to the turns of a talk, which are in another `order`."""

    evidence: Evidence
    starts: Ints
    order: Ints

    def best(self, values: NDArray[Any]) -> NDArray[Any]:
        best: NDArray[Any] = np.maximum.reduceat(values, self.starts)[self.order]
        return best

    def summed(self, values: NDArray[Any]) -> NDArray[Any]:
        sums: NDArray[Any] = np.add.reduceat(values, self.starts)[self.order]
        return sums

    def spread(self, values: Ints) -> Ints:
        """The other way: each passage gets its turn's value."""
        return np.repeat(values[np.argsort(self.order)], np.diff(self.starts, append=len(self.evidence.ids)))


def weigh(
    turns: Sequence[Utterance],
    matches: Matches,
    evidence: Evidence,
    query: Query,
    encode: Callable[[str], Floats],
) -> Parts:
    """The parts of each turn's score. `turns` and `matches` are in the order of their ids."""
    order = np.argsort(_numbered([turn.thread for turn in turns])[1], kind="stable")
    talk = Talk([turns[row] for row in order.tolist()])
    asked = list(dict.fromkeys(term.word for term in query.terms))
    named = _named(talk, asked)
    names = set(named) - {"assistant"} if len(named) < len(asked) else set()
    passages = _Passages(evidence, matches.starts, order)
    signals, match = _of_words(talk, passages, query, names)
    if query.meaning is not None:
        vector = encode(_without(names, query.text)) if names else query.meaning.vector
        meaning = _of_meaning(talk, passages, vector) * np.float32(query.meaning.trust)
        signals |= {"meaning": meaning, "nearby meaning": talk.around(meaning)}
        match = match + meaning * np.float32(_MEANING_IN_MATCH)
    signals |= {"answer": talk.answering(match), "sitting": _best_of(talk.sittings, match)}
    if named:
        signals["speaker"] = _of_speaker(talk, named)
    if 0 < talk.by_person.sum() < len(turns) and not _ASKS_ASSISTANT.search(query.text):
        signals["person"] = talk.by_person
    if (closeness := dates.closeness(query.text, talk.at)) is not None:
        signals["date"] = closeness
    sizes = passages.summed(evidence.sizes)
    signals["length"] = np.log(np.minimum(sizes, 60))
    leaning = 1 / (1 + sizes / _SELF_CONTAINED)
    signals |= _of_wording(talk, query, ranking.total(_weighted(signals, leaning)))
    back = np.argsort(order)
    return {name: part[back] for name, part in _weighted(signals, leaning).items()}


def _weighted(signals: Parts, leaning: Floats) -> Parts:
    shares = dict.fromkeys(_LEANING, leaning) | {"meaning": 1 - leaning}
    return {
        name: (weight * signals[name] * shares.get(name, 1)).astype(np.float32)
        for name, weight in WEIGHTS.items()
        if name in signals
    }


def _of_words(talk: Talk, passages: _Passages, query: Query, names: set[str]) -> tuple[Parts, Floats]:
    """The signals, and how much of the query each turn has.

    A speaker's name is left out: it is in what others say to them, not in what they say.
    """
    evidence = passages.evidence
    counts = evidence.counts * [term.word not in names for term in query.terms]
    weights, held = ranking.term_weights(query.terms, counts, evidence.total), evidence.frequencies > 0
    return {
        "words": passages.best(ranking.bm25(evidence.frequencies, evidence.sizes) @ weights),
        "nearby words": talk.spread(passages.best(held)) @ weights,
    }, passages.best(held @ weights)


def _of_meaning(talk: Talk, passages: _Passages, query: Floats) -> Floats:
    """Cosines as standard scores, once what all of a speaker's passages have in common is taken away."""
    vectors, speakers = passages.evidence.vectors, passages.spread(talk.speakers)
    embedded = vectors.any(axis=1)
    for speaker in np.flatnonzero(np.bincount(talk.speakers) > 10):
        own = (speakers == speaker) & embedded
        vectors[own] -= vectors[own].sum(axis=0) / (np.count_nonzero(own) + 10)
    cosines = passages.best(np.einsum("nd,d->n", unit(vectors), query))
    certainty = len(cosines) / (len(cosines) + 10)  # Among a few turns, some stand out by chance.
    meaning: Floats = (cosines - cosines.mean()) * certainty / max(cosines.std(), 0.02)
    return meaning


def _of_speaker(talk: Talk, named: dict[str, Flags]) -> Floats:
    """The first to be named is the likeliest subject, and less surely so if others are named too."""
    first, people = next(iter(named.values())), {speakers.tobytes() for speakers in named.values()}
    return (first[talk.speakers] / len(people)).astype(np.float32)


def _of_wording(talk: Talk, query: Query, scores: Floats) -> Parts:
    """Signs that a turn states a fact. Reading is slow, so only the turns that lead so far are read."""
    detail, time = np.zeros((2, len(scores)), np.float32)
    asks_when = _ASKS_WHEN.search(query.text)
    for row in np.argsort(-scores)[:_READ].tolist():
        said = talk.texts[row]
        lower = said.lower()
        detail[row] = (
            bool(_NAME_OR_NUMBER.search(said)) + bool(_FIRST_PERSON.search(lower)) + ("?" not in said)
        )
        time[row] = bool(asks_when and _TIME.search(lower))
    return {"detail": detail, "time": time} if asks_when else {"detail": detail}


def _named(talk: Talk, terms: list[str]) -> dict[str, Flags]:
    """The words that name speakers, each with those that it names. "user" is more often a subject."""
    names = [{term.word for term in words.terms(name)} for name in talk.names]
    named = {term: np.array([term in name for name in names]) for term in terms if term != "user"}
    return {term: speakers for term, speakers in named.items() if speakers.any()}


def _without(names: set[str], query: str) -> str:
    """To an embedding model, a name can outweigh all else in a question."""
    return re.sub(
        r"(\w+)(?:['’]s)?", lambda word: "" if "".join(words.words(word[1])) in names else word[0], query
    )


def _numbered(labels: Sequence[str]) -> tuple[list[str], Ints]:
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    return list(numbers), np.array([numbers[label] for label in labels])


def _changes(values: Ints) -> Flags:
    return np.diff(values, prepend=-1).astype(bool)


def _best_of(starts: Flags, values: NDArray[Any]) -> Floats:
    """For each turn, the highest value in its group."""
    best: Floats = np.maximum.reduceat(values, np.flatnonzero(starts))[np.cumsum(starts) - 1]
    return best
