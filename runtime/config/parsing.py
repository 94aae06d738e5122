"""From a YAML file to nodes.

The tree is built from the parser's events, so that size, depth and aliases are limited as it grows.
"""

import logging
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from ltm.db import store_files
from ltm.limits import checked_text
from rom.text import Unreadable, decode
from runtime.config.node import MAX_CHARACTERS, MAX_DEPTH, ConfigNode
from runtime.config.report import ConfigError, Report

MAX_BYTES = 1_000_000
MAX_VALUES = 50_000
"""This and `MAX_CHARACTERS` count what each alias stands for."""

_WORDS: dict[str, object] = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_DECIMAL = re.compile(r"[-+]?([0-9]{1,100}(\.[0-9]{0,100})?|\.[0-9]{1,100})([eE][-+]?[0-9]{1,3})?")
_QUOTE = "If this is text, put it in quotes."
_CURES = {
    "'\\t'": "Indent with spaces, not tabs.",
    "'`'": "Remove the Markdown fence around the YAML, or put this text in quotes.",
    "expected ':'": "A key needs a colon and a plain space after it: a no-break space will not do.",
    "escape": "In a text with backslashes, use 'single quotes'.",
    "mapping values": "Check the indentation, and put a text that holds `: ` in quotes.",
    "but got '{'": 'Between braces or brackets, a variable needs quotes: "${NAME}".',
    "block end": "Check the indentation and the quotes.",
    "end of stream": "Close the quote.",
}

log = logging.getLogger(__name__)
"""Not structlog, which prints on stdout in the commands that do not set it up."""


def parse(file: Path, report: Report) -> ConfigNode:
    return parse_text(_text_of(file), report)


def parse_text(text: str, report: Report) -> ConfigNode:
    try:
        return _Builder(YAML(typ="safe", pure=True).parse(text), report).document()
    except ConfigError:
        raise
    except MarkedYAMLError as error:
        # Not str(error): that quotes the line, which may hold a secret.
        line, start = ((mark.line + 1 if mark else 0) for mark in (error.problem_mark, error.context_mark))
        context = f" ({error.context} from line {start})" if 0 < start < line else ""
        cure = next((cure for sign, cure in _CURES.items() if sign in str(error.problem)), _QUOTE)
        report.add(line, "", f"This is not valid YAML: {error.problem}{context}. {cure}")
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        report.add(line, "", f"YAML cannot hold the control character U+{error.character:04X}. Remove it.")
    except (AssertionError, OverflowError, ValueError) as error:  # A %YAML version, or a \U beyond Unicode.
        report.add(0, "", f"This is not valid YAML: {error}.")
    raise report.error()


def _text_of(file: Path) -> str:
    try:
        with store_files.open_file(file) as stream:
            data = stream.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise ConfigError(f"There is no file {file}. `brains init` writes one to start from.") from None
    except OSError as error:
        raise ConfigError(f"{file}: {error.strerror}. Name a swarm's YAML file.") from None
    if data.startswith(b"SQLite format"):
        raise ConfigError(f"{file} is a store. Name the swarm's YAML file.")
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{file} is over {MAX_BYTES:,} bytes. Move long texts to `knowledge` or ROM files.")
    try:
        text = decode(data, None, lambda doubt: log.warning("%r: %s", str(file), doubt), "Save it as UTF-8.")
    except Unreadable as error:
        raise ConfigError(f"{file}: {error}") from None
    return text.rstrip("\n") + "\n"


class _Integer(int):
    """A number such as 007, which is spelled as it was typed wherever it is taken for text."""

    typed: str

    def __str__(self) -> str:
        return self.typed


class _Decimal(float):
    """The same for 1.10."""

    typed: str

    def __str__(self) -> str:
        return self.typed


def _meaning(typed: str) -> object:
    """What an unquoted scalar stands for. `No`, `12:30` and dates are text."""
    if typed.lower() in _WORDS:
        return _WORDS[typed.lower()]
    if not _DECIMAL.fullmatch(typed) or math.isinf(float(typed)):
        return typed
    whole = _INTEGER.fullmatch(typed)
    if str(number := int(typed) if whole else float(typed)) == typed:
        return number
    spelled = _Integer(typed) if whole else _Decimal(typed)
    spelled.typed = typed
    return spelled


