"""Text from files as people save them: UTF-8, UTF-16 or Windows-1252, with any BOM and line ending."""

import codecs
import re

_BOMS = [
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
]
_WESTERN = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}
# Western words have a few accents. Read as Windows-1252, those of other scripts are nothing else.
_NOT_WESTERN = re.compile("[\udc80-\udcff]{5}|[\udcc0-\udcff]{4}|[\udc81\udc8d\udc8f\udc90\udc9d]")


class Undecodable(ValueError):
    """The bytes are not text in an encoding that can be told for sure."""


def decode(data: bytes, *, whole: bool = True, strict: bool = False) -> str:
    """The text, with `\\n` for line ends. Data that is not `whole` may stop in mid-character.

    Where the text would be a poor guess, `strict` raises `Undecodable`.
    """
    encoding = encoding_of(data)
    errors = "surrogateescape" if encoding == "utf-8-sig" else "strict" if strict else "replace"
    try:
        text = codecs.getincrementaldecoder(encoding)(errors).decode(data, final=whole)
    except UnicodeError:
        raise Undecodable(f"it looks like {encoding.upper()}, but is cut short or is not text") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if strict and "\0" in text:
        raise Undecodable("it is not a text file")
    if text.isascii():
        return text
    if strict and (found := _NOT_WESTERN.search(text)):
        line = text.count("\n", 0, found.start()) + 1
        raise Undecodable(f"line {line} is not in UTF-8, UTF-16 or Windows-1252")
    return text.translate(_WESTERN)


def encoding_of(data: bytes) -> str:
    """Which form of Unicode the start of a file suggests."""
    for marks, encoding in _BOMS:
        if data.startswith(marks):
            return encoding
    odd, even = data[1:4096:2].count(0), data[:4096:2].count(0)
    if abs(odd - even) * 4 > min(len(data), 4096):
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8-sig"
