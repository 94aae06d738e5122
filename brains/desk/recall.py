"""Recall: finding what bears on a message, and sharing out the desk's room for it."""

from collections.abc import Sequence
from itertools import zip_longest
from time import monotonic
from typing import Any, NamedTuple

from brains.desk import days
from brains.desk.layout import DeskContents, key_of
from brains.desk.ram import Entries
from brains.desk.text import Span, excerpt
from brains.searching import CYCLE_WAIT, or_by_keywords
from brains.settings import RecallSettings
from brains.tokens import estimate_tokens, fitting, size_up_to
from ltm import LTM, Block, Hit, Memory

QUERY_CHARACTERS = 2_000
HEADING_TOKENS = 16

EARLIER_VALUES = 3
EARLIER_CHARACTERS = 300
"""How many of a memory's earlier values are recalled with it, and the longest that counts as a value."""


class Recalled(NamedTuple):
    """The result of a recall step. `spans` has the passages that matched, by `key_of` a long text.

    `earlier` has values that the memories had before, and `of_days` what the sender said on the days that the
    message names. Format 1 recorded only the first two fields.
    """

    memories: list[Memory]
    turns: list[Block]
    spans: dict[str, Sequence[Span]] | None = None
    earlier: Sequence[Memory] = ()
    of_days: Sequence[Block] = ()


def search(store: LTM, message: Block, settings: RecallSettings, ram: Entries) -> Recalled:
    query, k = message.text[:QUERY_CHARACTERS], settings.k
    deadline = monotonic() + CYCLE_WAIT
    found = or_by_keywords(store.search, query, k + len(ram.by_key), relevant=True, wait=CYCLE_WAIT)
    said: Sequence[Hit[Block]] = ()
    if settings.timeline:
        said = or_by_keywords(store.timeline.search, query, k + 1, relevant=True, wait=_left(deadline))
    memories = [hit for hit in found if not ram.get(hit.item.id)][:k]
    turns = [hit for hit in said if hit.item.id != message.id][:k]
    of_days = _said_on_days(store, message, settings, _left(deadline)) if settings.days else []
    hits: list[Hit[Any]] = [*memories, *turns, *of_days]
    return Recalled(
        [hit.item for hit in memories],
        [hit.item for hit in turns],
        {key_of(hit.item): hit.spans for hit in hits if hit.spans},
        [value for hit in memories for value in _earlier_values(store, hit.item)],
        [hit.item for hit in of_days],
    )


def _left(deadline: float) -> float:
    return max(deadline - monotonic(), 0)


def _earlier_values(store: LTM, memory: Memory) -> list[Memory]:
    """The latest first. What was corrected or undone was never true, and so is not among them."""
    if memory.valid_from is None or memory.version == 1 or len(memory.text) > EARLIER_CHARACTERS:
        return []
    by_end = {
        old.valid_until: old
        for old in store.history(memory.id.latest)
        if old.valid_until and old.valid_from != old.valid_until <= memory.valid_from
    }
    latest = [by_end[end] for end in sorted(by_end, reverse=True)[:EARLIER_VALUES]]
    return [old for old in latest if len(old.text) <= EARLIER_CHARACTERS]


def _said_on_days(store: LTM, message: Block, settings: RecallSettings, wait: float) -> list[Hit[Block]]:
    """From the message's own thread, unless the brain recalls from the whole timeline."""
    query = message.text[:QUERY_CHARACTERS]
    if not (named := days.named_in(query, message.at)):
        return []
    said = or_by_keywords(
        store.timeline.search,
        query,
        settings.k + 1,
        thread=None if settings.timeline else message.thread,
        speaker=message.speaker,
        said_from=named.start,
        said_until=named.end,
        wait=wait,
    )
    return [hit for hit in said if hit.item.id < message.id][: settings.k]


def place(desk: DeskContents, recalled: Recalled, budget: int) -> None:
    """Best first, while there is room. A text that would take over half of it gives way to its passages."""
    found = _best_first(recalled)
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
        if isinstance(item, Block):
            desk.recalled_turns.append(item)
        else:
            (desk.earlier if item in recalled.earlier else desk.recalled).append(item)
    desk.earlier = [old for old in desk.earlier if any(old.id.latest == m.id.latest for m in desk.recalled)]
    if recalled.of_days and (named := days.named_in(desk.message.text[:QUERY_CHARACTERS], desk.message.at)):
        desk.recalled_turns.sort(key=lambda block: block.at)
        of_days = [block for block in desk.recalled_turns if block in recalled.of_days]
        desk.notes |= {f"recalled {block.id}": named.phrase for block in of_days}


def _best_first(recalled: Recalled) -> list[Memory | Block]:
    """Memories alternate with the turns of the days named. Only the best memory's past comes before both."""
    best = [memory.id.latest for memory in recalled.memories[:1]]
    first = [*recalled.memories[:1], *(old for old in recalled.earlier if old.id.latest in best)]
    mixed = [item for pair in zip_longest(recalled.of_days, recalled.memories[1:]) for item in pair if item]
    found: list[Memory | Block] = [*first, *mixed, *recalled.earlier, *recalled.turns]
    return list(dict.fromkeys(found))


def _passages(text: str, spans: Sequence[Span], room: int) -> tuple[list[Span], int]:
    """The best passage, any others that fit with it, and their tokens."""
    shown, size = [spans[0]], estimate_tokens(excerpt(text, spans[:1]))
    for span in spans[1:]:
        if (larger := estimate_tokens(excerpt(text, [*shown, span]))) <= room:
            shown, size = [*shown, span], larger
    return shown, size