class _Builder:
    def __init__(self, stream: Iterator[Any], report: Report) -> None:
        self._events = stream
        self._report = report
        self._anchors: dict[str, ConfigNode] = {}
        self._values = self._characters = 0

    def document(self) -> ConfigNode:
        root = ConfigNode(self._report, (), 1)
        for event in self._events:
            if isinstance(event, events.NodeEvent):
                node = self._node(event, ())
                if root.value is None:
                    root = node
                elif node.value is not None:
                    self._stop(node, "A second YAML document starts here. Remove the `---` above it.")
        return root

    def _node(self, event: Any, path: tuple[str | int, ...], line: int = 0) -> ConfigNode:
        node = ConfigNode(self._report, path, line or event.start_mark.line + 1)
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                self._stop(node, f"`*` starts an alias, but no finished `&` anchor has this name. {_QUOTE}")
            return replace(self._copy(self._anchors[event.anchor], path), line=node.line)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            node.fail(f"`!` starts a YAML tag, and a config has none. {_QUOTE}")
        if isinstance(event, events.ScalarEvent):
            node.value = self._text(event.value, node)
            if not event.style and not event.tag:
                node.value, node.typed = _meaning(event.value), event.value
        self._count(node)
        if isinstance(event, events.SequenceStartEvent):
            node.value = [self._node(item, (*path, index)) for index, item in enumerate(self._until_end())]
        elif isinstance(event, events.MappingStartEvent):
            node.value = self._entries(node)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _entries(self, parent: ConfigNode) -> dict[str, ConfigNode]:
        entries: dict[str, ConfigNode] = {}
        for event in self._until_end():
            line = event.start_mark.line + 1
            if not isinstance(event, events.ScalarEvent):
                self._stop(replace(parent, line=line), f"A key must be a plain name. {_QUOTE}")
            key = self._text(event.value, replace(parent, line=line))
            node = self._node(next(self._events), (*parent.path, key), line)
            if (first := entries.setdefault(key, node)) is not node:
                node.fail(f"Duplicate key: it is also on line {first.line}. Remove or rename one.")
        return self._merged(entries.pop("<<"), parent) | entries if "<<" in entries else entries

    def _merged(self, merge: ConfigNode, parent: ConfigNode) -> dict[str, ConfigNode]:
        entries: dict[str, ConfigNode] = {}
        for source in reversed(merge.items):
            if not isinstance(source.value, dict):
                merge.fail("`<<` takes the alias of a mapping, as in `<<: *common`.")
            entries |= self._copy(source, parent.path).entries
        return entries

    def _text(self, text: str, node: ConfigNode) -> str:
        """Escapes can spell a NUL, or an emoji as its two surrogates."""
        if "\0" in text:
            self._stop(node, f"A config cannot hold the character NUL. {_CURES['escape']}")
        return checked_text(text)

    def _until_end(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), events.CollectionEndEvent):
            yield event

    def _copy(self, original: ConfigNode, path: tuple[str | int, ...]) -> ConfigNode:
        node = ConfigNode(self._report, path, original.line, original.value, original.typed)
        self._count(node)
        if isinstance(node.value, dict):
            node.value = {key: self._copy(item, (*path, key)) for key, item in node.value.items()}
        elif isinstance(node.value, list):
            node.value = [self._copy(item, (*path, index)) for index, item in enumerate(node.value)]
        return node

    def _count(self, node: ConfigNode) -> None:
        self._values += 1
        self._characters += len(node.value) if isinstance(node.value, str) else 0
        if len(node.path) > MAX_DEPTH:
            self._stop(node, f"This is nested more than {MAX_DEPTH} deep. Flatten it.")
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            limits = f"{MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters"
            self._stop(node, f"With its aliases expanded, the file has over {limits}. Use fewer.")

    def _stop(self, node: ConfigNode, message: str) -> NoReturn:
        node.fail(message)
        raise self._report.error()
