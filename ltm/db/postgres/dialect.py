"""Our portable SQL and Python's values, as PostgreSQL takes them and gives them back."""

import re
from functools import lru_cache
from itertools import count
from typing import Any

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


def encode(value: Any) -> tuple[bytes | None, int, Format]:
    """A parameter's bytes, type and format."""
    match value:
        case None:
            return None, _INFERRED, Format.TEXT
        case str():
            return _escape(value).encode(), _INFERRED, Format.TEXT
        case int():
            return value.to_bytes(8, "big", signed=True), _BIGINT, Format.BINARY
        case float():
            return str(value).encode(), _DOUBLE, Format.TEXT
        case bytes():
            return value, _INFERRED, Format.BINARY
        case list():
            return f"{{{','.join(map(_element, value))}}}".encode(), _INFERRED, Format.TEXT
    raise TypeError(f"A {type(value).__name__} cannot be a parameter.")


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
