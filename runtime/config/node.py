"""A config as a tree whose every value knows where it was written."""

import os
import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from runtime.config.report import Report

MAX_DEPTH = 32
MAX_CHARACTERS = 20_000_000

_VARIABLE = re.compile(r"\$\$\{|\$\{(?:([A-Za-z_][A-Za-z0-9_]*)(?::-((?:[^}$]|\$(?!\{))*))?\})?")


@dataclass(slots=True)
class ConfigNode:
    """`value` is a scalar, or a list or dict of nodes. `typed` is how an unquoted scalar was spelled."""

    report: Report
    path: tuple[str | int, ...]
    line: int
    value: Any = None
    typed: str | None = None

    def __getitem__(self, key: str) -> "ConfigNode":
        """The value of a key. One that is absent is null, and stands on this node's line."""
        return self.entries.get(key) or replace(self, path=(*self.path, key), value=None, typed=None)

    @property
    def entries(self) -> dict[str, "ConfigNode"]:
        return self.value if isinstance(self.value, dict) else {}

    @property
    def items(self) -> list["ConfigNode"]:
        """The items of a list, where a lone value counts as a list of one."""
        return self.value if isinstance(self.value, list) else [] if self.value is None else [self]

    @property
    def text(self) -> str:
        return str(self.value) if self.typed is None else self.typed

    def only(self, keys: Container[str]) -> "ConfigNode":
        return replace(self, value={key: node for key, node in self.entries.items() if key in keys})

    def without(self, keys: Iterable[object]) -> "ConfigNode":
        return self.only(self.entries.keys() - set(keys))

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        return [node.plain() for node in self.value] if isinstance(self.value, list) else self.value

    def fail(self, message: str) -> None:
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:130]}" for part in self.path)
        self.report.add(self.line, key.removeprefix("."), message)

    def expand_variables(self) -> None:
        """Replace `${VAR}` and `${VAR:-default}` in every text below. Keys stay as they are."""
        if isinstance(self.value, dict | list):
            for node in self.entries.values() if isinstance(self.value, dict) else self.value:
                node.expand_variables()
        elif isinstance(self.value, str) and "${" in self.value:
            self.value, self.typed = _VARIABLE.sub(self._variable, self.value), None

    def _variable(self, found: re.Match[str]) -> str:
        name, default = found.groups()
        if name is None:
            if found[0] == "${":
                self.fail("`${` starts a variable: write ${NAME} or ${NAME:-default}, or $${ for the text.")
            return "${"
        value = os.environ.get(name)
        if value or (value is not None and default is None):
            self.report.variables[name] = value
            self.report.expanded += len(value)
            if self.report.expanded > MAX_CHARACTERS:
                self.fail(f"The file's variables add up to over {MAX_CHARACTERS:,} characters. Use fewer.")
                raise self.report.error()
            return value
        if default is None:
            self.fail(f"The variable {name} is not set. Export it, or write ${{{name}:-default}}.")
        return found[0] if default is None else default


def from_python(value: object, report: Report, path: tuple[str | int, ...] = ()) -> ConfigNode:
    node = ConfigNode(report, path, 0, value)
    if len(path) > MAX_DEPTH:
        node.fail(f"This is nested more than {MAX_DEPTH} deep. Flatten it.")
        raise report.error()
    if isinstance(value, Mapping):
        node.value = {str(key): from_python(item, report, (*path, str(key))) for key, item in value.items()}
    elif isinstance(value, list | tuple):
        node.value = [from_python(item, report, (*path, index)) for index, item in enumerate(value)]
    elif isinstance(value, int | float):
        node.typed = str(value)
    return node
