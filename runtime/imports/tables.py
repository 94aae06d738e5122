"""Rows as memories: people's own tables, mem0's export, and the MCP memory server's file."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ltm.ids import clean_name
from runtime.imports import owned
from runtime.imports.files import FileReader, bad
from runtime.imports.notes import Note
from runtime.imports.rows import Columns, Row, RowShape, read_rows

_Parts = tuple[str, str, dict[str, Any]]
"""A memory's name, text and meta."""


def read_table(path: Path, owner: str, reader: FileReader, columns: Columns) -> Iterator[Note]:
    shape = RowShape.of(columns.text) if columns.text else RowShape(("text", "memory"), _is_memory)
    rows = list(read_rows(str(path), reader.text(path), reader, shape))
    columns.require(str(path), rows)
    for row in rows:
        name, text, meta = _own_row(row, columns) if columns.text else _any_row(row, columns)
        yield Note(row.place, owned(owner, name), text, meta)


def _is_memory(fields: dict[str, Any]) -> bool:
    has_text = "text" in fields or isinstance(fields.get("memory"), str)
    return has_text or _is_entity(fields) or bool(fields.keys() & {"relationtype", "relationship"})


def _is_entity(fields: dict[str, Any]) -> bool:
    return "entitytype" in fields and isinstance(fields.get("observations"), list)


def _any_row(row: Row, columns: Columns) -> _Parts:
    if "text" not in row.fields:
        if "memory" in row.fields:
            return _mem0(row, columns)
        if "mapping" in row.fields:
            raise bad(row.place, "this is a conversation. Use `brains timeline import`.")
        if _is_entity(row.fields):
            return _entity(row)
        ends = row.string("from", "source"), row.string("to", "target", "destination")
        if (relation := row.string("relationtype", "relationship")) and all(ends):
            text = f"{ends[0]} {relation.replace('_', ' ')} {ends[1]}"
            meta = {"from": ends[0], "relation": relation, "to": ends[1]}
            return _named_after(text, meta), text, meta
    return _own_row(row, columns)


def _own_row(row: Row, columns: Columns) -> _Parts:
    text_column, name_column = columns.text or "text", columns.name or "name"
    text = _text(row, text_column)
    meta = _meta(row, (text_column, name_column), "meta")
    name = row.string(name_column)
    return clean_name(name.strip()) if name else _named_after(text, meta), text, meta


def _mem0(row: Row, columns: Columns) -> _Parts:
    """It is named by mem0's id, so that a later export of an edited memory makes a new version."""
    text = _text(row, "memory")
    meta = _meta(row, ("memory", "hash", "score"), "metadata")
    own = {key: value for key, value in row.fields.items() if key != "metadata" and value not in (None, "")}
    if clashing := {key: meta[key] for key in own if key in meta and meta[key] != own[key]}:
        meta |= {key: own[key] for key in clashing} | {"metadata": clashing}
    meta = {key: value for key, value in meta.items() if value is not None}
    name = row.string(columns.name) if columns.name else row.string("name", "id")
    return clean_name(name.strip()) if name else _named_after(text, meta), text, meta


def _entity(row: Row) -> _Parts:
    """An entity with all of its observations. Its name alone would not tell C++ from C#."""
    name, kind, observations = _text(row, "name"), row.string("entitytype"), row.fields["observations"]
    if not all(isinstance(observation, str) for observation in observations):
        raise bad(row.place, "its observations are not all text.")
    text = "\n- ".join([f"{name} ({kind})" if kind else name, *observations])
    meta = _meta(row, ("name", "type", "entitytype", "observations"), "meta")
    return _named_after(name, {}), text, meta | {"entity": name, "entity_type": kind}


def _text(row: Row, column: str) -> str:
    if (text := row.string(column)) is None:
        cure = "Fill that in, remove the row, or name another column with --text-column"
        raise bad(row.place, f"it has no {column}. {cure}. Its fields are {', '.join(row.fields)[:120]}.")
    return text


def _meta(row: Row, used: tuple[str, ...], nested: str) -> dict[str, Any]:
    meta = {name: value for name, value in row.fields.items() if name not in used and value != ""}
    if isinstance(meta.get(nested), dict):
        meta |= meta.pop(nested)
    return meta


def _named_after(text: str, meta: dict[str, Any]) -> str:
    """A row without a name is known by its content, so that it is the same memory wherever it stands."""
    digest = hashlib.sha256(json.dumps([text, meta], sort_keys=True).encode()).hexdigest()
    return f"{clean_name(' '.join(text.split(None, 4)[:4]))[:32].rstrip('.')}-{digest[:10]}"
