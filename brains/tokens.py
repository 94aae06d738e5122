"""Sizing text for a model whose tokenizer we may not have."""

import re
from collections.abc import Callable, Sequence

Count = Callable[[str], int]

_LONGEST_TOKEN = 16

# Each alternative is about the most that common tokenizers fit in one token.
_PIECE = re.compile(r" ?[A-Z]?[a-z]{1,5}| ?[A-Z]{1,2}|\s{1,4}|.", re.DOTALL)

_ESTIMATES_KEPT = 100_000
_estimates: dict[int, int] = {}
"""A window's turns come again in every cycle. They are known by their hashes, so that no text is kept.

The length is added, as `hash` does not tell a text of wide characters from one with the same bytes.
"""


def estimate_tokens(text: str) -> int:
    """A count that errs on the high side, since a prompt that is too long fails and a short one does not."""
    if (count := _estimates.get(key := hash(text) + len(text))) is None:
        if len(_estimates) >= _ESTIMATES_KEPT:
            _estimates.clear()
        wide = (len(text.encode(errors="replace")) - len(text)) // 2
        count = _estimates[key] = _PIECE.subn("", text)[1] + wide
    return count


def shorten(text: str, keep: int | None, length: int = 0) -> str:
    """The first `keep` characters, and a note if that is not all. `text` may be the start of a `length`."""
    length = length or len(text)
    if keep is None or keep >= length:
        return text
    return f"{text[:keep]}\n[cut: {keep:,} of {length:,} characters shown]"


def fitting(text: str, tokens: int, count: Count = estimate_tokens) -> int:
    """How many characters `shorten` may keep, for its result to fit."""
    keep = min(len(text), max(tokens, 0) * _LONGEST_TOKEN)
    while keep and (size := count(shorten(text, keep))) > tokens:
        keep = min(keep - 1, keep * tokens // size)
    return keep


def size_up_to(text: str, tokens: int, count: Count = estimate_tokens) -> int:
    """The text's tokens, or just some number above `tokens`: a huge text is not read to its end."""
    return count(text) if len(text) <= tokens * _LONGEST_TOKEN else tokens + 1


def equal_shares(sizes: Sequence[int], room: int) -> list[int]:
    """How much of the room each size gets. They share it equally, and the small pass on what they leave."""
    shares, left = list(sizes), max(room, 0)
    for rank, index in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        shares[index] = min(sizes[index], left // (len(sizes) - rank))
        left -= shares[index]
    return shares
