"""How well a text matches a query, by its meaning and by its words."""

from typing import NamedTuple

import numpy as np

from ltm.search.embedders import Floats
from ltm.search.index import Evidence, Flags, Ints, Query
from ltm.search.text import STOP_WORDS

WORDS = 0.4
"""What having a query's one term is worth, where the same meaning is worth 1."""

CLOSE = 0.3
"""From this cosine on, the default model's texts are about the same thing."""

Parts = dict[str, Floats]


class Matches(NamedTuple):
    """One row for each item, taken from its best passage."""

    items: Ints
    parts: Parts
    found: Flags
    """It has a term or a vector, and so can be a hit."""
    relevant: Flags
    passages: Ints
    """Its row in the evidence."""


def match(evidence: Evidence, query: Query) -> Matches:
    parts: Parts = {}
    found = np.asarray(evidence.matches.any(axis=1))
    relevant = np.asarray(evidence.matches[:, _telling(evidence, query)].any(axis=1))
    if query.vector is not None:
        parts["meaning"] = np.einsum("nd,d->n", evidence.vectors, query.vector)
        found |= evidence.vectors.any(axis=1)
        relevant |= parts["meaning"] >= CLOSE
    if query.terms:
        weights = WORDS * term_weights(evidence.counts, evidence.total)
        parts["words"] = evidence.matches @ weights * brevity(evidence.sizes)
    starts = firsts(evidence.items)
    if len(starts) == len(evidence.items):
        return Matches(evidence.items, parts, found, relevant, starts)
    best = np.lexsort((-total(parts), evidence.items))[starts]
    found, relevant = np.logical_or.reduceat(found, starts), np.logical_or.reduceat(relevant, starts)
    parts = {name: part[best] for name, part in parts.items()}
    return Matches(evidence.items[best], parts, found, relevant, best)


def total(parts: Parts) -> Floats:
    scores: Floats = np.add.reduce(list(parts.values()))
    return scores


def order(matches: Matches, keep: Flags) -> Ints:
    """The rows to keep, best first, and the newer first among equals."""
    rows = np.flatnonzero(keep)[::-1]
    return rows[np.argsort(-total(matches.parts)[rows], kind="stable")]


def why(matches: Matches, row: int) -> dict[str, float]:
    return {name: float(part[row]) for name, part in matches.parts.items()}


def term_weights(counts: Ints, total: int) -> Floats:
    """BM25's inverse document frequencies as a unit vector, so that queries of any length score alike."""
    rarity = np.log1p((total - counts + 0.5) / (counts + 0.5)) * (counts > 0)
    weights: Floats = (rarity / (np.linalg.norm(rarity) or 1)).astype(np.float32)
    return weights


def brevity(sizes: Ints) -> Floats:
    """BM25's discount for length: a long passage has more words by chance."""
    return (1 / (0.9 + sizes / 200)).astype(np.float32)


def firsts(values: Ints) -> Ints:
    """Where each run of equal values starts."""
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return np.flatnonzero(starts)


def _telling(evidence: Evidence, query: Query) -> Flags:
    """The terms that single out a few passages."""
    meaningful = np.array([term not in STOP_WORDS for term in query.terms], bool)
    telling: Flags = meaningful & (evidence.counts <= max(3, evidence.total / 5))
    return telling
