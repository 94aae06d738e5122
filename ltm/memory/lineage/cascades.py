"""Reverting with an eye on the trail: what rests on the writes is undone with them, or else is reported."""

from dataclasses import replace

from ltm.db.database import Transaction
from ltm.errors import NotFound
from ltm.ids import key_of
from ltm.memory import changes, memories, tiers, undo
from ltm.memory.changes import Entry, Writes
from ltm.memory.lineage.forward import Forward
from ltm.memory.lineage.graph import Graph, Node
from ltm.memory.memories import View
from ltm.memory.versions import Author
from ltm.records import Impact, Reversal


def plan(tx: Transaction, writes: Writes, by: Author) -> Reversal:
    """What it takes to undo the writes, and all that cycles and the compactor went on to write from them.

    A fact that the compactor took from somebody else's words stays, whatever it had as context: it may well
    be that person's correction.
    """
    own = undo.chosen(tx, writes)
    walked = _walk(tx, writes, own)
    if not (entries := own | undo.changeable(tx, _written_downstream(tx, walked))):
        raise NotFound(undo.nothing_written(tx, writes))
    return _with_remains(tx, undo.plan_for(tx, entries, by), walked, own)


def with_remains(tx: Transaction, writes: Writes, reversal: Reversal) -> Reversal:
    """For a plain revert, before or after it is carried out: what it leaves that rests on the writes."""
    own = undo.chosen(tx, writes)
    return _with_remains(tx, reversal, _walk(tx, writes, own), own)


def _walk(tx: Transaction, writes: Writes, own: set[Entry]) -> Forward:
    """It starts from their cycles too, as those may have passed the same mistake on in a message."""
    where, parameters = writes.sql(tx, "versions")
    among, numbers = tx.among({entry.cycle for entry in own if entry.cycle} | {writes.cycle or 0})
    start = [Node("version", row) for row in View(tx).by_row(where, *parameters)]
    start += [Node("cycle", id) for id in tx.column(f"SELECT id FROM cycles WHERE id {among}", numbers)]
    since = 0 if writes.since is None else changes.commit_at(tx, tx.instant(writes.since)) + 1
    return Forward(tx, Graph(start), since).walk_directly()


def _written_downstream(tx: Transaction, walked: Forward) -> list[Entry]:
    """A version that is only a copy, such as a person's restore, is that person's write and stays."""
    graph, informed = walked.graph, walked.informed
    (in_cycles, cycles), (in_turns, turns) = tx.among(informed), tx.among(graph.ids("block"))
    versions, made = graph.versions(tx), graph.targets("wrote", "learned")
    by_cycles = tiers.select(tx, f"e.cycle {in_cycles}", cycles)
    return [
        *(memory for row, memory in versions.items() if ("version", row) in made),
        *(event for event in by_cycles if (event.commit or 0) >= informed[event.cycle or 0]),
        *tiers.select(tx, f"e.cycle IS NULL AND e.block {in_turns}", turns),
    ]


def _with_remains(tx: Transaction, reversal: Reversal, walked: Forward, own: set[Entry]) -> Reversal:
    impact = Impact(*walked.walk().graph.records(tx))
    live = memories.live_versions(tx, {key_of(memory.id) for memory in impact.memories})
    live |= {key_of(step.id): step.after.version if step.after else 0 for step in reversal.undone}
    dependents = [
        each for each in impact.memories if live.get(key_of(each.id)) == each.version and each not in own
    ]
    return replace(reversal, dependents=dependents, said=impact.said)
