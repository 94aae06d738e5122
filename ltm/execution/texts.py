"""The text that cycles have left outside the turns, as it reads without JSON's escapes."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ltm.db.database import Transaction

_ESCAPE = re.compile(r'(?:\\+u[0-9a-fA-F]{4})+|\\+[ntr"]')
_OURS = re.compile(r"[\w.]+ [^\s:]+:[^\s:]+:\S+|desk of [\d,]+ tokens")
"""A step's description that has only an id or a count."""
_REFERENCES = {"memory", "block", "blocks"}
_SCRATCH_SET = "scratch.set "


def plain(text: str) -> str:
    """Text with any JSON in it made readable, even if that is JSON within JSON."""

    def unescaped(escape: re.Match[str]) -> str:
        return str(json.loads('"{}"'.format(re.sub(r"\\+", r"\\", escape[0]))))

    return _ESCAPE.sub(unescaped, text)


def in_journals(tx: Transaction, cycles: Iterable[int]) -> Iterator[tuple[int, str]]:
    """Each step, unfinished reply, wait for a person and error, with its cycle. A reference is no text."""
    among, ids = tx.among(cycles)
    sql = f"SELECT cycle, text, data FROM blocks WHERE thread IS NULL AND cycle {among}"
    for cycle, text, data in tx.rows(sql, ids):
        record = json.loads(data or "{}")
        recorded = [value for name, value in record.items() if name not in ("op", "key")]
        yield cycle, plain("\n".join(["" if _OURS.fullmatch(text) else text, *_values(recorded)]))
    streamed: dict[int, list[str]] = {}
    for cycle, text in tx.rows(f"SELECT cycle, text FROM streams WHERE cycle {among} ORDER BY step, id", ids):
        streamed.setdefault(cycle, []).append(text)
    yield from ((cycle, plain("".join(chunks))) for cycle, chunks in streamed.items())
    for cycle, *asked in tx.rows(
        f"SELECT cycle, text, arguments, answer FROM waits WHERE cycle {among}", ids
    ):
        yield cycle, plain("\n".join(filter(None, asked)))
    yield from tx.rows(f"SELECT id, error FROM cycles WHERE error IS NOT NULL AND id {among}", ids)


def in_scratchpads(tx: Transaction, cycles: Iterable[int]) -> Iterator[tuple[int, tuple[str, str, str], str]]:
    """For each value that one of the cycles wrote last: that cycle, the value's place, and its text."""
    among, ids = tx.among(cycles)
    sql = f"SELECT cycle, namespace, brain, key, value FROM scratch WHERE cycle {among}"
    for cycle, namespace, brain, key, value in tx.rows(sql, ids):
        yield cycle, (namespace, brain, key), f"{key}\n{plain(value)}"


def scratch_keys_set_by(tx: Transaction, cycles: Iterable[int]) -> set[tuple[str, str]]:
    """Each brain and key that their journals show them to have written."""
    (among, ids), size = tx.among(cycles), len(_SCRATCH_SET)
    sql = f"SELECT speaker, text FROM blocks WHERE cycle {among} AND substr(text, 1, {size}) = ?"
    return {(brain, text[size:]) for brain, text in tx.rows(sql, ids, _SCRATCH_SET)}


def _values(value: Any) -> Iterator[str]:
    """Whole numbers of under four digits are left out, as a record is full of counts."""
    match value:
        case dict() if len(value) == 1 and value.keys() <= _REFERENCES:
            pass
        case dict():
            yield from _values([*(name for name in value if not name.islower()), *value.values()])
        case list():
            for item in value:
                yield from _values(item)
        case str():
            yield "" if _OURS.fullmatch(f"id {value}") else value
        case int() if abs(value) > 999:
            yield str(value)
