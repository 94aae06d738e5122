"""Ranking turns. One seldom says all that it is about: the rest is in who said it, when, and after what."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ltm.search import dates, ranking, text
from ltm.search.embedders import Floats, unit
from ltm.search.index import Evidence, Flags, Ints, Query
from ltm.search.ranking import Matches, Parts
from ltm.times import SECOND

WEIGHTS = {
    "meaning": 0.04,
    "words": 0.05,
    "nearby words": 0.25,
    "nearby meaning": 0.015,
    "answer": 0.05,
    "sitting": 0.12,
    "speaker": 0.25,
    "date": 0.45,
    "length": 0.06,
    "detail": 0.07,
    "time": 0.22,
}
"""Fitted to LoCoMo, as it is and cut into bursts. docs/recall.md says what each stands for."""

_SITTING_GAP = 3 * 3600 * SECOND
_BURST_STEP, _GAP_STEP = 0.35, 4.0
_FORWARD, _BACKWARD = 0.85, 0.65
_MEANING_IN_MATCH = 0.25
_READ = 200

_ASKS_WHEN = re.compile(r"\b(?:when|how long|(?:what|which) (?:year|month|week|day|date))\b", re.IGNORECASE)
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
    at: int
    text: str


class Talk:
    """Turns in the order of their threads, grouped into sittings and into bursts by one speaker.

    `place` says how far along each is: a change of speaker is one step, and a burst goes by faster.
    """

    def __init__(self, turns: Sequence[Utterance]) -> None:
        ids, parents, threads, speakers, at, self.texts = zip(*turns, strict=True)
        self.names, self.speakers = _numbered(speakers)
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


def weigh(
    turns: Sequence[Utterance],
    matches: Matches,
    evidence: Evidence,
    query: Query,
    encode: Callable[[str], Floats],
) -> Parts:
    """The parts of each turn's score. `turns` and `matches` are in the order of their ids."""
    order = np.argsort(_numbered([turn.thread for turn in turns])[1], kind="stable")
    talk, rows = Talk([turns[row] for row in order.tolist()]), matches.passages[order]
    named = _named(talk, query.terms)
    signals = _of_words(talk, evidence, rows, [term not in named for term in query.terms])
    match = signals["words"]
    if query.vector is not None:
        topic = _without(named, query.text) if len(named) < len(query.terms) else query.text
        signals |= _of_meaning(
            talk, evidence.vectors[rows], query.vector if topic == query.text else encode(topic)
        )
        match = match + signals["meaning"] * np.float32(_MEANING_IN_MATCH)
    signals |= {"answer": talk.answering(match), "sitting": _best_of(talk.sittings, match)}
    if named:
        signals["speaker"] = _of_speaker(talk, named)
    if (closeness := dates.closeness(query.text, talk.at)) is not None:
        signals["date"] = closeness
    signals["length"] = np.log(np.minimum(evidence.sizes[rows], 60))
    signals |= _of_wording(talk, query, ranking.total(_weighted(signals)))
    back = np.argsort(order)
    return {name: part[back] for name, part in _weighted(signals).items()}


def _weighted(signals: Parts) -> Parts:
    return {
        name: (weight * signals[name]).astype(np.float32)
        for name, weight in WEIGHTS.items()
        if name in signals
    }


def _of_words(talk: Talk, evidence: Evidence, rows: Ints, topical: list[bool]) -> Parts:
    """A speaker's name is left out: it is in what others say to them, not in what they say."""
    weights = ranking.term_weights(evidence.counts * (topical if any(topical) else 1), evidence.total)
    matches = evidence.matches[rows]
    return {"words": matches @ weights, "nearby words": talk.spread(matches) @ weights}


def _of_meaning(talk: Talk, vectors: Floats, query: Floats) -> Parts:
    """Cosines as standard scores, once what all of a speaker's turns have in common is taken away."""
    embedded = vectors.any(axis=1)
    for speaker in np.flatnonzero(np.bincount(talk.speakers) > 10):
        own = (talk.speakers == speaker) & embedded
        vectors[own] -= vectors[own].sum(axis=0) / (np.count_nonzero(own) + 10)
    cosines = np.einsum("nd,d->n", unit(vectors), query)
    meaning = (cosines - cosines.mean()) / max(cosines.std(), 0.02)
    return {"meaning": meaning, "nearby meaning": talk.around(meaning)}


def _of_speaker(talk: Talk, named: dict[str, Flags]) -> Floats:
    """The first to be named is the likeliest subject, and less surely so if others are named too."""
    first, people = next(iter(named.values())), {speakers.tobytes() for speakers in named.values()}
    return (first[talk.speakers] / len(people)).astype(np.float32)


def _of_wording(talk: Talk, query: Query, scores: Floats) -> Parts:
    """Signs that a turn states a fact. Reading is slow, so only the turns that lead so far are read."""
    detail, time = np.zeros((2, len(scores)), np.float32)
    asks_when = _ASKS_WHEN.search(query.text)
    for row in np.argsort(-scores)[:_READ].tolist():
        said = talk.texts[row][: text.PASSAGE_BYTES]
        lower = said.lower()
        detail[row] = (
            bool(_NAME_OR_NUMBER.search(said)) + bool(_FIRST_PERSON.search(lower)) + ("?" not in said)
        )
        time[row] = bool(asks_when and _TIME.search(lower))
    return {"detail": detail, "time": time} if asks_when else {"detail": detail}


def _named(talk: Talk, terms: list[str]) -> dict[str, Flags]:
    """The terms that name speakers, each with those that it names."""
    names = [text.terms(name) for name in talk.names]
    named = {term: np.array([term in name for name in names]) for term in terms}
    return {term: speakers for term, speakers in named.items() if speakers.any()}


def _without(names: dict[str, Flags], query: str) -> str:
    """To an embedding model, a name can outweigh all else in a question."""
    return re.sub(
        r"(\w+)(?:['’]s)?", lambda word: "" if "".join(text.words(word[1])) in names else word[0], query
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
