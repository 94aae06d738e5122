"""The one place that keeps namespaces apart: which rows of each table a transaction can read.

A query is run behind a WITH clause that stands in for each table that it names, and has only the rows
within the transaction's reach. So no query has to filter by namespace, and none can forget to.
"""

import re
from functools import lru_cache

from ltm.namespaces import SHARED, Reach

_OF_MEMORY = "EXISTS (SELECT 1 FROM {real}memories n WHERE n.id = t.memory AND {seen})"
_OF_VERSION = (
    "EXISTS (SELECT 1 FROM {real}versions nv JOIN {real}memories n ON n.id = nv.memory "
    "WHERE nv.id = t.version AND {seen})"
)
_OF_BLOCK = "EXISTS (SELECT 1 FROM {real}blocks n WHERE n.id = t.block AND {seen})"
_OF_CYCLE = "EXISTS (SELECT 1 FROM {real}cycles n WHERE n.id = t.cycle AND {own})"
_OF_JOB = "EXISTS (SELECT 1 FROM {real}jobs n WHERE n.id = t.job AND {own})"

RULES = {
    "memories": "n WHERE {seen}",
    "versions": f"t WHERE {_OF_MEMORY}",
    "events": f"t WHERE {_OF_MEMORY}",
    "statements": f"t WHERE {_OF_MEMORY}",
    "periods": f"t WHERE {_OF_MEMORY}",
    "labels": f"t WHERE {_OF_VERSION}",
    "links": f"t WHERE {_OF_VERSION}",
    "namespaces": "t WHERE EXISTS (SELECT 1 FROM (SELECT t.path AS namespace) n WHERE {seen})",
    "blocks": "n WHERE {seen} AND (n.thread IS NOT NULL OR {own})",
    "hidden": f"t WHERE {_OF_BLOCK}",
    "branches": "n WHERE {own}",
    "ram": "n WHERE {own}",
    "scratch": "n WHERE {own}",
    "summaries": "n WHERE {own}",
    "summaries_due": "n WHERE {own}",
    "cycles": "n WHERE {own}",
    "tokens": "n WHERE {own}",
    "marks": "n WHERE {own} OR n.namespace = ''",
    "inbox": f"t WHERE {_OF_BLOCK.replace('seen', 'own')}",
    "requests": f"t WHERE {_OF_BLOCK.replace('seen', 'own')}",
    "sights": f"t WHERE {_OF_CYCLE}",
    "readings": f"t WHERE {_OF_CYCLE}",
    "scratch_reads": f"t WHERE {_OF_CYCLE}",
    "streams": f"t WHERE {_OF_CYCLE}",
    "waits": f"t WHERE {_OF_CYCLE}",
    "jobs": "n WHERE {own}",
    "job_turns": f"t WHERE {_OF_JOB}",
    "job_memories": f"t WHERE {_OF_JOB}",
    "job_summaries": f"t WHERE {_OF_JOB}",
    "job_steps": f"t WHERE {_OF_JOB}",
}
"""The row `n` has the namespace. That must be `seen`, or for `own`, must also not be above the reader's."""

COMMON = {"commits", "job_totals", "parts", "rom", "spending", "totals", "workers"}
"""The tables that belong to the whole swarm. They must hold nothing that was said in a namespace."""

_WORD = re.compile(r"\w+")
_TEST = re.compile(r"\{(seen|own)\}")
_SQLITE = ("main.", "+n.namespace")
"""How to name the real table, and the column. `+` keeps SQLite from choosing an index by the rule."""
_POSTGRES = ("", "n.namespace")


@lru_cache(maxsize=2048)
def confine(sql: str, reach: Reach, dialect: str) -> tuple[str, tuple[str, ...]]:
    """The query, so that it finds only what is within reach, and the parameters to put before its own."""
    shape, paths = _shape(reach)
    sql, places = _confined(sql, shape, dialect)
    return sql, tuple(paths[place] for place in places)


def seen_by(reach: Reach, column: str) -> tuple[str, list[str]]:
    """The rule's own test on a `namespace` column, for a query that should use an index on that."""
    shape, paths = _shape(reach)
    test, places = _tests(shape, column)["seen"]
    return test, [paths[place] for place in places]


_Shape = tuple[tuple[bool, ...], bool] | None
"""Which of the visible namespaces are private, and whether the first is home. None is a whole subtree."""


def _shape(reach: Reach) -> tuple[_Shape, tuple[str, ...]]:
    """Paths are parameters, so that all namespaces of one depth share each prepared statement."""
    if reach.visible is None:
        return None, (reach.home, f"{reach.home}/", f"{reach.home}0")  # '0' comes after '/'.
    return (tuple(path != SHARED for path in reach.visible), reach.home in reach.visible), reach.visible


def _tests(shape: _Shape, column: str) -> dict[str, tuple[str, list[int]]]:
    """Each test's SQL, and which of the paths it takes."""
    if shape is None:
        below = (f"({column} = ? OR ({column} > ? AND {column} < ?))", [0, 1, 2])
        return {"seen": below, "own": below}

    def among(private: tuple[bool, ...]) -> tuple[str, list[int]]:
        values = ", ".join("?" if flag else "''" for flag in private)
        return f"{column} IN ({values})" if private else "1 = 0", list(range(sum(private)))

    private, has_home = shape
    return {"seen": among(private), "own": among(private[:has_home])}


@lru_cache(maxsize=2048)
def _confined(sql: str, shape: _Shape, dialect: str) -> tuple[str, list[int]]:
    named = [table for table in RULES if table in _WORD.findall(sql.lower())]
    if not named or sql.startswith(("INSERT", "UPDATE", "DELETE")):
        return sql, []
    real, column = _SQLITE if dialect == "sqlite" else _POSTGRES
    tests = _tests(shape, column)
    tables = ", ".join(f"{t} AS NOT MATERIALIZED (SELECT * FROM {{real}}{t} {RULES[t]})" for t in named)
    places = [place for test in _TEST.findall(tables) for place in tests[test][1]]
    tables = tables.format(real=real, **{name: test for name, (test, _) in tests.items()})
    query = f"SELECT * FROM ({sql}) found" if sql.startswith("WITH") else sql
    return f"WITH {tables} {query}", places
