"""Tables and documents as memories."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from ltm.ids import clean_name
from runtime.imports.files import Reader, bad
from runtime.imports.knowledge import read_documents
from runtime.imports.notes import Note, owned
from runtime.imports.rows import CSV_SUFFIXES, JSON_SUFFIXES, Row, read_rows


def read_notes(paths: Sequence[Path], owner: str, reader: Reader) -> list[Note]:
    """A note for each row of a JSON or CSV file, and for each other document."""
    tables = [path for path in paths if path.suffix.lower() in JSON_SUFFIXES + CSV_SUFFIXES]
    notes = read_documents([path for path in paths if path not in tables], owner, reader, {})
    return notes + [note for table in tables for note in _read_table(table, owner, reader)]


def _read_table(path: Path, owner: str, reader: Reader) -> Iterator[Note]:
    for row in read_rows(path, reader, ["text"]):
        text = row.string("text")
        if text is None:
            fields = ", ".join(row.fields)[:120]
            raise bad(row.place, f"it has no text. Fill that in or remove the row. Its fields are {fields}.")
        meta = _meta(row)
        yield Note(row.place, owned(owner, _name(row.string("name"), text, meta)), text, meta)


def _meta(row: Row) -> dict[str, object]:
    meta = {name: value for name, value in row.fields.items() if name not in ("text", "name") and value != ""}
    if isinstance(inner := meta.get("meta"), dict):
        del meta["meta"]
        meta |= inner
    return meta


def _name(given: str | None, text: str, meta: dict[str, object]) -> str:
    """A row without a name is known by its content, so that it is the same memory wherever it stands."""
    if given is not None:
        return clean_name(given.strip())
    digest = hashlib.sha256(json.dumps([text, meta], sort_keys=True).encode()).hexdigest()
    return f"{clean_name(' '.join(text.split(None, 4)[:4]))[:32].rstrip('.')}-{digest[:10]}"
