"""Turning what a source gives into text of a bounded size."""

import codecs
import json

MAX_CHARACTERS = 50_000
MAX_BYTES = 4 * MAX_CHARACTERS + 8
"""Enough bytes, in any encoding, to tell that a value is too long."""


def as_text(value: object) -> str:
    """A string as it is and anything else as JSON, cut if too long, and always encodable."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    if len(text) > MAX_CHARACTERS:
        text = f"{text[:MAX_CHARACTERS]}\n[cut: only the first {MAX_CHARACTERS:,} characters are shown]"
    return text.encode(errors="replace").decode()


def decode(data: bytes) -> str:
    """The text of a file or of a command's output, which may stop in mid-character at `MAX_BYTES`."""
    whole = len(data) < MAX_BYTES
    try:
        text = codecs.getincrementaldecoder(_encoding(data))().decode(data, final=whole)
    except UnicodeError:
        text = data.decode("cp1252", errors="replace")
    text = text.replace("\r\n", "\n")
    return text.rstrip("\n") if whole else text


def _encoding(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if data.count(0) * 4 > len(data):
        return "utf-16-le" if data[1::2].count(0) > data[::2].count(0) else "utf-16-be"
    return "utf-8-sig"
