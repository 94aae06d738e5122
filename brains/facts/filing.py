"""Writing the mentions of a reading to the store."""

from datetime import timedelta
from typing import NamedTuple

from brains.facts import grounding
from brains.facts.fact import Note
from brains.facts.reading import Mention
from brains.role import Role
from ltm import Block, MemId, Memory
from ltm.db.database import Transaction
from ltm.execution import activity
from ltm.ids import clean_name
from ltm.memory import memories, tiers
from ltm.memory.statements import Validity
from ltm.memory.versions import Author
from ltm.times import optional_micros, to_micros


class Filed(NamedTuple):
    """`memory` is the version that has the fact. It is not the latest if the turn is from an old log."""

    memory: Memory
    turn: Block
    new_versions: int


def are_current(tx: Transaction, mentions: list[Mention]) -> bool:
    """Whether each memory that they repeat or replace is still as it was read."""
    read = [mention.of for mention in mentions if isinstance(mention.of, Memory)]
    return all((now := memories.find(tx, old.id.latest)) and now.id == old.id for old in read)


def file(
    tx: Transaction, role: Role, mentions: list[Mention], fade_after: timedelta, note: Note
) -> list[Filed]:
    filed: dict[Mention, Filed] = {}
    for mention in mentions:
        of = mention.of
        while isinstance(of, Mention):
            of = filed[of].memory if of in filed else of.of
        if of and _is_overtaken(tx, mention, of):
            note(grounding.dropped(mention.text, f"a brain wrote {of.id} for a later message"))
        else:
            target = of.id.latest if of else _free_keyword(tx, role, mention.fact.keyword)
            filed[mention] = _mention(tx, role, mention, target, fade_after)
    return list(filed.values())


def _mention(tx: Transaction, role: Role, mention: Mention, target: MemId, fade_after: timedelta) -> Filed:
    fact, turn = mention.fact, mention.heard.turn
    by, before = Author(role.address, None, turn.id), memories.find(tx, target) if mention.of else None
    corrects = fact.mistake and before is not None and not mention.repeats
    validity = Validity(optional_micros(fact.since), correction=corrects, said=to_micros(turn.at))
    latest = tiers.mention(tx, target, mention.text, by, fade_after, validity)
    if fact.pin and turn.kind == "user" and latest.tier != "salient":
        latest = tiers.pin(tx, latest.id.latest, by, "asked to remember")
    written = latest.version - (before.version if before else 0)
    return Filed(memories.last_saying(tx, latest.id, mention.text) or latest, turn, written)


def _is_overtaken(tx: Transaction, mention: Mention, of: Memory) -> bool:
    """Whether it would undo what a brain has since written in answer to a later message."""
    return of.text != mention.text and activity.took_later_message(tx, of.cycle, mention.heard.turn.id)


def _free_keyword(tx: Transaction, role: Role, keyword: str) -> MemId:
    """An id whose keyword no live memory has."""
    stem = clean_name(keyword)[:100]
    id, number = MemId(role.agent, role.name, stem), 1
    while tiers.is_claimed(tx, id):
        number += 1
        id = MemId(role.agent, role.name, f"{stem}{number}")
    return id
