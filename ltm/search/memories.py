"""Searching memories."""

from ltm.memory.memories import View
from ltm.records import Hit, Memory
from ltm.search import ranking, titles
from ltm.search.index import Evidence, Index, Ints, Memories, Query
from ltm.search.ranking import Matches
from ltm.times import to_micros

FADED = 0.5
"""The share of its score that a fading memory has lost by the time that it expires."""

_SPARE = 30
"""A text may be among the best by neither words nor meaning, and yet by their sum."""


def search(index: Index, scope: Memories, query: Query, k: int, relevant: bool) -> list[Hit[Memory]]:
    """Looks further as long as the candidates are passages of too few memories, or have faded too far."""
    limit = k + _SPARE if query.terms else k
    while True:
        evidence = index.best(scope.view.tx, scope, query, limit)
        matches = ranking.match(evidence, query)
        keep = matches.found & matches.relevant if relevant else matches.found
        rows = ranking.order(matches, keep)
        if query.terms and (more := titles.weigh(scope.view.tx, matches, evidence, rows, query)):
            matches = matches._replace(parts=matches.parts | more)
            rows = ranking.order(matches, keep)
        hits, settled = _best(scope.view, matches, evidence, rows, k)
        crowded = matches.found.sum() < k
        if len(evidence.items) < limit or not (crowded or (len(hits) == k and not settled)):
            return hits
        limit *= 4


def _best(
    view: View, matches: Matches, evidence: Evidence, rows: Ints, k: int
) -> tuple[list[Hit[Memory]], bool]:
    """The best after fading, and whether no later candidate could have overtaken them."""
    scores, hits, start = ranking.total(matches.parts), list[Hit[Memory]](), 0
    while start < len(rows):
        page = rows[start : 2 * start + k]
        start += len(page)
        hits = sorted(hits + _hits(view, matches, evidence, page), key=lambda hit: -hit.score)[:k]
        if len(hits) == k and hits[-1].score >= scores[rows[min(start, len(rows) - 1)]] - 1e-6:
            return hits, True
    return hits, False


def _hits(view: View, matches: Matches, evidence: Evidence, rows: Ints) -> list[Hit[Memory]]:
    items = matches.items[rows].tolist()
    among, parameter = view.tx.among(items)
    found = view.by_row(f"v.id {among}", parameter)
    hits = []
    spans = ranking.spans(view.tx, "memory", matches, evidence, rows)
    for row, item, places in zip(rows.tolist(), items, spans, strict=True):
        memory, why = found[item], ranking.why(matches, row)
        if memory.tier == "fading":
            why["fading"] = -FADED * _age(memory, view.at) * abs(sum(why.values()))
        hits.append(Hit(memory, sum(why.values()), why, places))
    return hits


def _age(memory: Memory, now: int) -> float:
    """From 0 when it was mentioned to 1 when it expires."""
    assert memory.expires_at is not None
    said = to_micros(memory.committed_at)
    return max(now - said, 0) / max(to_micros(memory.expires_at) - said, 1)
