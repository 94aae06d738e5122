"""The compactor: it reads each turn once, in the background, and reports its facts as mentions.

Each reading is a job, whose mentions commit together with the record that its turns are read.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from brains.durable.worker import Worker
from brains.facts import batch, filing
from brains.facts.fact import Heard
from brains.facts.feeds import KIND, Feed, feeds_of
from brains.facts.filing import Filed
from brains.facts.reading import Reader, Reading, read_turn
from brains.jobs import Erased, Job
from brains.models.base import ModelError
from brains.models.gate import Gate
from brains.role import Role
from brains.trace import Seen, shown_to
from ltm import LTM, Block
from ltm.db.database import Transaction
from ltm.db.keyvalue import KeyValue
from ltm.execution import jobs, workers
from ltm.namespaces import Reach, confined_to
from ltm.store import view_of
from ltm.timeline import traffic

_LEASES = KeyValue("compactor:", str)
"""For each agent, the worker that is reading its turns, if any."""


class _Due(NamedTuple):
    feed: Feed
    turns: list[Block]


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
        self._feeds = feeds_of(roles)
        self._failed: set[int] = set()
        """The turns of requests that failed. Each gets one more try, alone."""

    async def catch_up(self) -> None:
        """Read, oldest first, until no turn is ready."""
        if await self._worker.writer.read(self._next):
            while due := await self._worker.writer.write(self._claim):
                with suppress(Erased):
                    await self._compact(*due)
        if await self._worker.writer.read(self._lagging):
            await self._worker.writer.write(self._move_up)

    def _claim(self, tx: Transaction) -> _Due | None:
        """The lease ends when nothing is ready, so a worker that is refused can rely on its holder."""
        holder = _LEASES.get(tx, self._agent)
        if holder != self._worker.id and holder in workers.living(tx):
            return None
        due = self._next(tx)
        _LEASES.put(tx, self._agent, self._worker.id if due else "")
        return due

    def _next(self, tx: Transaction) -> _Due | None:
        ready = []
        for feed in self._feeds:
            if turns := feed.ready(tx, 1 if self._gate(feed).model.small else batch.TURNS):
                ready.append(_Due(feed, turns[:1] if turns[0].id in self._failed else turns))
        return min(ready, key=lambda due: due.turns[0].id, default=None)

    async def _compact(self, feed: Feed, turns: list[Block]) -> None:
        worker, gate, reach = self._worker, self._gate(feed), _reach_for(turns[0])
        heard = await worker.writer.read(partial(_in_context, turns=turns))
        heard = heard if gate.model.small else batch.that_fit(gate.model, heard)
        turns = turns[: len(heard)]
        job = await Job.begin(worker, gate, feed.role, KIND, turns)
        shown = await worker.writer.read(partial(_shown_to_speakers, turns=turns))
        reader = Reader(job, view_of(self._store, reach), self._agent, shown)
        try:
            reading = await (
                read_turn(reader, heard[0]) if gate.model.small else batch.read_batch(reader, heard)
            )
        except ModelError as error:
            if turns[0].id not in self._failed:
                self._failed.update(turn.id for turn in turns)
                return
            job.warn(f"The compactor skipped block {turns[0].id}: {error}")
            reading = Reading(turns, [])
        for filed in await job.commit(
            partial(self._report, feed=feed, job=job, heard=heard, reading=reading)
        ):
            worker.observer.job_wrote(filed.new_versions)
            worker.observer.learned(filed.memory, filed.turn)

    def _report(
        self, tx: Transaction, feed: Feed, job: Job, heard: list[Heard], reading: Reading
    ) -> list[Filed]:
        """Commit the mentions, or none if what they rest on has changed meanwhile."""
        turns, mentions = reading
        if not (feed.are_unread(tx, turns) and filing.are_current(tx, mentions)):
            return []
        if _in_context(tx, turns) != heard[: len(turns)]:
            return []
        notes: list[str] = []
        file = partial(
            filing.file, role=feed.role, mentions=mentions, fade_after=self._fade_after, note=notes.append
        )
        filed = tx.within(_reach_for(turns[0]), file)
        jobs.narrow(tx, job.id, turns)
        job.finish(tx, [each.memory for each in filed], notes)
        feed.advance(tx, turns[-1].id)
        return filed

    def _gate(self, feed: Feed) -> Gate:
        return self._gates[feed.role.settings.compactor_model or feed.role.model]

    def _lagging(self, tx: Transaction) -> list[Feed]:
        return [feed for feed in self._feeds if feed.is_lagging(tx)]

    def _move_up(self, tx: Transaction) -> None:
        for feed in self._lagging(tx):
            feed.advance(tx, traffic.last_block(tx))


def _reach_for(turn: Block) -> Reach:
    """Its own namespace alone, so that a private statement neither corrects nor confirms a shared fact."""
    return confined_to(turn.namespace).own


def _in_context(tx: Transaction, turns: list[Block]) -> list[Heard]:
    return tx.within(_reach_for(turns[0]), lambda tx: [Heard.of(tx, turn) for turn in turns])


def _shown_to_speakers(tx: Transaction, turns: list[Block]) -> dict[int, list[Seen]]:
    """What a brain had in front of it when it said a turn, so that its echo is not taken for news."""
    return {turn.id: shown_to(tx, turn.cycle) for turn in turns if turn.cycle is not None}
