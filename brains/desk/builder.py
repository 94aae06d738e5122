"""The desk builder: the steps that recall memories and gather a prompt."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cache, partial
from importlib.resources import files
from typing import Any

import trio

from brains.desk.fitting import fill_window, fit, room_in
from brains.desk.layout import DeskContents
from brains.desk.ram import Entries
from brains.desk.recall import Recalled, place, search
from brains.desk.record import from_record, to_record
from brains.desk.summary import RunningSummary
from brains.desk.window import Window
from brains.directory import Directory, Listing
from brains.durable.journal import Journal, Stale, StepResult
from brains.durable.keys import key_of
from brains.durable.reading import read_step
from brains.durable.snapshot import Start
from brains.loop.requests import Requests
from brains.models.base import Model, ToolSpec
from brains.settings import BrainSettings
from brains.tokens import Count
from ltm import LTM, Block
from ltm.db.database import Transaction
from ltm.execution import cycles, journal, summaries_due
from ltm.execution.requests import thread_of_sender
from ltm.execution.summaries_due import Due
from ltm.limits import checked_text
from ltm.timeline import summaries
from ltm.timeline.summaries import Horizon
from ltm.times import to_micros

_IN_NAMESPACE = "What you remember here is kept from other people, and the system adds a ~tag to its name."
_READ_ONLY = "A memory whose name has no tag is shared with everybody, and you cannot change it."
_WAITS = "a brain that waits for your reply"
_IS_LATE = "its late reply to what you delegated; what you say goes to the person"
_DOES_NOT_WAIT = "a brain; what you say goes to the person, and not to it"


class DeskBuilder:
    """Builds each desk of one cycle. They share one recall, until the brain forgets something."""

    def __init__(
        self,
        journal: Journal,
        store: LTM,
        role: Listing,
        directory: Directory[Listing],
        settings: BrainSettings,
        start: Start,
        ram: Entries,
        requests: Requests,
        fade_after: timedelta,
    ) -> None:
        self._journal = journal
        self._store = store
        self._role = role
        self._directory = directory
        self._settings = settings
        self._rom = start.rom
        self._awaited = start.awaited
        self._ram = ram
        self._requests = requests
        self._fade_after = fade_after
        self._forgotten = 0
        self._recalling = trio.Lock()
        self._recalled: Recalled | None = None

    async def recall(self) -> Recalled:
        """The memories, and old turns if the config asks for them, that match the message."""
        async with self._recalling:
            if self._recalled is None or self._forgotten != self._ram.forgotten:
                self._forgotten = self._ram.forgotten
                outcome, settings = self._journal.outcome, self._settings.recall
                find = partial(search, self._store, outcome.message, settings, self._ram)
                given = key_of("recall", (settings, set(self._ram.by_key)))
                with self._journal.tasks.at("recall"):
                    found = (
                        await read_step(self._journal, "recall", (), find, given)
                        if settings.tokens
                        else ([], [])
                    )
                self._recalled = Recalled(*found)
                outcome.recalled = self._recalled.memories
            return self._recalled

    async def build(
        self, task: str, tools: Sequence[ToolSpec], schema: dict[str, Any] | None
    ) -> tuple[DeskContents, int]:
        """A desk that leaves room for these schemas, and the number of its step."""
        task, recalled = checked_text(task, "prompt"), await self.recall()
        outcome = self._journal.outcome
        built: DeskContents | None = None

        async def produce(_: object) -> StepResult:
            nonlocal built
            model, desk = await self._requests.opened(), self._gather(task, recalled)
            complete = partial(self._fit, desk=desk, model=model, tools=tools, schema=schema)
            due, built = await self._journal.read(complete), desk
            return StepResult(
                to_record(desk), f"desk of {desk.tokens:,} tokens", partial(self._keep, desk, due)
            )

        step = await self._journal.capture("desk", task, produce, given=self._given(recalled, tools, schema))
        desk = built or await self._journal.read(
            lambda tx: from_record(tx, step.value, self._rom, outcome.message)
        )
        return desk, step.block.step or 0

    def _given(self, recalled: Recalled, tools: Sequence[ToolSpec], schema: dict[str, Any] | None) -> str:
        """What shapes a desk, beside its task, its model, the window and the texts of the versions."""
        ram = [(entry.memory.id, entry.held) for entry in self._ram.by_key.values()]
        found = [item.id for item in recalled.memories], [turn.id for turn in recalled.turns]
        names = [tool.name for tool in tools]
        return key_of("desk", (self._settings, _guide(), ram, self._ram.evicted, found, names, schema))

    def _gather(self, task: str, recalled: Recalled) -> DeskContents:
        brain, settings = self._journal.outcome.brain, self._settings
        instructions = instructions_for(settings, brain)
        if self._journal.reach.home:
            instructions += f"\n{_IN_NAMESPACE}" + f" {_READ_ONLY}" * (not settings.write_shared)
        desk = DeskContents(instructions, self._rom, self._journal.outcome.message, [brain], task)
        desk.evicted = [id.delimited for id in self._ram.evicted]
        for memory, held, keep in self._ram.fitted():
            desk.ram.append(memory)
            desk.held += [str(memory.id)] * held
            if keep < len(memory.text):
                desk.cuts[str(memory.id)] = keep
        outside_ram = [memory for memory in recalled.memories if not self._ram.get(memory.id)]
        place(desk, recalled._replace(memories=outside_ram), settings.recall.tokens)
        return desk

    def _fit(
        self,
        tx: Transaction,
        desk: DeskContents,
        model: Model,
        tools: Sequence[ToolSpec],
        schema: dict[str, Any] | None,
    ) -> Due | None:
        """Complete the desk with what the store has, and say whether its thread needs a new summary."""
        message, note = desk.message, None
        if message.kind == "assistant" and ":" in message.speaker:
            note = _WAITS if self._awaited else _DOES_NOT_WAIT
            if thread := thread_of_sender(tx, message):
                message, note = replace(message, thread=thread), _IS_LATE
        desk.now = to_micros(cycles.get(tx, self._journal.outcome.cycle).started_at)
        desk.notes |= {"message": note} if note else {}
        room = fit(desk, room_in(model, tools, schema), bool(tools or schema), model.count_tokens)
        last = self._add_past(
            tx, desk, message, Horizon(desk.now, self._fade_after), room, model.count_tokens
        )
        desk.recalled_turns = [
            block
            for block in desk.recalled_turns
            if f"recalled {block.id}" in desk.notes or block not in desk.window
        ]
        return Due(tx.reach.home, message.thread or "", self._role.address, last) if last else None

    def _add_past(
        self, tx: Transaction, desk: DeskContents, message: Block, horizon: Horizon, room: int, count: Count
    ) -> int | None:
        """Add the window and the summary. Returns the block up to which a new summary is due, if one is."""
        settings, window = self._settings, Window(tx, message, self._is_own)
        summary = RunningSummary(tx, message, horizon) if settings.summary and settings.window else None
        reserved = settings.summary if summary and summary.exists else 0
        others, desk.notes = desk.notes, window.notes  # The window writes its notes as it is read.
        filled = fill_window(desk, room, settings.window, reserved, self._claiming(desk, window), count)
        desk.window = window.in_order_of_exchange(desk.window)
        shown = {f"block {block.id}" for block in desk.window}
        desk.notes = others | {key: note for key, note in window.notes.items() if key in shown}
        if summary is None:
            return None
        summary.place(desk, filled, count)
        return summary.due(filled)

    def _is_own(self, address: str) -> bool:
        """The replicas of a role, past and present, speak as one, unless one is talking to this brain."""
        outcome = self._journal.outcome
        is_replica = self._directory.former_role_of(address) is self._role
        return address == outcome.brain or (is_replica and address != outcome.message.speaker)

    def _claiming(self, desk: DeskContents, window: Window) -> Iterator[Block]:
        """The window's turns. The desk learns whose are its own as they come."""
        for block in window.newest_first():
            if block.speaker not in desk.own and self._is_own(block.speaker):
                desk.own.append(block.speaker)
            yield block

    def _keep(self, desk: DeskContents, due: Due | None, tx: Transaction) -> dict[str, Any]:
        """What commits with the desk's step."""
        cycle = self._journal.outcome.cycle
        if summaries.any_erased(tx, desk.summaries):
            raise Stale
        journal.witness_summaries(tx, cycle, desk.summaries)
        if due:
            summaries_due.add(tx, due, cycle)
        return {"instructions": journal.put_part(tx, cycle, desk.instructions)}


def instructions_for(settings: BrainSettings, brain: str) -> str:
    """A brain's own instructions, and then the guide to its desk."""
    return f"{settings.instructions.strip()}\n\n{_guide().format(brain=brain)}".strip()


@cache
def _guide() -> str:
    return (files("brains.desk") / "guide.txt").read_text(encoding="utf-8")
