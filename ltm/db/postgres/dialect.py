"""Our portable SQL and Python's values, as PostgreSQL takes them and gives them back."""

import re
import struct
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import count
from types import NoneType
from typing import Any, NamedTuple

from psycopg import postgres
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Loader
from psycopg.pq import Format
from psycopg.types.numeric import NumericBinaryLoader

_INFERRED, _BIGINT, _DOUBLE = 0, postgres.types["int8"].oid, postgres.types["float8"].oid
_PLACEHOLDER = re.compile(r"('[^']*'|--.*)|\?")
_DEFINITION = re.compile(r"^\s*(CREATE|ALTER) TABLE ", re.MULTILINE)


@lru_cache(maxsize=512)
def translate(sql: str) -> bytes:
    """With numbered parameters, and with text columns that compare by their bytes in any locale."""
    if _DEFINITION.search(sql):
        sql = re.sub(r"\bTEXT\b", 'TEXT COLLATE "C"', sql)
    numbers = count(1)
    return _PLACEHOLDER.sub(lambda found: found[1] or f"${next(numbers)}", sql).encode()


class Signature(NamedTuple):
    """How a statement's parameters are sent: for each, what makes its bytes, its type and its format."""

    encoders: Sequence[Callable[[Any], bytes | None]]
    types: Sequence[int]
    formats: Sequence[Format]


@lru_cache(maxsize=1024)
def signature(kinds: tuple[type, ...]) -> Signature:
    ways = [_way_to_send(kind) for kind in kinds]
    return Signature(*zip(*ways, strict=True)) if ways else Signature((), (), ())


def _way_to_send(kind: type) -> tuple[Callable[[Any], bytes | None], int, Format]:
    for known, way in _WAYS.items():
        if issubclass(kind, known):
            return way
    raise TypeError(f"A {kind.__name__} cannot be a parameter.")


def _text(value: str) -> bytes:
    return (_escape(value) if "\0" in value or "\1" in value else value).encode()


def _array(values: list[str | float]) -> bytes:
    return f"{{{','.join(map(_element, values))}}}".encode()


_WAYS: dict[type, tuple[Callable[[Any], bytes | None], int, Format]] = {
    NoneType: (lambda _: None, _INFERRED, Format.TEXT),
    str: (_text, _INFERRED, Format.TEXT),
    int: (struct.Struct(">q").pack, _BIGINT, Format.BINARY),
    float: (struct.Struct(">d").pack, _DOUBLE, Format.BINARY),
    bytes: (bytes, _INFERRED, Format.BINARY),
    list: (_array, _INFERRED, Format.TEXT),
}


def _element(value: str | float) -> str:
    if not isinstance(value, str):
        return str(value)
    return '"' + _escape(value).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _escape(text: str) -> str:
    """PostgreSQL's text cannot hold NUL. These pairs sort as the characters that they stand for."""
    return text.replace("\1", "\1\2").replace("\0", "\1\1")


class _Text(Loader):
    format = Format.BINARY

    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        return text.replace("\1\1", "\0").replace("\1\2", "\1") if "\1" in text else text


class _Numeric(Loader):
    """No column is numeric, but a sum of integers is."""

    format = Format.BINARY
    _decimals = NumericBinaryLoader(postgres.types["numeric"].oid)

    def load(self, data: Buffer) -> int | float:
        number = self._decimals.load(data)
        return int(number) if number.as_tuple().exponent == 0 else float(number)


ADAPTERS = AdaptersMap(postgres.adapters)
ADAPTERS.register_loader("text", _Text)
ADAPTERS.register_loader("numeric", _Numeric)
