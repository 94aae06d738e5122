"""How the store's records look on a terminal."""

from collections.abc import Iterable
from textwrap import indent
from typing import Any

from ltm import Block, Difference, Event, Hits, Memory
from ltm.records import period_of
from runtime.cli.display import counted, harmless, note, one_line, show, show_json, when
from runtime.documents import Found

_PATCH_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def origin(entry: Memory | Event) -> str:
    """When, by whom, and in which cycle and commit."""
    numbers = {"cycle": entry.cycle, "commit": entry.commit}
    known = [f"{name} {number}" for name, number in numbers.items() if number is not None]
    return ", ".join([f"{when(entry.committed_at)} by {one_line(entry.author)}", *known])


def tier(record: Memory | Event) -> str:
    fading = record.tier == "fading" and record.expires_at
    return f"fading until {when(fading)}" if fading else record.tier


def period(memory: Memory) -> str:
    """When it was true, to follow other text on a line. It is empty for a version without dates."""
    return f"  {words}" if (words := period_of(memory, when)) else ""


def transition(event: Event) -> str:
    return f"{event.kind} ({event.cause}), now {tier(event)}"


def show_entry(entry: Memory | Event) -> None:
    """One line of the log."""
    what = one_line(entry.text, 80) if isinstance(entry, Memory) else f"-> {transition(entry)}"
    show((f"{origin(entry)}  ", "dim"), (str(entry.id), "bold"), f"  {what}")


def show_text(text: str) -> None:
    """Indented, so that no line of it can pass for a line of ours."""
    show(indent(harmless(text), "    "))


def show_differences(differences: Iterable[Difference]) -> None:
    for difference in differences:
        for number, line in enumerate(difference.patch.split("\n")):
            show((line, "bold" if number < 2 else _PATCH_STYLES.get(line[:1], "")))


def show_block(block: Block) -> None:
    to = f" -> {block.recipient}" if block.recipient else ""
    places = [
        block.thread and f"in {block.thread}",
        block.namespace and f"namespace {block.namespace}",
        block.cycle and f"cycle {block.cycle}",
    ]
    details = ", ".join([block.kind, *(place for place in places if place)])
    show(
        (f"{block.id}  {when(block.at)}  ", "dim"),
        (one_line(block.speaker + to), "bold"),
        (f"  ({one_line(details)})", "dim"),
    )
    if block.text:
        show_text(block.text)


def show_message(block: Block) -> None:
    where = f"{block.thread}, namespace {block.namespace}" if block.namespace else block.thread
    show(one_line(f"Message from {block.speaker} (block {block.id}, in {where}):"))
    show_text(block.text)


def show_said(turns: list[Block]) -> None:
    """What people were told, and where they can be reached."""
    if turns:
        show(("Said to people, who may need to be told:", "yellow"))
    for turn in turns:
        where = f"{turn.thread}, namespace {turn.namespace}" if turn.namespace else str(turn.thread)
        show(
            (f"  block {turn.id}  {when(turn.at)}  ", "dim"),
            (f"in {one_line(where, 1000)}", "bold"),
            f"  {one_line(turn.speaker)}: {one_line(turn.text, 80)}",
        )


def show_hits(hits: Hits[Any], explain: bool, as_json: bool) -> None:
    if hits.pending:
        note(f"Not yet embedded, and so found by keywords only: {counted(hits.pending, 'text')}.")
    if as_json:
        show_json(Found(hits, hits.pending))
        return
    for hit in hits:
        item = hit.item
        name = str(item.id) if isinstance(item, Memory) else f"{item.id} {item.thread} {item.speaker}"
        name += f" ({item.namespace})" if item.namespace else ""
        title = (f"{hit.score:6.3f}  ", "dim"), (one_line(name, 400), "bold")
        if hit.passage == item.text:
            show(*title, f"  {one_line(item.text)}")
        else:
            place = f"characters {hit.span[0]:,} to {hit.span[1]:,}"
            show(*title, (f"  {one_line(hit.heading, 400) or place}", "dim"))
            show_text(
                "\n[...]\n".join(item.text[start:stop].strip() for start, stop in hit.spans or [hit.span])
            )
        if explain:
            show(("        " + ", ".join(f"{part} {share:+.3f}" for part, share in hit.why.items()), "dim"))
    if not hits:
        note("Nothing matches.")
