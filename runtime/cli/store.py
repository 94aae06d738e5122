"""`brains store export | import | backup | fork | verify | reindex | prune | stats`."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, cast

import typer

from ltm.db import health, store_files, transfer
from ltm.execution import pruning
from ltm.forks import forking
from ltm.store import database_of
from runtime.cli import groups
from runtime.cli.display import counted, progress, show, show_json
from runtime.cli.drafts import new_file
from runtime.cli.options import MOMENT, AsOf, Embed, Json, Store, understood
from runtime.cli.stores import embed_all, embedder_of, open_store, spelt
from runtime.documents import document
from runtime.errors import Failure, UsageError

STANDARD = Path("-")


@groups.store.command()
def export(
    file: Annotated[Path, typer.Argument(help="A new file, or - for stdout.")] = STANDARD, store: Store = None
) -> None:
    """Write the whole store as JSON Lines. That has every version, time and block.

    Example: brains store export team.jsonl --store team.db
    """
    with open_store(store) as ltm, progress("Exporting") as advance:
        db = database_of(ltm)
        if file == STANDARD:
            db.read(lambda tx: transfer.dump(tx, sys.stdout.write, advance))
            return
        with new_file(file) as draft, draft.open("w", encoding="utf-8", newline="\n") as lines:
            rows = db.read(lambda tx: transfer.dump(tx, lines.write, advance))
    show(f"Exported {counted(rows, 'row')} to {file}.")


@groups.store.command("import")
def import_store(
    file: Annotated[Path, typer.Argument(help="What `brains store export` wrote, or - for stdin.")],
    embed: Embed = True,
    store: Store = None,
) -> None:
    """Fill an empty store from an export, keeping every id and time.

    Example: brains store import team.jsonl --store copy.db
    """
    with _lines_of(file) as lines, open_store(store, create=True) as ltm:
        with progress("Importing") as advance:
            rows = transfer.load(database_of(ltm), lines, advance)
        show(f"Imported {counted(rows, 'row')}.")
        if embed:
            embed_all(ltm)


@groups.store.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file.")], store: Store = None) -> None:
    """Copy the store, even while a swarm runs on it. The copy is a store like any other.

    Example: brains store backup monday.db --store team.db
    """
    with open_store(store) as ltm, new_file(file) as draft:
        database_of(ltm).backup(draft)
    show(f"Backed up to {file}.")


@groups.store.command()
def fork(
    target: Annotated[
        str, typer.Argument(help="A new file, or the URL of a PostgreSQL schema with no store.")
    ],
    as_of: AsOf = None,
    store: Store = None,
) -> None:
    """Make a new store, with the memories, history and timeline as they stood. What was erased stays erased.

    Example: brains store fork what-if.db --as-of "2 days ago" --store team.db
    """
    with open_store(store) as ltm:
        held_back = forking.fork(database_of(ltm), target, understood(ltm, as_of), new_file)
    name = spelt(target, None)
    show(f"Forked to {name}. Its texts are embedded when it is first searched.")
    if held_back:
        show(
            f"Unfinished then, and held back as dead letters so that nothing runs twice: "
            f"{counted(held_back, 'message')}. See: brains dead list --store {name}"
        )


@groups.store.command()
def verify(store: Store = None, as_json: Json = False) -> None:
    """Check the storage, the history and the search indexes. The status is 1 if anything is wrong.

    Example: brains store verify --store team.db
    """
    with open_store(store) as ltm:
        problems = ltm.verify()
    if as_json:
        show_json({"problems": problems})
    else:
        show("\n".join(problems) or "The store is sound.")
    if problems:
        raise Failure(f"Found {counted(len(problems), 'problem')}.")


@groups.store.command()
def reindex(
    embedder: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Switch to this model, by name or folder.")
    ] = None,
    store: Store = None,
) -> None:
    """Rebuild search from the texts. If you interrupt it, whoever uses the store next carries on.

    Example: brains store reindex --embedder all-mpnet-base-v2
    """
    with open_store(store, any_embedder=True) as ltm, progress("Indexing") as advance:
        ltm.reindex(embedder_of(store) if embedder is None else embedder, progress=advance)
    show("Search is rebuilt.")


@groups.store.command()
def prune(
    before: Annotated[str, typer.Option(metavar="WHEN", help=f"Cycles that ended before {MOMENT}.")],
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Drop the journals, and so the traces, of old cycles. Every memory version and chat turn stays.

    Example: brains store prune --before "30 days ago"
    """
    with open_store(store) as ltm:
        db, moment = database_of(ltm), understood(ltm, before, "Before")
        pruned = pruning.prune(db, db.read(lambda tx: tx.instant(moment)))
    if as_json:
        show_json({"cycles": pruned.cycles, "blocks": pruned.blocks, "parts": pruned.parts})
    else:
        dropped = f"{counted(pruned.blocks, 'block')} and {counted(pruned.parts, 'prompt part')}"
        show(f"Pruned {counted(pruned.cycles, 'cycle')}: {dropped}.")


@groups.store.command()
def stats(store: Store = None, as_json: Json = False) -> None:
    """Count what the store holds.

    Example: brains store stats --json
    """
    with open_store(store) as ltm:
        counts = document(database_of(ltm).read(health.stats))
    if as_json:
        show_json(counts)
        return
    for name, count in counts.items():
        show((f"{name:<10}", "dim"), f"{count:>13,}")


@contextmanager
def _lines_of(file: Path) -> Iterator[Iterator[str]]:
    if file != STANDARD and not file.exists():
        raise UsageError(f"There is no file {file}.")
    data = cast(io.BufferedReader, sys.stdin.buffer if file == STANDARD else store_files.open_file(file))
    with io.TextIOWrapper(data, json.detect_encoding(data.peek(4))) as lines:
        try:
            yield lines
        except UnicodeError:
            raise UsageError(
                f"{file} is not Unicode text, so it is not as `brains store export` wrote it."
            ) from None
