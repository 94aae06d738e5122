"""How well a text matches a query, by its meaning and by its words."""

from typing import NamedTuple

import numpy as np

from ltm.db.database import Transaction
from ltm.search import passages
from ltm.search.embedders import Floats
from ltm.search.index import Evidence, Flags, Ints, Query
from ltm.search.sources import Corpus
from ltm.search.words import Term

WORDS = 0.3
"""What having a query's one word once is worth, where the same meaning is worth 1."""

GRAMS = 2.0
"""What all the n-grams of a word are worth, where the word itself is worth 1."""

USUAL_SIZE = 100
"""Words. A text of this length is neither favoured nor discounted."""

CLOSE = 0.3
"""From this cosine on, the default model's texts are about the same thing. Others are scaled to it."""

_SATURATION, _LENGTH = 0.8, 0.75
"""BM25's k1 and b."""

HALVING_SIZE = USUAL_SIZE * (1 / _SATURATION + 1 - _LENGTH) / _LENGTH
"""So what a text of some size gets for a term that comes once is in proportion to 1 / (this + size)."""

_RARITY = 1.25
"""The power to which a term's inverse document frequency is raised."""

_LONGEST = 400
"""Words. A longer text is discounted no further, or short notes would bury its one telling passage."""

_NEAREST = 30
"""A word counts less the more of this many passages, the nearest in meaning, have it: it adds nothing new."""

_SAME_WORD = 0.33
"""A passage that has this share of a word's n-grams has a form of that word."""

_PASSAGES, _NEARLY = 3, 0.75
"""A hit has up to so many passages, which score at least that share of its best."""

Parts = dict[str, Floats]


class Matches(NamedTuple):
    """One row for each item."""

    items: Ints
    parts: Parts
    found: Flags
    """It has a word or a vector, and so can be a hit."""
    relevant: Flags
    starts: Ints
    """The row in the evidence of its first passage."""
    passage_scores: Floats
    """One for each row of the evidence."""
    rare: Flags
    """For each term, whether it is a whole word that singles out a few passages."""


def match(evidence: Evidence, query: Query) -> Matches:
    """An item has the meaning of its best passage. Its words count half in that, and half in all of it."""
    found = _words_held(evidence, query.terms, np.ones(len(query.terms), bool))
    telling = _telling(evidence, query.terms)
    relevant = _words_held(evidence, query.terms, telling)
    weights = np.float32(WORDS) * term_weights(query.terms, evidence.counts, evidence.total)
    parts: Parts = {}
    if query.meaning is not None:
        vector, calibration, trust = query.meaning
        cosines = np.einsum("nd,d->n", evidence.vectors, vector)
        embedded = np.asarray(evidence.vectors.any(axis=1))
        closeness = np.where(embedded, calibration.closeness(cosines) * np.float32(trust), 0)
        parts["meaning"] = closeness if query.terms else cosines
        found, relevant = found | embedded, relevant | (closeness >= CLOSE)
        nearest = np.argsort(-closeness)[:_NEAREST]
        shared = np.count_nonzero(evidence.frequencies[nearest[embedded[nearest]]], axis=0) / _NEAREST
        weights *= 1 - trust * shared
    if query.terms:
        parts["words"] = bm25(evidence.frequencies, evidence.sizes) @ weights
    starts, scores = firsts(evidence.items), total(parts)
    if len(starts) < len(evidence.items):
        best = np.lexsort((-scores, evidence.items))[starts]
        parts = {name: part[best] for name, part in parts.items()}
        found, relevant = np.logical_or.reduceat(found, starts), np.logical_or.reduceat(relevant, starts)
        if query.terms:
            frequencies, sizes = (
                np.add.reduceat(each, starts) for each in (evidence.frequencies, evidence.sizes)
            )
            parts["words"] = (parts["words"] + bm25(frequencies, sizes) @ weights) / np.float32(2)
    rare = telling & np.array([not term.is_gram for term in query.terms], bool)
    return Matches(evidence.items[starts], parts, found, relevant, starts, scores, rare)


def total(parts: Parts) -> Floats:
    scores: Floats = np.add.reduce(list(parts.values()))
    return scores


def order(matches: Matches, keep: Flags) -> Ints:
    """The rows to keep, best first, and the newer first among equals."""
    rows = np.flatnonzero(keep)[::-1]
    return rows[np.argsort(-total(matches.parts)[rows], kind="stable")]


