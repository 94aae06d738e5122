"""Going back by going forward: an undo is a new version or event, and history keeps the mistake."""

from difflib import get_close_matches

from ltm.db.database import Transaction
from ltm.errors import InvalidInput, NotFound
from ltm.ids import MemId, fold, key_of
from ltm.memory import memories, statements, tiers, versions
from ltm.memory.changes import Entry, Writes, log, same_content, stories
from ltm.memory.versions import Author
from ltm.namespaces import SHARED
from ltm.records import Difference, Event, Memory, Reversal
from ltm.times import AsOf

REVERTED = "reverted"


def restore(tx: Transaction, id: MemId, as_of: AsOf, by: Author) -> Memory:
    versions.refuse_relative(id)
    if id.version is None and as_of is None:
        raise InvalidInput(f"Say what to restore: a version, as in {id}:1, or a moment to go back to.")
    head = memories.head_of(tx, id, live=False)
    if head.erased_at is None and not head.is_live(tx.now):
        raise NotFound(f"The memory {id.latest} is gone. Unforget it first.")
    return versions.go_back(tx, memories.get(tx, id, as_of), by)


def plan(tx: Transaction, writes: Writes, by: Author) -> Reversal:
    """What it takes to undo these writes, short of overwriting anybody else's."""
    if not (theirs := chosen(tx, writes)):
        raise NotFound(nothing_written(tx, writes))
    return plan_for(tx, theirs, by)


def chosen(tx: Transaction, writes: Writes) -> set[Entry]:
    if writes.author is None and writes.cycle is None:
        raise InvalidInput("Say whose writes to revert: an author, such as Ops:Worker, or a cycle.")
    return changeable(tx, log(tx, writes))


def plan_for(tx: Transaction, theirs: set[Entry], by: Author) -> Reversal:
    reversal = Reversal([], [])
    for story in stories(tx, (entry.id for entry in theirs)):
        _plan_memory(story, theirs, _dating(tx, story) & theirs, by, reversal)
    _leave_taken_keywords(tx, reversal)
    return reversal


def carry_out(tx: Transaction, reversal: Reversal, by: Author) -> Reversal:
    # Forgetting comes first, as it may free the keyword of a memory that comes back.
    for step in reversal.undone:
        if step.after is None:
            tiers.forget(tx, step.id, by, REVERTED, hide=False)
    for step in reversal.undone:
        if step.after is not None:
            tiers.unforget(tx, step.id, by)
            versions.go_back(tx, step.after, by)
    return reversal


def changeable(tx: Transaction, entries: list[Entry]) -> set[Entry]:
    among, keys = tx.among({key_of(entry.id) for entry in entries})
    heads = memories.select_heads(tx, f"key {among}", keys)
    allowed = {key_of(head.id) for head in heads if tx.reach.may_change(head.namespace)}
    return {entry for entry in entries if key_of(entry.id) in allowed}


def _dating(tx: Transaction, story: list[Entry]) -> set[Entry]:
    """The versions that have a say in the memory's periods."""
    written = [entry for entry in story if isinstance(entry, Memory)]
    if not any(memory.valid_from or memory.valid_until for memory in written):
        return set()
    standing = statements.standing_versions(tx, memories.head_of(tx, written[0].id, live=False))
    return {memory for memory in written if memory.version in standing}


def _plan_memory(
    story: list[Entry], theirs: set[Entry], dating: set[Entry], by: Author, reversal: Reversal
) -> None:
    """`dating` has those of their versions that need undoing even where the latest text is as it was."""
    if any(isinstance(entry, Event) and entry.kind == "erase" for entry in story):
        return
    story = [entry for entry in story if _counts(entry, entry in theirs)]
    own = [index for index, entry in enumerate(story) if entry in theirs]
    if not own:
        return
    latest = _last_version(story)
    current = None if latest.tier == "gone" else latest
    if _same(current, _state(story[: own[0]])) and not (current and dating):
        return
    others = [entry for entry in story[own[0] :] if entry not in theirs]
    # Whoever reverts may have undone later writes already, so that these are on top again.
    on_top = story[-1] in theirs or (
        fold(story[-1].author) == fold(by.name) and _same(current, _state(story[: own[-1] + 1]))
    )
    start = own[-1]
    while start and story[start - 1] in theirs:
        start -= 1
    wanted = _state(story[:start])
    if on_top and (not _same(current, wanted) or (current and dating.intersection(story[start:]))):
        reversal.undone.append(Difference(current, wanted))
    if others and (not on_top or start != own[0]):
        reversal.contested.append(others[-1] if not on_top else story[start - 1])


def _counts(entry: Entry, theirs: bool) -> bool:
    """Whether an entry changes what is known, or is somebody else vouching for it."""
    if isinstance(entry, Memory) or entry.kind in ("forget", "unforget"):
        return True
    return not theirs and entry.kind == "mention" and entry.cause in ("said again", tiers.EARLIER)


def _state(story: list[Entry]) -> Memory | None:
    """The version that these entries leave live."""
    if not story or (isinstance(story[-1], Event) and story[-1].kind == "forget"):
        return None
    return _last_version(story)


def _last_version(story: list[Entry]) -> Memory:
    return next(entry for entry in reversed(story) if isinstance(entry, Memory))


def _same(one: Memory | None, other: Memory | None) -> bool:
    return same_content(one, other) if one and other else one is other


def _leave_taken_keywords(tx: Transaction, reversal: Reversal) -> None:
    """A memory cannot come back while another holds its keyword."""
    leaving = {step.id for step in reversal.undone if step.after is None}
    for step in [step for step in reversal.undone if step.before is None]:
        back = step.after
        rival = (
            back and back.keyword and tiers.holder(tx, back.namespace or SHARED, step.id.agent, back.keyword)
        )
        if rival and rival.id.latest not in leaving:
            reversal.undone.remove(step)
            reversal.contested.append(memories.version(tx, rival.id))


def nothing_written(tx: Transaction, writes: Writes) -> str:
    who = writes.author if writes.cycle is None else f"Cycle {writes.cycle}"
    authors = tx.column("SELECT DISTINCT author FROM versions") if writes.author else []
    known = fold(writes.author or "") in map(fold, authors)
    near = [] if known else get_close_matches(writes.author or "", authors, 1)
    then = "" if writes.since is None else " since then"
    return f"{who} has written nothing{then}." + (f" Did you mean {near[0]}?" if near else "")
