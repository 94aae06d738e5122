"""`brains mem why | impact`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ltm import LTM
from ltm.store import transactions_of
from ltm.timeline import blocks
from runtime.cli import groups, views
from runtime.cli.display import counted, note, one_line, show, show_json, when
from runtime.cli.options import MAX_NUMBER, Json, Namespace, Store
from runtime.cli.stores import open_in
from runtime.errors import UsageError

if TYPE_CHECKING:
    from runtime.cli.trees import Record
    from runtime.reports.lineage import LineageReport, Why

Start = Annotated[
    str | None, typer.Argument(metavar="ID", help="Agent:Brain:Name, with or without a version.")
]
FromCycle = Annotated[int | None, typer.Option(min=1, max=MAX_NUMBER, help="Start from this cycle instead.")]
FromBlock = Annotated[int | None, typer.Option(min=1, max=MAX_NUMBER, help="Start from this turn instead.")]
_LIMIT = typer.Option("--limit", "-n", min=1, max=MAX_NUMBER, help="Follow only the nearest so many cycles.")


@groups.mem.command()
def why(
    id: Start = None,
    cycle: FromCycle = None,
    block: FromBlock = None,
    limit: Annotated[int, _LIMIT] = 20,
    namespace: Namespace = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Draw what a version came from: its cycle, what that saw, and so on back. Default: the latest version.

    Example: brains mem why Sales:Rep:Offer

    Example: brains mem why --block 42
    """
    from runtime.reports import lineage

    _check_start(id, cycle, block)
    with open_in(store, namespace) as ltm:
        found = lineage.origins(ltm, cycle, block, limit) if id is None else lineage.why(ltm, id, limit)
        if as_json:
            show_json(found)
        elif isinstance(found, lineage.Why):
            _show_version(found)
        else:
            _show_tree(found, _starts(ltm, None, cycle, block), forward=False)


@groups.mem.command()
def impact(
    id: Start = None,
    cycle: FromCycle = None,
    block: FromBlock = None,
    limit: Annotated[int | None, _LIMIT] = None,
    namespace: Namespace = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Draw all that may rest on a version, and list what was said to people. Default: every version.

    Example: brains mem impact Ops:Buyer:Price:1

    Example: brains mem impact --cycle 2 --json
    """
    from runtime.reports import lineage

    _check_start(id, cycle, block)
    with open_in(store, namespace) as ltm:
        found = lineage.impact(ltm, id, cycle, block, limit)
        if as_json:
            show_json(found)
            return
        _show_tree(found, _starts(ltm, id, cycle, block), forward=True)
    reached = counted(len(found.cycles), "cycle")
    show(f"\nIt reached {reached} and {counted(len(found.memories), 'version')}.")
    views.show_said(found.said)


def _check_start(*given: object) -> None:
    if given.count(None) != len(given) - 1:
        raise UsageError("Say where to start, with just one of these: a memory's id, --cycle or --block.")


def _starts(ltm: LTM, id: str | None, cycle: int | None, block: int | None) -> "list[Record]":
    from runtime.reports.cycles import cycles_of

    if cycle:
        return [*transactions_of(ltm).read(lambda tx: cycles_of(tx, [cycle]))]
    return (
        [*transactions_of(ltm).read(lambda tx: blocks.get_many(tx, [block]))]
        if block
        else [*ltm.history(id or "")]
    )


def _show_version(found: "Why") -> None:
    memory, cycle = found.memory, found.cycle
    show((str(memory.id), "bold"))
    views.show_text(memory.text)
    how = " in a cycle" if memory.cycle else "'s compactor" if found.source else ", outside any cycle"
    how = f" in cycle {cycle.id}" if cycle else how
    show(f"Written {when(memory.committed_at)} by {one_line(memory.author)}{how}.")
    if found.source:
        views.show_message(found.source)
    if found.edges:
        show()
        _show_tree(found, [memory], forward=False)
        show()
    show(f"Seen by {counted(found.seen, 'later cycle')}.")
    for seer in found.seen_by:
        message = one_line(seer.message.text, 80)
        show((f"  [{seer.id}] {when(seer.started_at)} ", "dim"), f"{seer.brain}  {message}")
    if len(found.seen_by) < found.seen:
        note(f"Those are the last {len(found.seen_by)}.")


def _show_tree(found: "LineageReport", starts: "list[Record]", forward: bool) -> None:
    from runtime.cli.trees import Tree

    for line in Tree(found, starts, forward).lines():
        show(*line)
    if not found.complete:
        note(f"The trail goes on beyond {counted(len(found.cycles), 'cycle')}. Raise --limit for more.")
