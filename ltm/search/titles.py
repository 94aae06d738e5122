"""Ranking memories by their titles: those that the query names, and those that the best matches name."""

import re
from collections import Counter

import numpy as np

from ltm.db.database import Transaction
from ltm.outline import LONGEST, title_of
from ltm.search import bulk, passages, ranking, words
from ltm.search.index import Evidence, Ints, Query
from ltm.search.languages import STOP_WORDS
from ltm.search.ranking import Matches, Parts

NAMED = 0.2
"""What it is worth that the query holds a memory's whole title."""

LINKED = 0.8
"""A memory whose title a better match mentions makes up this share of its distance to that match."""

_CANDIDATES, _LEADERS = 50, 2
_SHORTEST = 4
_QUALIFIER = re.compile(r"\s*\(.*\)$")


def weigh(tx: Transaction, matches: Matches, evidence: Evidence, rows: Ints, query: Query) -> Parts:
    """Further parts of the scores. `rows` are best first, and only the first of them are read."""
    candidates = rows[:_CANDIDATES]
    candidates = candidates[evidence.titled[matches.starts[candidates]]]
    if not (len(candidates) and (titles := _titles(tx, matches, candidates))):
        return {}
    named, linked = np.zeros((2, len(matches.items)), np.float32)
    asked = _spelt(query.text)
    named[[row for row, title in titles.items() if _spelt(title) in asked]] = NAMED
    scores = ranking.total(matches.parts) + named
    for leader in rows[np.argsort(-scores[rows], kind="stable")[:_LEADERS]].tolist():
        said = _spelt(passages.text_of(tx, ranking.best_passages(matches, evidence, leader)[0]))
        for row, title in titles.items():
            if title != titles.get(leader) and _spelt(title) in said:
                linked[row] = max(linked[row], LINKED * (scores[leader] - scores[row]))
    return {"title": named, "link": linked} if named.any() or linked.any() else {}


def _titles(tx: Transaction, matches: Matches, rows: Ints) -> dict[int, str]:
    """Without a remark in brackets. A title that several memories share names none of them."""
    row_of = dict(zip(matches.items[rows].tolist(), rows.tolist(), strict=True))
    among, items = tx.among(row_of)
    heads = bulk.select(tx, ["id", f"substr(text, 1, {LONGEST + 20})"], f"versions WHERE id {among}", items)
    titles = {row_of[item]: title for item, head in heads if (title := title_of(head))}
    counts = Counter(titles.values())
    plain = {row: _QUALIFIER.sub("", title) for row, title in titles.items() if counts[title] == 1}
    return {row: title for row, title in plain.items() if _is_telling(title)}


def _is_telling(title: str) -> bool:
    return len(title) >= _SHORTEST and not STOP_WORDS.issuperset(words.words(title))


def _spelt(text: str) -> str:
    """Its words between spaces, so that one text can be sought in another."""
    return f" {' '.join(words.words(text))} "
