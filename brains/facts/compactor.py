"""The compactor: it reads each turn once, in the background, and reports its facts as mentions.

A turn's mentions commit together with the cursor. The model's replies are not stored, so a turn that a crash
cuts off is read again from its start.
"""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from brains.budgets import Accounts
from brains.durable.halt import is_fault
from brains.durable.worker import Worker
from brains.facts.reading import Mention, read_turn
from brains.models.base import ModelError, Reply, Request
from brains.models.gate import Gate
from brains.role import Role
from brains.trace import texts_shown
from ltm import LTM, Block, MemId, Memory, StoreError
from ltm.db.database import Transaction
from ltm.db.keyvalue import KeyValue
from ltm.execution import activity, workers
from ltm.execution.workers import Spent
from ltm.ids import clean_name
from ltm.memory import memories, tiers
from ltm.memory.statements import Validity
from ltm.memory.versions import Author
from ltm.namespaces import Reach, confined_to
from ltm.store import view_of
from ltm.timeline import traffic
from ltm.times import to_micros

ATTEMPTS = 3
STRIDE = 1_000
"""Blocks after which a cursor with nothing to read moves up, so that they are not scanned again."""

_CURSORS = KeyValue("compacted:", int)
"""For each feed, the last block that was read."""

_LEASES = KeyValue("compactor:", str)
"""For each agent, the worker that is reading its turns, if any."""


class _Feed(NamedTuple):
    """Turns behind one cursor: those of one role's messages, or those of one thread."""

    cursor: str
    role: Role
    thread: str | None = None


def reach_of(role: Role) -> str:
    return role.settings.compactor or role.kind.compactor


def compacts(role: Role) -> bool:
    return role.settings.write != "none" and (reach_of(role) != "off" or bool(role.settings.learn_from))


class Compactor:
    """For the brains of one agent, as they share its keywords. One worker at a time does the reading."""

    def __init__(
        self,
        worker: Worker,
        store: LTM,
        gates: Mapping[str, Gate],
        fade_after: timedelta,
        roles: Sequence[Role],
    ) -> None:
        self._worker = worker
        self._store = store
        self._gates = gates
        self._fade_after = fade_after
        self._agent = roles[0].agent
        self._accounts = Accounts(worker.run, worker.limits.run)
        self._feeds = [_Feed(role.address, role) for role in roles if reach_of(role) != "off"]
        self._feeds += [
            _Feed(f"{role.agent}:thread:{thread}", role, thread)
            for role in roles
            for thread in role.settings.learn_from
        ]

    async def catch_up(self) -> None:
        """Read, oldest first, until no turn is ready. A message is ready once its cycle has ended."""
        if await self._worker.writer.read(self._next):
            while due := await self._worker.writer.write(self._claim):
                await self._compact(*due)
        if await self._worker.writer.read(self._lagging):
            await self._worker.writer.write(self._move_up)

    def _lagging(self, tx: Transaction) -> list[_Feed]:
        behind = traffic.last_block(tx) - STRIDE
        return [feed for feed in self._feeds if _cursor(tx, feed) < behind and not _first_unread(tx, feed)]

    def _move_up(self, tx: Transaction) -> None:
        for feed in self._lagging(tx):
            _CURSORS.put(tx, feed.cursor, traffic.last_block(tx))

    async def _compact(self, feed: _Feed, turn: Block) -> None:
        worker = self._worker
        for attempt in range(1, ATTEMPTS + 1):
            try:
                shown = await worker.writer.read(partial(_shown_to_speaker, turn=turn))
                own = view_of(self._store, _reach_for(turn))
                mentions = await read_turn(partial(self._ask, feed.role), own, feed.role.agent, turn, shown)
            except ModelError as error:
                if attempt < ATTEMPTS:
                    continue
                worker.observer.noticed(worker.redact(f"The compactor skipped block {turn.id}: {error}"))
                mentions = []
            learned = await worker.writer.write(
                partial(self._report, feed=feed, turn=turn, mentions=mentions)
            )
            for memory in learned or ():
                worker.observer.learned(memory, turn)
            return

    async def _ask(self, role: Role, request: Request) -> Reply:
        gate = self._gates[role.model]
        try:
            reply = await gate.request(self._accounts, request)
        except (ModelError, StoreError):
            raise
        except BaseException as error:  # A user's provider fails a cycle with it, and must not end the run.
            if not is_fault(error):
                raise
            raise ModelError(f"{type(error).__name__}: {error}") from error
        spent = Spent(
            tokens=reply.usage.input_tokens + reply.usage.output_tokens, cost=gate.cost(reply.usage)
        )
        if self._accounts:
            await self._worker.writer.write(lambda tx: self._accounts.spend(tx, spent))
        self._worker.observer.job_asked(reply.usage, spent.cost)
        return reply

    def _claim(self, tx: Transaction) -> tuple[_Feed, Block] | None:
        """The lease ends when nothing is ready, so a worker that is refused can rely on its holder."""
        holder = _LEASES.get(tx, self._agent)
        if holder != self._worker.id and holder in workers.living(tx):
            return None
        due = self._next(tx)
        _LEASES.put(tx, self._agent, self._worker.id if due else "")
        return due

    def _next(self, tx: Transaction) -> tuple[_Feed, Block] | None:
        ready = [(feed, turn) for feed in self._feeds if (turn := _next_turn(tx, feed))]
        return min(ready, key=lambda pair: pair[1].id, default=None)

    def _report(
        self, tx: Transaction, feed: _Feed, turn: Block, mentions: list[Mention]
    ) -> list[Memory] | None:
        """Commit the mentions with the cursor, or none if what they rest on has changed meanwhile."""
        current = _next_turn(tx, feed)
        if current is None or current.id != turn.id:
            return None
        if any(mention.of and not _is_latest(tx, mention.of) for mention in mentions):
            return None
        _CURSORS.put(tx, feed.cursor, turn.id)

        def write(tx: Transaction) -> list[Memory]:
            return [
                self._mention(tx, feed.role, turn, mention)
                for mention in mentions
                if not _is_overtaken(tx, turn, mention)
            ]

        return tx.within(_reach_for(turn), write)

    def _mention(self, tx: Transaction, role: Role, turn: Block, mention: Mention) -> Memory:
        """Returns the version that has the fact, which is not the latest if the turn is from an old log."""
        by, said = Author(role.address, None, turn.id), Validity(said=to_micros(turn.at))
        latest = tiers.mention(tx, _target(tx, role, mention), mention.text, by, self._fade_after, said)
        return memories.last_saying(tx, latest.id, mention.text) or latest


