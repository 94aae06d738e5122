"""Sizing text for a model whose tokenizer we may not have."""

import re
from collections.abc import Callable

Count = Callable[[str], int]

# Each alternative is about the most that common tokenizers fit in one token.
_PIECE = re.compile(r" ?[A-Z]?[a-z]{1,5}| ?[A-Z]{1,2}|\s{1,4}|.", re.DOTALL)


def estimate_tokens(text: str) -> int:
    """A count that errs on the high side, since a prompt that is too long fails and a short one does not."""
    wide = (len(text.encode(errors="replace")) - len(text)) // 2
    return _PIECE.subn("", text)[1] + wide


def cut(text: str, tokens: int, count: Count = estimate_tokens) -> str:
    """The text, or as much of its start as fits beside a note of what is missing."""
    keep = min(len(text), max(tokens, 0) * 16)
    while True:
        note = f"\n[cut: {keep:,} of {len(text):,} characters shown]" if keep < len(text) else ""
        shown = text[:keep] + note
        size = count(shown)
        if size <= tokens or keep == 0:
            return shown
        keep = max(0, min(keep - 1, keep * tokens // size))
