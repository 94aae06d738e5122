"""`brains mem import` and `brains timeline import`. Their readers are slow to load, so each loads its own."""

from pathlib import Path
from typing import Annotated, Any

import typer

from runtime.cli.display import counted, note, one_line, progress, show, show_json
from runtime.cli.groups import mem, timeline
from runtime.cli.options import Embed, Json, Namespace, Store
from runtime.cli.stores import embed_all, open_in
from runtime.imports import OWNER


def _column(what: str) -> Any:
    return typer.Option(metavar="NAME", help=f"The column or JSON field, such as a.b, that holds {what}.")


Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="That of the files that are not Unicode, such as windows-1250."),
]
TextColumn = Annotated[str | None, _column("the text")]


@mem.command("import")
def import_memories(
    paths: Annotated[
        list[Path], typer.Argument(help="Tables (CSV, JSON), documents (text, PDF, Word, HTML), or folders.")
    ],
    owner: Annotated[str, typer.Option(metavar="AGENT:BRAIN", help="How the ids begin.")] = OWNER,
    text_column: TextColumn = None,
    name_column: Annotated[str | None, _column("each memory's name")] = None,
    encoding: Encoding = None,
    embed: Embed = True,
    namespace: Namespace = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Import rows, documents, or another memory's export. A second import adds only what changed.

    Example: brains mem import faq.csv docs/
    """
    from runtime.imports.files import FileReader
    from runtime.imports.memories import MemoryImport
    from runtime.imports.rows import Columns

    job = MemoryImport(owner, FileReader(encoding))
    job.read(paths, Columns(text_column, name_column))
    with open_in(store, namespace, create=True) as ltm:
        with progress("Importing") as advance:
            imported = job.store(ltm, advance)
        if as_json:
            show_json(imported)
        else:
            fates = ("created", "updated", "unchanged", "gone")
            counts = [f"{len(ids):,} {fate}" for fate in fates if (ids := getattr(imported, fate))]
            show(", ".join(counts) or "There was nothing to import.")
            if imported.gone:
                note(f"What is gone stays so, such as {imported.gone[0]}. `brains mem unforget` undoes that.")
            if imported.left:
                note("These left their folder, and are recalled until you `brains mem forget` them:")
                note("\n".join(f"  {id}" for id in imported.left))
        for line in job.reader.report():
            note(line)
        if embed:
            embed_all(ltm)


@timeline.command("import")
def import_turns(
    paths: Annotated[
        list[Path],
        typer.Argument(help="JSON, JSON Lines or CSV files, or an app's export: file, zip or folder."),
    ],
    thread: Annotated[
        str | None, typer.Option(help="The thread to add to. Default: the file's or the conversation's name.")
    ] = None,
    text_column: TextColumn = None,
    speaker_column: Annotated[str | None, _column("who spoke")] = None,
    time_column: Annotated[str | None, _column("the time")] = None,
    thread_column: Annotated[str | None, _column("the thread")] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read a date such as 01/02/2026.")
    ] = None,
    encoding: Encoding = None,
    embed: Embed = True,
    namespace: Namespace = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Import chat logs, or exports of ChatGPT, Claude, Slack, Telegram or WhatsApp. No turn is added twice.

    Example: brains timeline import support.jsonl --thread support
    """
    from runtime.imports.chats import ChatReader
    from runtime.imports.files import FileReader
    from runtime.imports.rows import Columns
    from runtime.imports.timeline import store_turns

    columns = Columns(text_column, None, speaker_column, time_column, thread_column, day_first)
    chats = ChatReader(FileReader(encoding), columns, thread)
    log = [turn for path in dict.fromkeys(paths) for turn in chats.read(path)]
    with open_in(store, namespace, create=True) as ltm:
        with progress("Importing") as advance:
            imported = store_turns(ltm, log, advance)
        if as_json:
            show_json(imported)
        else:
            names = imported.threads
            where = f"the thread {one_line(names[0])}" if len(names) == 1 else counted(len(names), "thread")
            show(f"{counted(imported.added, 'turn')} added to {where}, {imported.unchanged:,} already there")
        for line in chats.reader.report():
            note(line)
        if embed:
            embed_all(ltm)
