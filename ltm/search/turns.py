"""Searching turns. Each is ranked among its neighbours, so those are fetched with it."""

from collections.abc import Callable

from ltm.db.database import Transaction
from ltm.records import Block, Hit
from ltm.search import conversation, ranking
from ltm.search.conversation import Utterance
from ltm.search.early import Early
from ltm.search.embedders import Floats
from ltm.search.index import Index, Query, Turns
from ltm.search.sources import IS_TURN
from ltm.timeline import blocks

WHOLE = 4000
"""A scope of up to this many passages is ranked whole. In a larger one, the surroundings of the best are."""

_SEEDS = 30
_REACH = 8
_READ = 900
"""How many of a turn's characters the ranking looks at."""


def search(
    tx: Transaction,
    index: Index,
    scope: Turns,
    query: Query,
    k: int,
    relevant: bool,
    encode: Callable[[str], Floats],
    early: Early,
) -> list[Hit[Block]]:
    everyone = scope._replace(speaker=None)
    if index.count(tx, everyone) <= WHOLE:
        items = index.items(tx, everyone)
    else:
        items = _surroundings(
            tx, _seeds(tx, index, scope, query, k) | early.nearest(query.vector, k + _SEEDS)
        )
    evidence = index.examine(tx, everyone, query, items)
    early.fill_in(evidence)
    matches = ranking.match(evidence, query)
    turns = _turns(tx, matches.items.tolist(), scope)
    if not turns:
        return []
    if query.terms:  # A search by vector has none, and is left as plain cosines.
        matches = matches._replace(parts=conversation.weigh(turns, matches, evidence, query, encode))
    keep = matches.found & matches.relevant if relevant else matches.found
    if scope.speaker is not None:
        keep &= [turn.speaker == scope.speaker for turn in turns]
    rows = ranking.order(matches, keep)[:k]
    found = blocks.get_many(tx, matches.items[rows].tolist())
    whys = [ranking.why(matches, row) for row in rows]
    spans = ranking.spans(tx, "turn", matches, evidence, rows)
    return [Hit(block, sum(why.values()), why, at) for block, why, at in zip(found, whys, spans, strict=True)]


def _seeds(tx: Transaction, index: Index, scope: Turns, query: Query, k: int) -> set[int]:
    limit = k + _SEEDS
    while True:
        items = index.best(tx, scope, query, limit).items.tolist()
        if len(items) < limit or len(set(items)) >= k:
            return set(items)
        limit *= 4


def _surroundings(tx: Transaction, seeds: set[int]) -> list[int]:
    among, ids = tx.among(seeds)
    found = set()
    for seed, namespace, thread in tx.rows(f"SELECT id, namespace, thread FROM blocks WHERE id {among}", ids):
        near = f"SELECT id FROM blocks b WHERE {blocks.in_namespace(namespace)} AND thread = ? AND {IS_TURN}"
        for side in ("id <= ? ORDER BY id DESC", "id > ? ORDER BY id"):
            found.update(tx.column(f"{near} AND {side} LIMIT {_REACH}", namespace, thread, seed))
    return list(found)


def _turns(tx: Transaction, items: list[int], scope: Turns) -> list[Utterance]:
    among, parameter = tx.among(items)
    thread = "namespace || '//' || thread" if scope.lineage is None else "''"
    columns = f"id, parent, {thread}, speaker, kind, at, substr(text, 1, {_READ})"
    rows = tx.rows(f"SELECT {columns} FROM blocks WHERE id {among} ORDER BY id", parameter)
    return list(map(Utterance._make, rows))
