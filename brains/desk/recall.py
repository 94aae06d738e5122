"""Recall: finding what bears on a message, and sharing out the desk's room for it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from brains.desk.layout import Desk, key_of
from brains.desk.ram import Entries
from brains.desk.text import Span, excerpt
from brains.searching import or_by_keywords
from brains.settings import RecallSettings
from brains.tokens import estimate_tokens, fitting, size_up_to
from ltm import LTM, Block, Hit, Memory

QUERY_CHARACTERS = 2_000
HEADING_TOKENS = 16


class Recalled(NamedTuple):
    """The result of a recall step. `spans` has the passages that matched, by `key_of` a long text.

    Format 1 recorded no spans.
    """

    memories: list[Memory]
    turns: list[Block]
    spans: dict[str, Sequence[Span]] | None = None


def search(store: LTM, message: Block, settings: RecallSettings, ram: Entries) -> Recalled:
    query, k = message.text[:QUERY_CHARACTERS], settings.k
    found = or_by_keywords(store.search, query, k + len(ram.by_key), relevant=True)
    said = or_by_keywords(store.timeline.search, query, k + 1, relevant=True) if settings.timeline else ()
    memories = [hit for hit in found if not ram.get(hit.item.id)][:k]
    turns = [hit for hit in said if hit.item.id != message.id][:k]
    hits: list[Hit[Any]] = [*memories, *turns]
    return Recalled(
        [hit.item for hit in memories],
        [hit.item for hit in turns],
        {key_of(hit.item): hit.spans for hit in hits if hit.spans},
    )


def place(desk: Desk, recalled: Recalled, budget: int) -> None:
    """Best first, while there is room. A text that would take over half of it gives way to its passages."""
    found: list[Memory | Block] = [*recalled.memories, *recalled.turns]
    most, left = (budget if len(found) == 1 else budget // 2) - HEADING_TOKENS, budget
    for item in found:
        key, room = key_of(item), left - HEADING_TOKENS
        size = size_up_to(item.text, most, estimate_tokens)
        if size > min(most, room) and (spans := (recalled.spans or {}).get(key)):
            shown, size = _passages(item.text, spans, room if left == budget else min(most, room))
            if size > room and left < budget:
                continue
            desk.passages[key] = shown
            if size > room:
                desk.cuts[key], size = fitting(excerpt(item.text, shown), room), room
        elif min(size, most) > room:
            continue
        elif size > most:
            desk.cuts[key], size = fitting(item.text, most), most
        left -= size + HEADING_TOKENS
        if isinstance(item, Memory):
            desk.recalled.append(item)
        else:
            desk.recalled_turns.append(item)


def _passages(text: str, spans: Sequence[Span], room: int) -> tuple[list[Span], int]:
    """The best passage, any others that fit with it, and their tokens."""
    shown, size = [spans[0]], estimate_tokens(excerpt(text, spans[:1]))
    for span in spans[1:]:
        if (larger := estimate_tokens(excerpt(text, [*shown, span]))) <= room:
            shown, size = [*shown, span], larger
    return shown, size
