"""`brains mem diff | log | restore | revert`."""

from collections.abc import Iterable
from functools import partial
from typing import Annotated, TypeVar

import typer

from ltm import LTM, Difference, Event, Memory, NotFound, Reversal
from ltm.ids import as_id
from ltm.times import AsOf as Moment
from runtime.cli import following, views
from runtime.cli.display import counted, note, show, show_json
from runtime.cli.groups import mem
from runtime.cli.options import (
    MOMENT,
    Agent,
    AsOf,
    Author,
    Cycle,
    Id,
    Json,
    Limit,
    Namespace,
    Store,
    Yes,
    agrees,
    understood,
)
from runtime.cli.stores import open_in
from runtime.documents import changes, reverted
from runtime.errors import UsageError

T = TypeVar("T")

Since = Annotated[str | None, typer.Option(metavar="WHEN", help=f"Start after {MOMENT}.")]
Until = Annotated[str | None, typer.Option(metavar="WHEN", help="End at this moment. Default: now.")]


@mem.command()
def diff(
    old: Annotated[
        str | None, typer.Argument(help="A version. For a bare id, the one before the latest.")
    ] = None,
    new: Annotated[str | None, typer.Argument(help="Another version. Default: the latest.")] = None,
    since: Since = None,
    until: Until = None,
    agent: Agent = None,
    namespace: Namespace = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Compare two versions. With --since, compare the whole store at two moments.

    Example: brains mem diff Ops:Shared:Plan:1 Ops:Shared:Plan:3

    Example: brains mem diff --since yesterday
    """
    if old is None and since is None:
        raise UsageError("Give a memory's id, or --since to compare the whole store.")
    with open_in(store, namespace) as ltm:
        start, end = understood(ltm, since, "Since"), understood(ltm, until, "Until")
        found = ltm.diff(start, end, agent=agent) if old is None else _compare(ltm, old, new, start, end)
    if as_json:
        show_json(found)
    elif found:
        views.show_differences(found)
    else:
        note("No difference.")


@mem.command()
def log(
    id: Annotated[str | None, typer.Argument(help="Only this memory.")] = None,
    agent: Agent = None,
    author: Author = None,
    cycle: Cycle = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = None,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on printing changes as they come.")
    ] = False,
    namespace: Namespace = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Show who changed what, oldest first. With --follow, --json prints one object a line.

    Example: brains mem log --author Ops:Worker --since "2 hours ago"
    """
    if follow and until:
        raise UsageError("--follow has no end. Leave out --until.")
    with open_in(store, namespace) as ltm:
        read, seen = partial(ltm.log, id, agent=agent, author=author, cycle=cycle), following.head(ltm)
        start, end = understood(ltm, since, "Since"), seen if follow else understood(ltm, until, "Until")
        entries = read(since=start, until=end, limit=10 if follow and not since and limit is None else limit)
        if as_json and not follow:
            show_json(changes(entries))
            return
        _show_entries(entries, as_json)
        for last, latest in following.commits(ltm, seen) if follow else ():
            _show_entries(read(since=last, until=latest), as_json)


@mem.command()
def restore(
    id: Id, as_of: AsOf = None, namespace: Namespace = None, store: Store = None, as_json: Json = False
) -> None:
    """Write an old version again, as the newest.

    Example: brains mem restore Ops:Shared:Plan:2
    """
    with open_in(store, namespace) as ltm:
        memory = ltm.restore(id, as_of=understood(ltm, as_of))
    if as_json:
        show_json(memory)
    else:
        show("Restored as ", (str(memory.id), "bold"))
        views.show_text(memory.text)


@mem.command()
def revert(
    author: Author = None,
    cycle: Cycle = None,
    since: Since = None,
    cascade: Annotated[bool, typer.Option("--cascade", help="Also undo what rests on those writes.")] = False,
    yes: Yes = False,
    namespace: Namespace = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Undo what one brain or one cycle wrote, after a preview. What others have changed since is left.

    Example: brains mem revert --author Ops:Worker --since "1 hour ago"

    Example: brains mem revert --cycle 2 --cascade
    """
    with open_in(store, namespace) as ltm:
        start = understood(ltm, since, "Since")
        undo = partial(
            ltm.revert, author=author, cycle=cycle, since=start, until=following.head(ltm), cascade=cascade
        )
        reversal = undo(preview=True)
        if not as_json:
            _show_preview(reversal, cascade)
        applied = bool(reversal.undone) and (yes or (not as_json and agrees("Revert these?")))
        done = undo() if applied else reversal
    if as_json:
        show_json(reverted(done, applied))
    elif applied:
        _show_preview(_unforeseen(done, reversal), cascade)
        left = f" {counted(len(done.dependents), 'other')} may still rest on that." if done.dependents else ""
        show(f"Reverted {counted(len(done.undone), 'memory', 'memories')}.{left}")
    else:
        note(
            "Nothing was changed. Add --yes to revert these." if done.undone else "There is nothing to undo."
        )


def _compare(ltm: LTM, old: str, new: str | None, since: Moment, until: Moment) -> list[Difference]:
    first = as_id(old)
    if new and new.removeprefix("-").isdecimal():
        new = f"{first.latest}:{new}"
    after = _version(ltm, new or str(first.latest), until)
    if new or first.version is not None:
        before: Memory | None = _version(ltm, old, since)
    else:
        written = ltm.log(first, until=after.commit - 1 if since is None else since)
        earlier = [entry for entry in written if isinstance(entry, Memory)]
        before = earlier[-1] if earlier else None
    difference = Difference(before, after)
    return [difference] if difference.patch else []


def _version(ltm: LTM, id: str, as_of: Moment) -> Memory:
    """Like `get`, but also for a memory that is gone."""
    history, number = ltm.history(id, as_of=as_of), as_id(id).version or 0
    if not -len(history) < number <= len(history):
        raise NotFound(f"There is no version {id}. The latest is {history[-1].id}.")
    return history[number - 1]


def _show_entries(entries: Iterable[Memory | Event], as_json: bool) -> None:
    for entry in changes(entries):
        if as_json:
            show_json(entry, indent=None)
        else:
            views.show_entry(entry)


def _show_preview(reversal: Reversal, cascade: bool) -> None:
    views.show_differences(reversal.undone)
    _show_contested(reversal.contested)
    if reversal.dependents:
        cure = "" if cascade else " Add --cascade to undo them too."
        show((f"These may rest on those writes, and stay.{cure}", "yellow"))
        _show_entries(reversal.dependents, as_json=False)
    views.show_said(reversal.said)


def _unforeseen(done: Reversal, preview: Reversal) -> Reversal:
    """What has come of writes that were made while the person read the preview."""

    def new(now: list[T], before: list[T]) -> list[T]:
        shown = set(before)
        return [each for each in now if each not in shown]

    return Reversal(
        new(done.undone, preview.undone),
        new(done.contested, preview.contested),
        new(done.dependents, preview.dependents),
        new(done.said, preview.said),
    )


def _show_contested(entries: list[Memory | Event]) -> None:
    if entries:
        show(("Others have changed these since, and what they wrote stays:", "yellow"))
        _show_entries(entries, as_json=False)
