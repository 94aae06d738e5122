"""The settings at the top of a Markdown file: YAML between lines of `---`, or TOML between lines of `+++`."""

import json
import re
import tomllib
from typing import Any

from ltm.limits import checked_meta
from runtime.config.parsing import MAX_BYTES, parse_text
from runtime.config.report import Report

_BLOCK = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?\n)??(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)


def split(text: str) -> tuple[dict[str, Any], str]:
    """The keys, in lower case as a table's columns are, and the text below them.

    Raises `ValueError` for front matter that is not valid. A paragraph between two rules is just text.
    """
    block = _BLOCK.match(text, 0, MAX_BYTES)
    if not block:
        return {}, text
    keys = {} if not block[2] else _yaml(block[2]) if block[1] == "---" else _toml(block[2])
    if not isinstance(keys, dict):
        return {}, text
    meta = {key.strip().casefold(): value for key, value in keys.items() if value not in (None, "")}
    if len({key.strip().casefold() for key in keys}) < len(keys):
        raise ValueError("Two of its keys differ only in case.")
    checked_meta(meta)
    return meta, text[block.end() :]


def _yaml(text: str) -> object:
    """By the config's parser, which limits aliases and leaves dates as they were typed."""
    report = Report("line")
    keys = parse_text(f"\n{text}", report).plain()
    report.raise_faults()
    return _as_typed(keys)


def _as_typed(value: object) -> object:
    """A number that would lose its spelling, such as 007 or 1.10, is text."""
    if isinstance(value, dict):
        return {key: _as_typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_typed(item) for item in value]
    return str(value) if type(value) not in (bool, int, float, type(None)) else value


def _toml(text: str) -> object:
    try:
        return json.loads(json.dumps(tomllib.loads(text), default=lambda time: time.isoformat()))
    except RecursionError:
        raise ValueError("It is nested too deep.") from None
