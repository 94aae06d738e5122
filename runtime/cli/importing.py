"""`brains mem import` and `brains timeline import`. Their readers are slow to load, so each loads its own."""

from pathlib import Path
from typing import Annotated

import typer

from runtime.cli.display import counted, note, one_line, progress, show, show_json
from runtime.cli.groups import mem, timeline
from runtime.cli.options import Embed, Json, Store, embed_all, open_store
from runtime.imports import OWNER

Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="That of the files that are not Unicode, such as windows-1250."),
]


@mem.command("import")
def import_memories(
    paths: Annotated[list[Path], typer.Argument(help="JSON, JSON Lines, CSV, Markdown, text, or folders.")],
    owner: Annotated[str, typer.Option(metavar="AGENT:BRAIN", help="How the ids begin.")] = OWNER,
    encoding: Encoding = None,
    embed: Embed = True,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Import rows (text, and optionally name) and documents. A second import adds only what changed.

    Example: brains mem import faq.csv docs/
    """
    from runtime.imports.files import Reader
    from runtime.imports.memories import read_notes
    from runtime.imports.notes import store_notes

    reader = Reader(encoding)
    notes = read_notes(paths, owner, reader)
    with open_store(store, create=True) as ltm:
        with progress("Importing") as advance:
            imported = store_notes(ltm, notes, advance)
        if as_json:
            show_json(imported)
        else:
            counts = [f"{len(ids):,} {fate}" for fate, ids in vars(imported).items() if ids]
            show(", ".join(counts) or "There was nothing to import.")
            if imported.gone:
                note(f"What is gone stays so, such as {imported.gone[0]}. See `brains mem unforget`.")
        for remark in reader.remarks:
            note(remark)
        if embed:
            embed_all(ltm)


@timeline.command("import")
def import_turns(
    paths: Annotated[list[Path], typer.Argument(help="JSON, JSON Lines or CSV files.")],
    thread: Annotated[
        str | None, typer.Option(help="The thread to add to. Default: the file's name.")
    ] = None,
    encoding: Encoding = None,
    embed: Embed = True,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Import chat logs. They have role and content, or speaker, text and at. No turn is added twice.

    Example: brains timeline import support.jsonl --thread support
    """
    from runtime.imports.chats import read_turns, store_turns
    from runtime.imports.files import Reader

    reader = Reader(encoding)
    turns = [turn for path in paths for turn in read_turns(path, reader, thread)]
    with open_store(store, create=True) as ltm:
        with progress("Importing") as advance:
            imported = store_turns(ltm, turns, advance)
        if as_json:
            show_json(imported)
        else:
            names = imported.threads
            where = f"the thread {one_line(names[0])}" if len(names) == 1 else counted(len(names), "thread")
            show(f"{counted(imported.added, 'turn')} added to {where}, {imported.unchanged:,} already there")
        for remark in reader.remarks:
            note(remark)
        if embed:
            embed_all(ltm)