def why(matches: Matches, row: int) -> dict[str, float]:
    return {name: float(part[row]) for name, part in matches.parts.items()}


def best_passages(matches: Matches, evidence: Evidence, row: int) -> list[int]:
    """The ids of an item's passages that match, best first.

    Next to the best comes one that alone has a rare word of the query, such as a table's row to its header.
    """
    start = int(matches.starts[row])
    stop = int(matches.starts[row + 1]) if row + 1 < len(matches.starts) else len(evidence.ids)
    if stop - start == 1:
        return [int(evidence.ids[start])]
    scores = matches.passage_scores[start:stop]
    best, *others = np.argsort(-scores, kind="stable")[:_PASSAGES].tolist()
    close = [other for other in others if scores[other] > max(_NEARLY * scores[best], 0)]
    held = evidence.frequencies[start:stop, matches.rare] > 0
    alone = np.flatnonzero(held[:, (held.sum(axis=0) == 1) & ~held[best]].any(axis=1))
    needed = alone[np.argsort(-scores[alone], kind="stable")[:1]].tolist()
    chosen = list(dict.fromkeys([best, *needed, *close]))[:_PASSAGES]
    return [int(evidence.ids[start + place]) for place in chosen]


def spans(
    tx: Transaction, corpus: Corpus, matches: Matches, evidence: Evidence, rows: Ints
) -> list[tuple[tuple[int, int], ...]]:
    """For each of these rows, where its best passages are in its text. A text of one passage has none."""
    if len(matches.items) == len(evidence.items):
        return [()] * len(rows)
    several = np.diff(matches.starts, append=len(evidence.ids)) > 1
    best = [best_passages(matches, evidence, row) if several[row] else [] for row in rows.tolist()]
    places = passages.spans_of(tx, corpus, [id for ids in best for id in ids])
    return [tuple(places[id] for id in ids) for ids in best]


def term_weights(terms: list[Term], counts: Ints, total: int) -> Floats:
    """BM25's inverse document frequencies, scaled so that queries of any length score alike."""
    shares = np.array([term.portion * (GRAMS if term.is_gram else 1) for term in terms])
    # English passages have no n-grams. So one that is rarer than its own word says little about this store.
    of_word = {
        term.word: count for term, count in zip(terms, counts.tolist(), strict=True) if not term.is_gram
    }
    at_least = np.maximum(counts, [of_word[term.word] or 1 for term in terms])
    shares *= counts / at_least
    rarity = np.log1p(np.maximum(total - at_least + 0.5, 0) / (at_least + 0.5)) ** _RARITY
    weights: Floats = (shares * rarity / (np.sqrt(shares @ rarity**2) or 1)).astype(np.float32)
    return weights


def bm25(frequencies: Floats, sizes: Ints) -> Floats:
    """What each text gets for each term: less for each repeat, and less if it is long."""
    damping = _SATURATION * (1 - _LENGTH + _LENGTH * np.minimum(sizes, _LONGEST) / USUAL_SIZE)
    scores: Floats = (
        frequencies * np.float32(_SATURATION + 1) / (frequencies + damping[:, None].astype(np.float32))
    )
    return scores


def firsts(values: Ints) -> Ints:
    """Where each run of equal values starts."""
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return np.flatnonzero(starts)


def _words_held(evidence: Evidence, terms: list[Term], counted: Flags) -> Flags:
    """Which passages have a word of the query, in some form, by the terms that are `counted`."""
    if not any(term.is_gram for term in terms):
        return np.asarray(evidence.frequencies[:, counted].any(axis=1))
    columns = {word: column for column, word in enumerate(dict.fromkeys(term.word for term in terms))}
    portions = np.zeros((len(terms), len(columns)), np.float32)
    portions[np.arange(len(terms)), [columns[term.word] for term in terms]] = [term.portion for term in terms]
    return np.asarray((((evidence.frequencies > 0) & counted) @ portions >= _SAME_WORD).any(axis=1))


def _telling(evidence: Evidence, terms: list[Term]) -> Flags:
    """The terms that single out a few passages."""
    meaningful = np.array([not term.is_stop_word for term in terms], bool)
    telling: Flags = meaningful & (evidence.counts <= max(3, evidence.total / 5))
    return telling
