"""Following a chain: a message, the cycle that takes it, the messages that this sends, and so on."""

import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ltm.db.database import Transaction
from ltm.execution import lanes, pending
from ltm.execution.cycles import State
from ltm.execution.inbox import PERSON
from ltm.execution.journal import Step, decode
from ltm.execution.pending import Pending
from ltm.memory import memories
from ltm.records import Block, Memory
from ltm.timeline import blocks


class Draft(NamedTuple):
    """What has arrived so far of a model's reply to the person."""

    cycle: int
    step: int
    text: str


class Link(NamedTuple):
    """One cycle of a chain. `wake_at` is when the clock ends its being parked."""

    id: int
    message: int
    brain: str
    state: State
    error: str | None
    wake_at: int | None
    input_tokens: int
    output_tokens: int


class Chain(NamedTuple):
    """A chain as it stands, and what is new in it.

    `messages` has the recipient of each, `awaited` those whose sender waits for the reply, and `queued` says
    whether any is in an inbox. `due` has the addresses that have work to do for it now, so it is at rest if
    there are none. `steps` and `wrote` are what came after the block `seen` of the look before.
    """

    messages: dict[int, str]
    awaited: frozenset[int] = frozenset()
    seen: int = 0
    cycles: tuple[Link, ...] = ()
    queued: bool = False
    due: frozenset[str] = frozenset()
    pending: tuple[Pending, ...] = ()
    drafts: tuple[Draft, ...] = ()
    steps: tuple[Step, ...] = ()
    wrote: dict[int, Memory] = {}  # noqa: RUF012 (never changed)


def begun_by(message: Block) -> Chain:
    return Chain({message.id: message.recipient or ""}, seen=message.id)


def look(tx: Transaction, before: Chain, passed: Collection[int] = ()) -> Chain:
    """The chain now. A message that is held up by a parked cycle stands as that cycle's chain does.

    `passed` has the messages of the chains that are held up by this one.
    """
    messages, awaited = dict(before.messages), set(before.awaited)
    cycles: list[Link] = []
    steps: list[Step] = []
    unexplored = list(messages)
    while unexplored:
        cycles += (found := _cycles_of(tx, unexplored))
        steps += (new := _steps_after(tx, [cycle.id for cycle in found], before.seen))
        sent = [step for step in new if step.block.recipient not in (None, PERSON)]
        messages |= {step.block.id: step.block.recipient or "" for step in sent}
        awaited |= {step.block.id for step in sent if step.data.get("op") == "request"}
        unexplored = [step.block.id for step in sent]
    steps.sort(key=lambda step: step.block.id)

    running = [cycle.id for cycle in cycles if cycle.state == "open"]
    unfinished = running + [cycle.id for cycle in cycles if cycle.state == "parked"]
    due = {cycle.brain for cycle in cycles if cycle.state == "open" or _has_slept(tx, cycle)}
    asked = pending.of_cycles(tx, unfinished) if unfinished else []
    queued = _queued(tx, messages, {*messages.values(), *(cycle.brain for cycle in cycles)})
    for recipient, lane in queued:
        if (ahead := _parked_in(tx, lane)) is None:
            due.add(recipient)
        elif ahead.id not in messages and ahead.id not in passed:
            theirs = look(tx, begun_by(ahead), {*passed, *messages})
            due, asked = due | theirs.due, [*asked, *theirs.pending]
    return Chain(
        messages,
        frozenset(awaited),
        steps[-1].block.id if steps else before.seen,
        tuple(sorted(cycles)),
        bool(queued),
        frozenset(due),
        tuple({item.id: item for item in asked}.values()),
        _drafts(tx, running) if running else (),
        tuple(steps),
        {step.block.id: memory for step in steps if (memory := _written(tx, step))},
    )


def _cycles_of(tx: Transaction, messages: list[int]) -> list[Link]:
    among, ids = tx.among(messages)
    sql = f"SELECT {', '.join(Link._fields)} FROM cycles WHERE message {among}"
    return [Link(*row) for row in tx.rows(sql, ids)]


def _steps_after(tx: Transaction, cycles: list[int], after: int) -> list[Step]:
    """Without the turns that were forgotten. `+ 0` keeps the planner on the index of cycles."""
    among, ids = tx.among(cycles)
    where = f"b.cycle {among} AND b.id + 0 > ? AND {blocks.VISIBLE}"
    found = blocks.select(tx, where, ids, after) if cycles else []
    sql = f"SELECT id, data FROM blocks b WHERE {where}"
    data: dict[int, str | None] = dict(tx.rows(sql, ids, after)) if found else {}
    return [Step(block, json.loads(data[block.id] or "{}")) for block in found]


def _has_slept(tx: Transaction, cycle: Link) -> bool:
    return cycle.state == "parked" and cycle.wake_at is not None and cycle.wake_at <= tx.now


def _queued(tx: Transaction, messages: Iterable[int], addresses: set[str]) -> list[tuple[str, str | None]]:
    """The recipient of each that is in an inbox, and its lane if it must wait for its turn there."""
    (to, recipients), (among, ids) = tx.among(addresses), tx.among(messages)
    columns = "recipient, CASE WHEN blocked = 1 THEN lane END"
    return tx.rows(f"SELECT {columns} FROM inbox WHERE recipient {to} AND block {among}", recipients, ids)


def _parked_in(tx: Transaction, lane: str | None) -> Block | None:
    """The message of the parked cycle that holds this lane."""
    holder = lanes.holder(tx, lane) if lane else None
    if holder is None or holder[1] != "parked":
        return None
    return blocks.get(tx, tx.value("SELECT message FROM cycles WHERE id = ?", holder[0]))


def _drafts(tx: Transaction, cycles: list[int]) -> tuple[Draft, ...]:
    among, ids = tx.among(cycles)
    texts: dict[tuple[int, int], str] = {}
    sql = f"SELECT cycle, step, text FROM streams WHERE aloud = 1 AND cycle {among} ORDER BY id"
    for cycle, step, text in tx.rows(sql, ids):
        texts[cycle, step] = texts.get((cycle, step), "") + text
    return tuple(Draft(*place, text) for place, text in texts.items())


def _written(tx: Transaction, step: Step) -> Memory | None:
    """The version that a step made. It is the one that has the step's own commit, unless that is gone."""
    match step.data.get("result"):
        case ({"memory": _} as result) | [{"memory": _}, {"memory": _} as result]:
            memory: Memory = decode(tx, result)
            is_its_own = memory.committed_at == step.block.committed_at
            return memory if is_its_own and memories.find(tx, memory.id.latest) else None
    return None
