"""Replaying many cycles under one run's budgets, from a store or from a saved file."""

import io
import os
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import trio

from brains.budgets import Accounts
from brains.durable.halt import first_of
from brains.durable.worker import Worker
from brains.durable.writer import Writer
from brains.models.base import Reply, Request
from brains.models.gate import Gate
from brains.observer import Observer
from brains.redaction import Redactor
from brains.role import Role
from brains.settings import Limits, RunBudget
from brains.whatif.actions import ReplayResult
from brains.whatif.replayer import Replayer, recording_of
from brains.whatif.stand_ins import LiveModel
from ltm import LTM, InvalidInput, MemId, NotFound
from ltm.db import drafts, store_files
from ltm.db.database import Transaction
from ltm.execution.workers import Spent
from ltm.ids import key_of, untagged
from ltm.limits import checked_text
from ltm.memory import memories
from ltm.past import choosing, excerpts
from ltm.past.stage import Assumptions, empty_database
from ltm.store import database_of

Elsewhere = Callable[[Callable[[], Awaitable[Any]]], Awaitable[Any]]

AT_ONCE = 8
"""Cycles that are replayed side by side."""

MOST_ASSUMPTIONS = 1_000

_MISFITS = (LookupError, TypeError, ValueError, AttributeError, AssertionError)
"""What records that contradict each other raise. A brain's own errors are results, and never get this far."""


def assumptions_of(
    tx: Transaction,
    assume: Mapping[str, str] | None,
    without: Iterable[MemId | str],
    namespace: str | None = None,
) -> Assumptions:
    """A shared memory that is assumed need not exist. Raises `NotFound` for any other unknown id."""
    if isinstance(without, str | MemId) or not isinstance(assume, Mapping | None):
        raise InvalidInput(
            'Write assume={"Ops:Buyer:Price": "Steel costs 90."} and without=["Ops:Buyer:Price"].'
        )
    given = [
        *((id, checked_text(text)) for id, text in (assume or {}).items()),
        *((id, None) for id in without),
    ]
    if len(given) > MOST_ASSUMPTIONS:
        raise InvalidInput(f"A replay takes at most {MOST_ASSUMPTIONS:,} memories to assume or do without.")
    found: dict[str, tuple[MemId, str | None]] = {}
    for spelt, text in given:
        id = choosing.meant(tx, spelt, namespace)
        if text is None or untagged(id) != id:
            memories.head_of(tx, id, live=False)
        if (head := memories.find_head(tx, id)) and head.erased_at is not None:
            raise NotFound(
                f"The memory {id.latest} was erased, so the cycles that saw it cannot be replayed."
            )
        if found.setdefault(key_of(id), (id, text)) != (id, text):
            raise InvalidInput(f"{id.latest} is named twice. Give each memory one text, or do without it.")
    return dict(found.values())


class Budgets:
    """The limits of a run and of each brain, counted from nothing in a database of the replay's own."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker

    def accounts(self, role: Role | None = None, address: str = "") -> Accounts:
        return Accounts(self.worker.run, self.worker.limits.run, address, role.limits.brain if role else None)

    def model_behind(
        self, gate: Gate, role: Role, address: str, there: Elsewhere = lambda call: call()
    ) -> LiveModel:
        """A gate's model, with each request counted. `there` awaits a call on the gate's own thread."""
        accounts, write = self.accounts(role, address), self.worker.writer.write

        async def request(request: Request) -> Reply:
            if halt := await write(accounts.admit_request):
                raise halt
            await trio.sleep(await write(lambda tx: max(accounts.pace_run(tx), accounts.pace_brain(tx))))
            reply: Reply = await there(partial(gate.request, Accounts("", RunBudget()), request))
            spent = Spent(
                tokens=reply.usage.input_tokens + reply.usage.output_tokens, cost=gate.cost(reply.usage)
            )
            await write(lambda tx: accounts.spend(tx, spent))
            return reply

        return LiveModel(gate, partial(there, gate.open), request)


@contextmanager
def budgets_for(
    store: LTM,
    limits: Limits,
    secrets: Sequence[str] = (),
    notice: Callable[[str], object] = lambda text: None,
) -> Iterator[Budgets]:
    """`notice` is told when a model is down, and is being waited for."""

    class Listener(Observer):
        def noticed(self, text: str) -> None:
            notice(text)

    with closing(empty_database(database_of(store))) as db:
        yield Budgets(Worker("replay", "replay", Writer(db), limits, Listener(), Redactor(secrets)))


async def replay_all(
    replayer: Replayer,
    budgets: Budgets,
    ids: Sequence[int],
    on_result: Callable[[ReplayResult, int, int], object],
) -> list[ReplayResult]:
    """In the order of `ids`, in which `on_result` also gets each, with how many are done and the total."""
    finished: dict[int, ReplayResult] = {}
    results: list[ReplayResult] = []
    waiting, accounts, write = iter(ids), budgets.accounts(), budgets.worker.writer.write

    async def work() -> None:
        for id in waiting:
            halt = await write(lambda tx: accounts.check(tx, "steps")) if accounts else None
            finished[id], steps = await replayer.replay(id, halt)
            if accounts:
                await write(partial(accounts.spend, spent=Spent(steps=steps)))
            while len(results) < len(ids) and ids[len(results)] in finished:
                results.append(finished.pop(ids[len(results)]))
                on_result(results[-1], len(results), len(ids))

    try:
        async with trio.open_nursery() as nursery:
            for _ in ids[:AT_ONCE]:
                nursery.start_soon(work)
    except BaseExceptionGroup as errors:
        if replayer.has_store or not isinstance(error := first_of(errors), _MISFITS):
            raise first_of(errors) from None
        raise InvalidInput("The file has been edited, and its records do not fit. Save it again.") from error
    return results


def save(store: LTM, ids: Sequence[int], path: Path) -> None:
    """Write a new file with those of the cycles that can be replayed."""
    db = database_of(store)
    found = {id: db.read(partial(recording_of, id=id)) for id in ids}
    seen = {id: each.seen for id, each in found.items() if not isinstance(each, ReplayResult)}
    if not seen:
        raise NotFound("None of these cycles can be replayed, so there is nothing to save.")
    with drafts.new_file(path.expanduser()) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        excerpts.save(db, seen, file.write)


@contextmanager
def opened(file: str | os.PathLike[str], new_store: Callable[[Path], LTM]) -> Iterator[LTM]:
    """A saved file, as a store that lasts for the block."""
    source = store_files.open_file(Path(file).expanduser())
    with (
        io.TextIOWrapper(source, encoding="utf-8-sig", errors="replace") as lines,
        TemporaryDirectory() as folder,
        new_store(Path(folder, "saved.db")) as store,
    ):
        try:
            excerpts.load(database_of(store), lines)
        except InvalidInput as error:
            raise InvalidInput(f"{file}: {error}") from None
        yield store
