"""Turning bytes into text, and what a source gives into text of a bounded size."""

import codecs
import json
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated

import structlog
from pydantic import AfterValidator

MAX_CHARACTERS = 50_000
MAX_BYTES = 4 * MAX_CHARACTERS + 8
"""Enough bytes, in any encoding, to tell that a value is too long."""

Warn = Callable[[str], None]

CURE = "Name its encoding, or save it as UTF-8."
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_CODE_PAGES = [*(f"cp{number}" for number in range(1250, 1257)), "cp932", "cp949", "gb18030"]
_WESTERN = "Windows-1252"
_DOUBT = 3
"""How many times likelier another code page must be. In a few words, `naïve` passes for Czech."""


class Unreadable(ValueError):
    """A file whose text cannot be had. The message gives the cause and the cure, and not the file's name."""


def known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"{name[:40]!r} is not an encoding: use a name such as windows-1250") from None
    return name


Encoding = Annotated[str, AfterValidator(known_encoding)]


def decode(data: bytes, encoding: str | None, warn: Warn, cure: str = CURE, *, whole: bool = True) -> str:
    """The text, with `\\n` for line ends. Data that is not `whole` may stop in mid-character.

    Unicode is read as it is. `encoding` is for all other data, so that one setting serves a mixed folder.
    Without it such data is taken for Windows-1252. No bytes can prove that, so `warn` is told.
    Raises `Unreadable` for data that looks like another encoding, or does not fit its own. `cure` ends
    both messages.
    """
    if not data:
        return ""
    import chardet  # Slow to load, and most commands read no file.

    found = chardet.detect_all(data, True, max_bytes=len(data), include_encodings=_UNICODE + _CODE_PAGES)
    likely = [each["encoding"] for each in found if each["confidence"] * _DOUBT >= found[0]["confidence"]]
    best = likely[0] or encoding or json.detect_encoding(data)  # chardet takes a word of UTF-16 for binary.
    name = best if best.lower() in _UNICODE else encoding or _WESTERN
    if name == _WESTERN != encoding and _WESTERN not in likely:
        raise Unreadable(f"It is not in UTF-8, UTF-16 or {_WESTERN}, and may be in {best}. {cure}")
    try:
        text = codecs.getincrementaldecoder(name)().decode(data, final=whole)
    except UnicodeError:
        raise Unreadable(f"It is cut short, or is not text in {name}. {cure}") from None
    if name == _WESTERN != encoding and not text.isascii():
        letters = " ".join(sorted(letter for letter in set(text) if not letter.isascii())[:12])
        warn(f"It was read as {_WESTERN}, which gives the characters {letters}. Are they wrong? {cure}")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def as_text(value: object) -> str:
    """A string as it is and anything else as JSON, cut if too long, and always encodable."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    if len(text) > MAX_CHARACTERS:
        text = f"{text[:MAX_CHARACTERS]}\n[cut: only the first {MAX_CHARACTERS:,} characters are shown]"
    return text.encode(errors="replace").decode()


def from_bytes(data: bytes, encoding: str | None, origin: str) -> str:
    """The text of a file or of a command's output, which may stop in mid-character at `MAX_BYTES`."""
    whole = len(data) < MAX_BYTES
    text = decode(data, encoding, lambda doubt: log_once(origin, doubt), whole=whole)
    return text.rstrip("\n") if whole else text


@lru_cache(maxsize=1000)
def log_once(origin: str, doubt: str) -> None:
    """Warn of a doubtful encoding in something that is read again and again."""
    structlog.get_logger("rom").warning("encoding was assumed", of=origin, detail=doubt)
