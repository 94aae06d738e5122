"""Telling a person what a run is doing, and how it ended."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import trio

from brains.observer import Observer, Outcome
from ltm import Block, Memory
from runtime.cli.display import Part, counted, note, one_line, show
from runtime.cli.pending import show_items
from runtime.summary import Summary

_ENDINGS = {
    "dead": "dead letter",
    "paused": "paused",
    "stopped": "left unfinished",
    "lost": "handed over",
    "parked": "parked",
}
_LISTED = 10


class Narrator(Observer):
    """A cycle's doings are printed together when it ends, so that those of many brains do not mingle."""

    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet
        self._latest: int | None = None
        self._unprinted: list[Part] = []
        self._has_news = trio.Event()
        self._delivered: dict[int | None, set[int]] = {}
        """For each running cycle, its messages that were already printed, as they woke another brain."""

    @asynccontextmanager
    async def printing(self) -> AsyncIterator[None]:
        """Print while the block runs. What many cycles do at one moment goes out in one write."""

        async def keep_up() -> None:
            while True:
                await self._has_news.wait()
                self._print()

        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(keep_up)
                yield
                nursery.cancel_scope.cancel()
        finally:
            self._print()

    def woke(self, outcome: Outcome) -> None:
        if not self._quiet:
            verb, message = "resumed" if outcome.resumed else "woke", outcome.message
            self._delivered[outcome.cycle] = set()
            self._delivered.get(message.cycle, set()).add(message.id)
            self._head(outcome, f" {verb} for {one_line(message.speaker)}: {one_line(message.text, 160)}")

    def ended(self, outcome: Outcome) -> None:
        lines = [("said", "cyan", block.text.strip().replace("\n", "\n       ")) for block in outcome.said]
        if not self._quiet:
            wrote = [
                ("wrote", "green", f"{memory.id}  {one_line(memory.text, 120)}") for memory in outcome.wrote
            ]
            delivered = self._delivered.pop(outcome.cycle, ())
            sent = [
                ("sent", "blue", f"to {block.recipient}: {one_line(block.text, 120)}")
                for block in outcome.sent
                if block.id not in delivered
            ]
            lines = [*wrote, *sent, *lines]
        if outcome.ending != "done":
            lines.append(
                (
                    _ENDINGS[outcome.ending] + ":",
                    "yellow" if outcome.ending == "parked" else "red",
                    outcome.reason or "",
                )
            )
        if lines and self._latest != outcome.cycle:
            self._head(outcome, "")
        for verb, style, text in lines:
            self._line((f"  {verb} ", style), text)

    def learned(self, memory: Memory, turn: Block) -> None:
        if not self._quiet:
            self._latest = None
            self._line(("learned ", "green"), f"{memory.id} ({memory.tier})  {one_line(memory.text, 120)}")

    def _head(self, outcome: Outcome, rest: str) -> None:
        self._latest = outcome.cycle
        where = f" in {one_line(namespace)}" if (namespace := outcome.message.namespace) else ""
        self._line((f"[{outcome.cycle}] ", "dim"), (outcome.brain, "bold"), (where, "dim"), rest)

    def _line(self, *parts: Part) -> None:
        self._unprinted += [*parts, "\n"]
        self._has_news.set()

    def _print(self) -> None:
        parts, self._unprinted, self._has_news = self._unprinted, [], trio.Event()
        show(*parts, end="")


def show_summary(summary: Summary, store: str, again: str) -> None:
    """`store` is what to pass to `--store` in the commands that it suggests, and `again` resumes the run."""
    figures = [counted(summary.cycles, "cycle"), f"{counted(summary.versions, 'version')} written"]
    if summary.input_tokens or summary.output_tokens:
        figures.append(f"{summary.input_tokens:,} tokens in and {summary.output_tokens:,} out")
    if summary.cost:
        figures.append(f"cost {summary.cost:,.4f}")
    if summary.dead:
        figures.append(counted(len(summary.dead), "dead letter"))
    if summary.parked:
        figures.append(f"{counted(summary.parked, 'cycle')} parked")
    if summary.waiting:
        figures.append(f"{counted(summary.waiting, 'message')} waiting")
    word = "Failed" if not summary.ok else "Stopped" if summary.waiting or summary.parked else "Done"
    show(
        "\n" * bool(summary.cycles or summary.parked),
        (word, "bold"),
        f" in {summary.seconds:.1f} s: {', '.join(figures)}.",
    )
    if summary.pending:
        show_items(summary.pending[:_LISTED], store)
    show_troubles(summary, store, again, listed=_LISTED)


def show_troubles(summary: Summary, store: str, again: str, listed: int = 0) -> None:
    """`listed` is how many of the pending items have been shown."""
    for cycle, reason in list(summary.dead.items())[:_LISTED]:
        note(("Dead letter: ", "red"), f"cycle {cycle}: {reason}")
    if summary.dead:
        note(f"To see one:   brains trace {next(iter(summary.dead))} --store {store}")
        note(f"To try again: brains dead retry --all --store {store}")
    for brain, reason in list(summary.paused.items())[:_LISTED]:
        note(("Paused: ", "red"), f"{brain}, as {reason.rstrip('.')}.")
    if summary.stopped:
        note(("Stopped: ", "red"), f"{summary.stopped.rstrip('.')}.")
    if len(summary.pending) > listed:
        note(f"All that waits for a person ({len(summary.pending):,}): brains pending list --store {store}")
    if summary.parked:
        behind = " Later messages of its thread wait behind it." * bool(summary.waiting)
        note(f"A parked cycle waits in the store for a person, a time or another cycle.{behind}")
        note(f"To go on{' once you have decided' * bool(summary.pending)}: {again}")
    elif summary.waiting:
        note("Nothing is lost. Run it again to resume.")
