"""`brains mem erase` and `brains timeline erase`. Each shows what will go before it asks."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import typer

from ltm import LTM, Erasure
from ltm.store import entered
from runtime.cli.display import counted, note, one_line, show, show_json
from runtime.cli.groups import mem, timeline
from runtime.cli.options import MAX_NUMBER, Json, Namespace, Store, Yes, agrees
from runtime.cli.stores import open_in, open_store
from runtime.documents import erased
from runtime.errors import UsageError

LISTED = 10

Preview = Annotated[bool, typer.Option("--preview", help="Only say what would go.")]
Wide = Annotated[
    bool, typer.Option("--wide", help="Also all that was said by the cycles that saw it, for paraphrases.")
]


@mem.command("erase")
def erase_memory(
    id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Agent:Brain:Name.")] = None,
    namespace: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="The namespace of ID. With no ID, erase all of it. Repeatable."),
    ] = None,
    wide: Wide = False,
    preview: Preview = False,
    yes: Yes = False,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Destroy a memory's text and the copies that brains made of it, or all that is in a namespace.

    Example: brains mem erase Ziggy:Chat:AnaPassport
    """
    paths = namespace or []
    if (id is None and not paths) or (id is not None and len(paths) > 1):
        raise UsageError("Give the ID of one memory, or else --namespace for each namespace to erase.")
    with open_store(store) as whole_store:
        if id is None:
            ltm, whole = whole_store, None
            erase, what = partial(ltm.erase_namespace, *paths), f"all that is in {', '.join(paths)}"
        else:
            ltm = entered(whole_store, paths[0] if paths else None)
            whole = str(ltm.history(id)[-1].id.latest)
            erase, what = partial(ltm.erase, id, wide=wide), f"every version of {whole}"
        _go_ahead(ltm, erase, what, preview, yes, as_json, whole)


@timeline.command("erase")
def erase_turns(
    block: Annotated[
        int | None, typer.Option("--block", min=1, max=MAX_NUMBER, metavar="BLOCK", help="Erase this turn.")
    ] = None,
    thread: Annotated[str | None, typer.Option(help="Erase every turn of this thread.")] = None,
    namespace: Namespace = None,
    wide: Wide = False,
    preview: Preview = False,
    yes: Yes = False,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Destroy the text of a turn or a thread, and the copies that brains made of it.

    Example: brains timeline erase --block 42
    """
    if (block is None) == (thread is None):
        raise UsageError("Say what to erase, with either --block or --thread.")
    with open_in(store, namespace) as ltm:
        erase = partial(ltm.timeline.erase, block=block, thread=thread, wide=wide)
        what = f"block {block}" if thread is None else f"the thread {thread}"
        _go_ahead(ltm, erase, what, preview, yes, as_json)


def _go_ahead(
    ltm: LTM,
    erase: Callable[..., Erasure],
    what: str,
    preview: bool,
    yes: bool,
    as_json: bool,
    id: str | None = None,
) -> None:
    what = one_line(what, 1000)
    if preview or not yes:
        plan = erase(preview=True)
        if preview and as_json:
            show_json(erased(plan, applied=False, id=id))
            return
        (show if preview else note)(_preview(ltm, plan, what))
        if preview:
            return
        if not agrees("Erase it? This cannot be undone."):
            raise UsageError(f"Nothing was erased. Add --yes to erase {what} for good.")
    done = erase()
    if as_json:
        show_json(erased(done, applied=True, id=id))
        return
    show(f"Erased {what}: {_counts(done)}.", *_consequences(done, "are now"))


def _preview(ltm: LTM, plan: Erasure, what: str) -> str:
    lines = [f"Erasing {what} removes {_counts(plan)}."]
    for block in map(ltm.timeline.get, plan.turns[:LISTED]):
        lines.append(f"\n  {block.id}  {one_line(block.speaker, 40)}: {one_line(block.text, 80)}")
    if len(plan.turns) > LISTED:
        lines.append(f"\n  And {len(plan.turns) - LISTED:,} more, which --preview --json lists.")
    return "".join([*lines, *_consequences(plan, "would be")])


def _counts(erasure: Erasure) -> str:
    counts = [
        (len(erasure.memories), "memory", "memories"),
        (len(erasure.turns), "turn", None),
        (len(erasure.cycles), "cycle's journal", "cycles' journals"),
        (erasure.scratch, "scratchpad value", None),
    ]
    return ", ".join(counted(*count) for count in counts if count[0]) or "nothing, as nothing is there"


def _consequences(erasure: Erasure, are: str) -> list[str]:
    lines = []
    if erasure.dead_letters:
        numbers = one_line(", ".join(map(str, erasure.dead_letters)), 80)
        lines.append(f"Unfinished messages that {are} dead letters, by block: {numbers}.")
    repeating = set(erasure.repeating)
    for heading, ids in (
        ("These memories repeat it, and stay until you erase them too:", erasure.repeating),
        (
            "These came from the same turns or cycles, and stay:",
            [id for id in erasure if id not in repeating],
        ),
    ):
        lines += [heading, *(f"  {id}" for id in ids)] if ids else []
    return [f"\n{line}" for line in lines]
