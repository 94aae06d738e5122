"""Removing a memory or turns for good, with every copy of their text.

Each kind of erasure first makes an `ErasurePlan`, which changes nothing and is all that a preview needs.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ltm.db.database import Transaction
from ltm.errors import InvalidInput, NotFound
from ltm.execution import clearing, jobs, trail
from ltm.ids import MemId
from ltm.limits import checked_label
from ltm.memory import copies, memories, statements
from ltm.memory.copies import Copies
from ltm.memory.memories import Head
from ltm.memory.names import resolve
from ltm.memory.versions import Author, add_event, refuse_relative
from ltm.namespaces import SHARED
from ltm.records import Erasure, Memory
from ltm.timeline import blocks, exchanges, summaries

ALIKE = 100
"""How many of the memories that share most words with an erased one are checked for its text."""

_NOBODY = Author("system")


@dataclass
class ErasurePlan:
    """What is to go. Memories, turns and cycles are known by the ids of their rows."""

    cause: str
    """What is erased, as a dead letter will name it."""
    by: Author = _NOBODY
    memories: list[Head] = field(default_factory=list)
    turns: set[int] = field(default_factory=set)
    journals: set[int] = field(default_factory=set)
    scratch: list[tuple[str, str, str]] = field(default_factory=list)
    stopped: set[int] = field(default_factory=set)
    """Cycles that cannot go on without the text, even if they keep their journals."""
    others: set[int] = field(default_factory=set)
    repeating: set[int] = field(default_factory=set)
    last: Callable[[Transaction], None] | None = None
    """What remains to be done once all of that has gone."""


def of_memory(tx: Transaction, id: MemId, alike: Iterable[Memory], wide: bool, by: Author) -> ErasurePlan:
    """`alike` are what search finds for its text, as no trail leads to a copy that a person has made."""
    refuse_relative(id)
    head = memories.head_of(tx, resolve(tx, id), live=False)
    _check_own(tx, head.namespace, str(head.id.latest))
    found = copies.of_memory(tx, head.row, wide)
    stating = [each.id for each in alike if found.secret.is_stated_in(found.secret.overlap(each.text))]
    found.memories |= {other.row for each in stating if (other := memories.find_head(tx, each))} - {head.row}
    plan = _plan(tx, str(head.id.latest), found, wide)
    plan.memories, plan.by = [head], by
    plan.journals |= trail.messages_of(tx, trail.writers_of(tx, head.row)).keys()
    plan.others -= {head.row}
    return plan


def of_turns(tx: Transaction, block: int | None, thread: str | None, wide: bool) -> ErasurePlan:
    if (block is None) == (thread is None):
        raise InvalidInput(
            "Say what to erase: either block=, for one turn, or thread=, for all of its turns."
        )
    if block is not None:
        _check_turn(tx, block)
        return _plan(tx, f"block {block}", copies.of_turns(tx, [block], wide), wide)
    return _plan(tx, "a thread", copies.of_turns(tx, _turns_in(tx, thread or ""), wide), wide)


def report(tx: Transaction, plan: ErasurePlan) -> Erasure:
    """What the plan would change. What has been erased or pruned before is left out."""
    (in_turns, turns), (in_cycles, cycles) = tx.among(plan.turns), tx.among(plan.journals)
    return Erasure(
        _ids(tx, plan.others),
        repeating=_ids(tx, plan.repeating),
        memories=[head.id.latest for head in plan.memories if head.erased_at is None],
        turns=tx.column(f"SELECT id FROM blocks WHERE text <> '' AND id {in_turns} ORDER BY id", turns),
        cycles=tx.column(
            f"SELECT id FROM cycles WHERE snapshot IS NOT NULL AND id {in_cycles} ORDER BY id", cycles
        ),
        scratch=len(plan.scratch),
        dead_letters=clearing.unfinished_messages(tx, plan.turns, plan.journals | plan.stopped),
    )


def carry_out(tx: Transaction, plan: ErasurePlan) -> list[int]:
    """Returns the rows of the versions that lost their text. Search has yet to drop those, and the turns."""
    in_memories, rows = tx.among(head.row for head in plan.memories)
    versions = tx.column(f"SELECT id FROM versions WHERE memory {in_memories}", rows)
    for head in plan.memories:
        if head.erased_at is None:
            add_event(tx, head, "erase", "erased", tx.stamp().at, plan.by)
            tx.change("UPDATE memories SET erased_at = ? WHERE id = ?", tx.stamp().at, head.row)
    in_versions, ids = tx.among(versions)
    tx.change(f"UPDATE versions SET text = '', meta = '{{}}' WHERE id {in_versions}", ids)
    statements.erase(tx, [head.row for head in plan.memories])
    for table in ("labels", "links"):
        tx.change(f"DELETE FROM {table} WHERE version {in_versions}", ids)

    clearing.give_up(tx, plan.turns, plan.journals, plan.stopped, plan.cause)
    clearing.clear_journals(tx, plan.journals)
    jobs.clear(tx, plan.turns, [head.row for head in plan.memories], summaries.erase(tx, plan.turns))
    tx.change_many("DELETE FROM scratch WHERE namespace = ? AND brain = ? AND key = ?", plan.scratch)
    in_turns, turns = tx.among(plan.turns)
    tx.change(f"UPDATE blocks SET text = '' WHERE id {in_turns}", turns)
    exchanges.hide(tx, exchanges.ERASED, plan.turns)
    if plan.last:
        plan.last(tx)
    return versions


def _plan(tx: Transaction, cause: str, found: Copies, wide: bool) -> ErasurePlan:
    turns, witnesses = found.turns, found.witnesses
    journals = set(witnesses) if wide else trail.takers_of(tx, turns) | trail.speakers_of(tx, turns)
    journals |= found.in_journals(witnesses - journals)
    others = found.memories | {memory for _, memory in trail.memories_from(tx, turns)}
    return ErasurePlan(
        cause,
        turns=turns,
        journals=journals,
        scratch=found.in_scratchpads(),
        stopped=clearing.relying_on(tx, turns, witnesses),
        others=others | trail.written_by(tx, journals),
        repeating=found.memories,
    )


def _check_turn(tx: Transaction, id: int) -> None:
    block = blocks.get(tx, id)
    if block.thread is None:
        raise InvalidInput(
            f"Block {id} is a step of a cycle. Erase that cycle's message, block {block.parent}."
        )
    _check_own(tx, block.namespace or SHARED, f"Block {id}")


def _check_own(tx: Transaction, namespace: str, name: str) -> None:
    """Even with `write_shared`, as the copies that others have could never be found again."""
    if tx.reach.is_confined and namespace != tx.reach.home:
        raise PermissionError(
            f"{name} is shared with others, so only the whole store's operator may erase it."
        )


def _turns_in(tx: Transaction, thread: str) -> list[int]:
    """Its own turns, without the past that it branched from. Others' threads of that name are left alone."""
    home, thread = tx.reach.home, checked_label(thread, "thread")
    if blocks.last_of(tx, home, thread) is None:
        elsewhere = not tx.reach.is_confined and tx.row("SELECT 1 FROM blocks WHERE thread = ?", thread)
        raise NotFound(
            f"The thread {thread!r} is not a shared one. Say which namespace's thread to erase."
            if elsewhere
            else f"There is no thread {thread!r}."
        )
    return tx.column(
        f"SELECT id FROM blocks b WHERE {blocks.in_namespace(home)} AND thread = ?", home, thread
    )


def _ids(tx: Transaction, rows: set[int]) -> list[MemId]:
    among, ids = tx.among(rows)
    heads = memories.select_heads(tx, f"id {among} AND erased_at IS NULL ORDER BY key", ids)
    return [head.id.latest for head in heads]
