"""Turning what a source gives into text of a bounded size."""

import json

from rom.decoding import decode

MAX_CHARACTERS = 50_000
MAX_BYTES = 4 * MAX_CHARACTERS + 8
"""Enough bytes, in any encoding, to tell that a value is too long."""


def as_text(value: object) -> str:
    """A string as it is and anything else as JSON, cut if too long, and always encodable."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    if len(text) > MAX_CHARACTERS:
        text = f"{text[:MAX_CHARACTERS]}\n[cut: only the first {MAX_CHARACTERS:,} characters are shown]"
    return text.encode(errors="replace").decode()


def from_bytes(data: bytes) -> str:
    """The text of a file or of a command's output, which may stop in mid-character at `MAX_BYTES`."""
    whole = len(data) < MAX_BYTES
    text = decode(data, whole=whole)
    return text.rstrip("\n") if whole else text