def _reach_for(turn: Block) -> Reach:
    """Its own namespace alone, so that a private statement neither corrects nor confirms a shared fact."""
    return confined_to(turn.namespace).own


def _cursor(tx: Transaction, feed: _Feed) -> int:
    return _CURSORS.get(tx, feed.cursor) or 0


def _next_turn(tx: Transaction, feed: _Feed) -> Block | None:
    turn = _first_unread(tx, feed)
    return None if turn is None or activity.is_under_way(tx, turn) else turn


def _first_unread(tx: Transaction, feed: _Feed) -> Block | None:
    role, after, replies = feed.role, _cursor(tx, feed), reach_of(feed.role) == "all"
    if feed.thread is not None:
        return traffic.next_in_thread(tx, after, feed.thread, replies)
    return traffic.next_message(tx, after, {role.address, *role.members}, replies)


def _is_latest(tx: Transaction, memory: Memory) -> bool:
    now = memories.find(tx, memory.id.latest)
    return now is not None and now.id == memory.id


def _is_overtaken(tx: Transaction, turn: Block, mention: Mention) -> bool:
    """Whether it would undo what a brain has since written in answer to a later message."""
    if mention.of is None or mention.of.text == mention.text:
        return False
    return activity.took_later_message(tx, mention.of.cycle, turn.id)


def _shown_to_speaker(tx: Transaction, turn: Block) -> list[str]:
    """What a brain had in front of it when it said this, so that its echo is not taken for news."""
    return [] if turn.cycle is None else texts_shown(tx, turn.cycle)


def _target(tx: Transaction, role: Role, mention: Mention) -> MemId:
    """The memory that is meant, or for a new fact, a keyword that no live memory has."""
    if mention.of:
        return mention.of.id.latest
    stem = clean_name(mention.keyword)[:100]
    id, number = MemId(role.agent, role.name, stem), 1
    while tiers.is_claimed(tx, id):
        number += 1
        id = MemId(role.agent, role.name, f"{stem}{number}")
    return id
