"""The rows of a JSON, JSON Lines or CSV file, however it was saved."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from pathlib import PurePath
from typing import Any, NamedTuple

from runtime.errors import UsageError
from runtime.imports.files import MAX_BYTES, FileReader, bad

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
CSV_SUFFIXES = (".csv", ".tsv")

_SPACE = re.compile(r"\s*")
_ABSENT = object()
_MAX_DEPTH = 3
_LISTS = ("messages", "results", "memories", "entities")
"""An object in which one of these is empty has no rows, and is no fault."""
_TITLE_ROWS = 50
_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"


@dataclass(frozen=True)
class Row:
    """The fields of one row, with their names in lower case. `place` names its file and line.

    If it is in a list inside an object, `outer` is that object, and `group` numbers the list.
    """

    place: str
    fields: dict[str, Any]
    group: int = 0
    outer: "Row | None" = None

    def has(self, name: str) -> bool:
        return _find(self.fields, name) is not _ABSENT

    def first(self, *names: str) -> Any:
        """The first of these fields that is not blank. `author.name` is a field within a field."""
        values = (_find(self.fields, name) for name in names)
        return next((v for v in values if v is not None and v is not _ABSENT and str(v).strip()), None)

    def string(self, *names: str) -> str | None:
        value = self.first(*names)
        if isinstance(value, dict | list | bool):
            name = next(name for name in names if self.first(name) is value)
            cure = (
                f" Name a field within it, as in {name}.{next(iter(value))}."
                if isinstance(value, dict) and value
                else ""
            )
            raise bad(self.place, f"its {name} is {json.dumps(value)[:40]}, where text is needed.{cure}")
        return None if value is None else str(value)

    def inherited(self, name: str) -> str | None:
        """Its own field, or else that of the object around it."""
        return self.string(name) or (self.outer.inherited(name) if self.outer else None)


@dataclass
class Columns:
    """The columns that the person named, and whether their dates have the day first."""

    text: str | None = None
    name: str | None = None
    speaker: str | None = None
    time: str | None = None
    thread: str | None = None
    day_first: bool | None = None

    def __post_init__(self) -> None:
        for role, name in self.named.items():
            setattr(self, role, _field(name))

    @property
    def named(self) -> dict[str, str]:
        return {role: name for role, name in vars(self).items() if isinstance(name, str)}

    def require(self, file: str, rows: Sequence[Row]) -> None:
        """A column that no row has is a slip, which would otherwise lose names or times in silence."""
        for role, name in self.named.items():
            if rows and not any(row.has(name) or (row.outer and row.outer.has(name)) for row in rows):
                known = ", ".join(rows[0].fields)[:200]
                raise UsageError(f"{file} has no column {name!r} for --{role}-column. It has {known}.")


class RowShape(NamedTuple):
    """What marks a row: the names that its text may have, and a test of a JSON object's fields."""

    text: Sequence[str]
    is_row: Callable[[dict[str, Any]], bool]

    @classmethod
    def of(cls, *text: str) -> "RowShape":
        return cls(text, lambda fields: any(_find(fields, name) is not _ABSENT for name in text))


def read_rows(file: str, text: str, reader: FileReader, shape: RowShape) -> Iterator[Row]:
    """The rows that are not blank. A CSV file's header is the first row that names a column of text."""
    return _json_rows(file, text, reader, shape) if is_json(file, text) else _csv_rows(file, text, shape.text)


def is_json(file: str, text: str) -> bool:
    suffix = PurePath(file).suffix.lower()
    return suffix in JSON_SUFFIXES or (suffix not in CSV_SUFFIXES and text.lstrip()[:1] in ("[", "{"))


def _find(fields: Any, name: str) -> Any:
    if name in fields or "." not in name:
        return fields.get(name, _ABSENT)
    for part in name.split("."):
        inner = fields.items() if isinstance(fields, dict) else ()
        fields = next((value for key, value in inner if _field(key) == part), _ABSENT)
    return fields


def _field(name: str) -> str:
    return name.strip().casefold()


