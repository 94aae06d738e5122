"""SQL is written only in `ltm`. The other packages call functions there that say what they are for."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
OUTSIDE = ("rom", "brains", "runtime", "configs")

SQL = re.compile(
    r"\b(SELECT\b.*\bFROM|INSERT INTO|DELETE FROM|UPDATE \w+ SET|(CREATE|ALTER|DROP) (TABLE|INDEX)"
    r"|WHERE \S|(ORDER|GROUP) BY|IS (NOT )?NULL|NOT EXISTS)|\w (=|<>|[<>]=?) \?",
    re.DOTALL,
)
RUNS_SQL = {"rows", "row", "value", "column", "stream", "change", "change_many", "insert", "among"}
TAKES_SQL = {"select", "select_head", "by_row"}


def is_sql(node):
    match node:
        case ast.Constant(str(text)):
            return bool(SQL.search(text))
        case ast.Call(ast.Attribute(ast.Name("tx"), method)) if method in RUNS_SQL:
            return True
        case ast.Call(ast.Attribute(ast.Name(owner), function)) if function in TAKES_SQL:
            return owner not in ("select", "selector", "page")  # Of sockets, and of HTML.
        case ast.Call(ast.Attribute(_, "listing"), _, keywords):
            return any(keyword.arg == "where" for keyword in keywords)
    return False


def lines_with_sql(source):
    return sorted({node.lineno for node in ast.walk(ast.parse(source)) if is_sql(node)})


def test_there_is_no_sql_outside_ltm():
    files = [file for package in OUTSIDE for file in (ROOT / package).rglob("*.py")]
    found = [
        f"{file.relative_to(ROOT)}:{line}"
        for file in files
        for line in lines_with_sql(file.read_text("utf-8"))
    ]
    assert files and not found, f"Move these queries into ltm: {', '.join(found)}"


@pytest.mark.parametrize(
    "source",
    [
        "sql = 'SELECT 1 FROM cycles'",
        "where = f'b.id > ? AND {visible}'",
        "tx.rows(sql)",
        "cycles.select(tx, \"state = 'open'\")",
        "blocks.listing(tx, where=test)",
    ],
)
def test_statements_and_fragments_are_both_found(source):
    assert lines_with_sql(source) == [1]
