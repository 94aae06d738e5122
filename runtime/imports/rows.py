"""The rows of a JSON, JSON Lines or CSV file, however it was saved."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from runtime.errors import UsageError
from runtime.imports.files import MAX_BYTES, Reader, bad

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
CSV_SUFFIXES = (".csv", ".tsv")

_SPACE = re.compile(r"\s*")
_TITLE_ROWS = 50
_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"


@dataclass(frozen=True)
class Row:
    """`place` names its file and line. `group` numbers the list that held it, if an object wrapped that."""

    place: str
    fields: dict[str, Any]
    group: int = 0

    def first(self, *names: str) -> Any:
        """The first of these fields that is not blank."""
        values = (self.fields.get(name) for name in names)
        return next((value for value in values if value is not None and str(value).strip()), None)

    def string(self, *names: str) -> str | None:
        value = self.first(*names)
        if isinstance(value, dict | list | bool):
            raise bad(self.place, f"its {names[0]} is {json.dumps(value)[:40]}, where text is needed.")
        return None if value is None else str(value)


def read_rows(path: Path, reader: Reader, text_fields: Sequence[str]) -> Iterator[Row]:
    """The rows that are not blank, with their field names in lower case.

    A CSV file's header is the first row with one of the `text_fields`.
    """
    text, suffix = reader.text(path), path.suffix.lower()
    is_json = suffix in JSON_SUFFIXES or (suffix not in CSV_SUFFIXES and text.lstrip()[:1] in ("[", "{"))
    return _json_rows(path, text, text_fields) if is_json else _csv_rows(path, text, text_fields)


def _field(name: str) -> str:
    return name.strip().casefold()


def _named(place: str, pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if _field(name) in fields:
            raise bad(place, f"two fields are named {name.strip()[:40]!r}. Rename or remove one.")
        fields[_field(name)] = value
    return fields


def _json_rows(path: Path, text: str, text_fields: Sequence[str]) -> Iterator[Row]:
    groups = 0
    for line, value in _json_values(path, text):
        place = f"{path}, line {line}"
        row = _json_row(place, value, text_fields)
        lists = [v for v in row.fields.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        if len(lists) == 1 and not row.fields.keys() & text_fields:
            groups += 1
            for number, item in enumerate(lists[0], 1):
                yield _json_row(f"{place}, item {number}", item, text_fields, groups)
        elif row.first(*row.fields) is not None:
            yield row


def _json_row(place: str, value: Any, text_fields: Sequence[str], group: int = 0) -> Row:
    if isinstance(value, str):
        value = {text_fields[0]: value}
    if not isinstance(value, dict):
        raise bad(place, f'this is not an object such as {{"{text_fields[0]}": "..."}}.')
    return Row(place, _named(place, list(value.items())), group)


def _json_values(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    """The values at the top of the text, or in arrays there, each with the line that it starts on."""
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
        yield line, value
    if in_array:
        raise bad(f"{path}, line {line}", "the file ends before its closing ]. It may be cut short.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same key twice")
    return fields


def _csv_rows(path: Path, text: str, text_fields: Sequence[str]) -> Iterator[Row]:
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


def _header(path: Path, text: str, text_fields: Sequence[str]) -> tuple[str, int, list[str]]:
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
        "Add a header row, or rename the column."
    )