def _named(place: str, pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if _field(name) in fields:
            raise bad(place, f"two fields are named {name.strip()[:40]!r}. Rename or remove one.")
        fields[_field(name)] = value
    return fields


def _json_rows(file: str, text: str, reader: FileReader, shape: RowShape) -> Iterator[Row]:
    groups = count(1)

    def rows_in(place: str, value: Any, group: int, outer: Row | None, depth: int) -> Iterator[Row]:
        if isinstance(value, str):
            value = {shape.text[0]: value}
        if not isinstance(value, dict):
            raise bad(place, f'this is not an object such as {{"{shape.text[0]}": "..."}}.')
        row = Row(place, _named(place, list(value.items())), group, outer)
        lists = {} if shape.is_row(row.fields) or depth == _MAX_DEPTH else _lists_in(row)
        wanted = [name for name in lists if _holds_rows(lists[name], shape, depth)]
        if not wanted and any(row.fields.get(name) == [] for name in _LISTS) and not shape.is_row(row.fields):
            return
        # Where no list has rows, the first one's fields make the most useful error.
        wanted = ["messages"] if "messages" in wanted else wanted or ([] if depth else [*lists][:1])
        for name in wanted:
            inner = next(groups)
            for number, item in enumerate(lists[name], 1):
                yield from rows_in(f"{place}, item {number}", item, inner, row, depth + 1)
        for name in lists.keys() - wanted if wanted else ():
            reader.count(file, f"items of {name!r:.60}", len(lists[name]))
        if not wanted and row.first(*row.fields) is not None:
            yield row

    for place, value in json_values(file, text):
        yield from rows_in(place, value, 0, None, 0)


def _lists_in(row: Row) -> dict[str, list[Any]]:
    """The lists of objects in an object, unless it is a turn that only calls tools."""
    lists = {} if "role" in row.fields and "tool_calls" in row.fields else row.fields
    return {name: v for name, v in lists.items() if isinstance(v, list) and v and isinstance(v[0], dict)}


def _holds_rows(items: list[Any], shape: RowShape, depth: int) -> bool:
    """Whether a list has rows, or objects around rows."""
    for item in items:
        fields = {_field(name): value for name, value in item.items()} if isinstance(item, dict) else {}
        inner = (
            value for value in fields.values() if isinstance(value, list) and value and depth < _MAX_DEPTH
        )
        if shape.is_row(fields) or any(_holds_rows(value, shape, depth + 1) for value in inner):
            return True
    return False


def json_values(path: str, text: str) -> Iterator[tuple[str, Any]]:
    """The values at the top of the text, or in arrays there, each with its file and line."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
    line, counted, position, in_array = 1, 0, 0, False
    while (position := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, position), position
        if text[position] in (",]" if in_array else "["):
            in_array, position = text[position] != "]", position + 1
            continue
        try:
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            found = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
            raise bad(f"{path}, line {line}", f"this is not valid JSON ({found}).") from None
        except (ValueError, RecursionError) as error:
            raise bad(f"{path}, line {line}", f"this JSON cannot be read ({str(error)[:80]}).") from None
        yield f"{path}, line {line}", value
    if in_array:
        raise bad(f"{path}, line {line}", "the file ends before its closing ]. It may be cut short.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same key twice")
    return fields


def _csv_rows(path: str, text: str, text_fields: Sequence[str]) -> Iterator[Row]:
    if not text.strip():
        return
    csv.field_size_limit(MAX_BYTES)
    delimiter, header_line, header = _header(path, text, text_fields)
    _named(f"{path}, line {header_line}", [(name, None) for name in header if name])
    lines = islice(io.StringIO(text), header_line, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        place = f"{path}, line {header_line + reader.line_num + 1}"
        try:
            cells = next(reader, None)
        except csv.Error:
            raise bad(place, 'a quote is left open or misplaced. Inside a cell, write " as "".') from None
        if cells is None:
            return
        cells = [cell.strip() for cell in cells]
        if any(cells[len(header) :]):
            raise bad(place, f"it has more cells than the header. Quote any cell that holds a {delimiter!r}.")
        if any(cells) and [*map(_field, cells)] != header:
            yield Row(place, {name: cell for name, cell in zip(header, cells, strict=False) if name})


def _header(path: str, text: str, text_fields: Sequence[str]) -> tuple[str, int, list[str]]:
    """The delimiter, and the header's line and names. Any lines above it are a title."""
    for number, line in enumerate(islice(io.StringIO(text), _TITLE_ROWS), 1):
        splits = {d: next(csv.reader([line], delimiter=d, skipinitialspace=True)) for d in _DELIMITERS}
        fitting = [d for d, cells in splits.items() if {*map(_field, cells)} & {*text_fields}]
        if fitting:
            delimiter = max(fitting, key=lambda d: len(splits[d]))
            names = [*map(_field, splits[delimiter])]
            return delimiter if len(names) > 1 else _NO_DELIMITER, number, names
    first = text.strip().partition("\n")[0][:80]
    raise UsageError(
        f"{path} has no column named {' or '.join(text_fields)}. Its first line is {first!r}. "
        "Add a header row, or name the column with --text-column."
    )
