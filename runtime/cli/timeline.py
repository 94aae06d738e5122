"""`brains timeline list | search | follow | branch`."""

from collections.abc import Iterable
from functools import partial
from typing import Annotated

import typer

from ltm import LTM, Block, NotFound
from ltm.records import BlockKind
from runtime.cli import following, views
from runtime.cli.display import note, show, show_json
from runtime.cli.groups import timeline
from runtime.cli.options import (
    MAX_NUMBER,
    AsOf,
    Cycle,
    Explain,
    Json,
    Namespace,
    SearchMode,
    Store,
    Top,
    understood,
)
from runtime.cli.stores import open_in, open_store
from runtime.errors import UsageError

Thread = Annotated[str | None, typer.Option(help="Only this thread, with the past that it branched from.")]
Speaker = Annotated[str | None, typer.Option(help="Only what this speaker said.")]
Kind = Annotated[BlockKind | None, typer.Option(help="Only this kind of block.")]
Last = Annotated[
    int, typer.Option("--limit", "-n", min=0, max=MAX_NUMBER, help="How many of the latest blocks.")
]


@timeline.callback(invoke_without_command=True)
@timeline.command("list")
def list_blocks(
    context: typer.Context,
    thread: Thread = None,
    speaker: Speaker = None,
    kind: Kind = None,
    cycle: Cycle = None,
    git: Annotated[str | None, typer.Option(metavar="HASH", help="Only blocks from this Git commit.")] = None,
    before: Annotated[
        int | None, typer.Option(min=0, max=MAX_NUMBER, metavar="BLOCK", help="End before this block.")
    ] = None,
    limit: Last = 50,
    as_of: AsOf = None,
    namespace: Namespace = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """List the latest blocks, oldest first.

    Example: brains timeline list --thread chat -n 20
    """
    if context.invoked_subcommand:
        _refuse_early_options(context)
        return
    with open_in(store, namespace) as ltm:
        _check_thread(ltm, thread)
        read = partial(ltm.timeline.list, thread, speaker=speaker, kind=kind, cycle=cycle, git=git)
        blocks = read(before=before, limit=limit, as_of=understood(ltm, as_of))
    if as_json:
        show_json(blocks)
        return
    if not blocks:
        note("No blocks.")
    elif len(blocks) == limit:
        note((f"The last {limit}. For earlier ones, add --before {blocks[0].id}.", "dim"))
    _show_blocks(blocks, as_json=False)


@timeline.command()
def search(
    query: str,
    k: Top = 10,
    thread: Thread = None,
    speaker: Speaker = None,
    mode: SearchMode = "hybrid",
    explain: Explain = False,
    as_of: AsOf = None,
    namespace: Namespace = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Find turns by keywords and by meaning.

    Example: brains timeline search "where does Ana live" --thread chat
    """
    with open_in(store, namespace) as ltm:
        _check_thread(ltm, thread)
        moment = understood(ltm, as_of)
        hits = ltm.timeline.search(query, k, thread=thread, speaker=speaker, mode=mode, as_of=moment)
    views.show_hits(hits, explain, as_json)


@timeline.command()
def follow(
    thread: Thread = None,
    speaker: Speaker = None,
    kind: Kind = None,
    limit: Last = 10,
    namespace: Namespace = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Print blocks as they are stored, until Ctrl-C. --json prints one object a line.

    Example: brains timeline follow --kind assistant
    """
    with open_in(store, namespace) as ltm:
        read, seen = partial(ltm.timeline.list, thread, speaker=speaker, kind=kind), following.head(ltm)
        last = _last_block(ltm, seen)
        _show_blocks(read(before=last + 1, limit=limit), as_json)
        for _, commit in following.commits(ltm, seen):
            after, last = last, max(last, _last_block(ltm, commit))
            _show_blocks(read(after=after, before=last + 1), as_json)


@timeline.command()
def branch(
    block: Annotated[int, typer.Argument(help="The last block that the two threads share.")],
    thread: Annotated[
        str | None, typer.Argument(help="The new thread's name. Default: THREAD@BLOCK.")
    ] = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Start a thread from a block of another, and print its name.

    Example: brains timeline branch 42 what-if
    """
    with open_store(store) as ltm:
        name = ltm.timeline.branch(block, thread)
    if as_json:
        show_json({"thread": name})
    else:
        show(name)


def _refuse_early_options(context: typer.Context) -> None:
    """Options before a subcommand are those of the bare list, and would be lost."""
    sources = (context.get_parameter_source(name) for name in context.params)
    if any(source and source.name == "COMMANDLINE" for source in sources):
        raise UsageError(
            f"Put the options after the command: brains timeline {context.invoked_subcommand} ..."
        )


def _check_thread(ltm: LTM, thread: str | None) -> None:
    if (
        thread is not None
        and not ltm.timeline.list(thread, limit=1)
        and thread not in (known := ltm.timeline.threads())
    ):
        raise NotFound(f"There is no thread {thread!r}. Some that exist: {', '.join(known[:8]) or 'none'}.")


def _last_block(ltm: LTM, commit: int) -> int:
    return max((block.id for block in ltm.timeline.list(limit=1, as_of=commit)), default=0)


def _show_blocks(blocks: Iterable[Block], as_json: bool) -> None:
    for block in blocks:
        if as_json:
            show_json(block, indent=None)
        else:
            views.show_block(block)
