"""Printing for people. Whatever a text holds, it reaches the terminal as text and nothing more."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from runtime.documents import document

Part = str | tuple[str, str]
"""A text, or a text and its rich style."""

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

# Controls other than tab and newline, what reorders or breaks lines, and lone surrogates.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PIPED_WIDTH = 200


def harmless(text: str) -> str:
    """The text without EOT characters, and with whatever a terminal would act on spelled out."""
    if text.isprintable():
        return text
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\x04", "").replace("\r\n", "\n"))


def one_line(text: str, width: int = _PIPED_WIDTH) -> str:
    """The harmless start of a text, in at most `width` columns."""
    if len(text) <= width and text.isascii() and text.isprintable():
        return " ".join(text.split())
    start = text.strip()[: width * 8]
    line = " ".join(harmless(start).split())
    if cell_len(line) <= width and len(start) < width * 8:
        return line
    return set_cell_size(line, width - 1).rstrip() + "…"


def when(moment: datetime) -> str:
    """An instant in local time, to the second."""
    try:
        return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}"
    except (OverflowError, ValueError):
        return moment.isoformat()


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def styled(*parts: Part) -> Text:
    return Text.assemble(*[(harmless(text), style) for text, style in map(_with_style, parts)])


def show(*parts: Part, end: str = "\n") -> None:
    """Print a result, on stdout."""
    _print(out, parts, end)


def note(*parts: Part, end: str = "\n") -> None:
    """Print a remark, on stderr."""
    _print(err, parts, end)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print one line for each row. The last column is cut to what the terminal has room for."""
    cells = [list(headings), *([str(cell) for cell in row] for row in rows)]
    leading = [[one_line(cell, 400) for cell in row[:-1]] for row in cells]
    widths = [max(map(cell_len, column)) for column in zip(*leading, strict=True)]
    room = max(30, out.width - sum(widths) - 2 * len(widths)) if out.is_terminal else _PIPED_WIDTH
    for number, (first, row) in enumerate(zip(leading, cells, strict=True)):
        line = "  ".join([*map(set_cell_size, first, widths), one_line(row[-1], room)])
        show((line.rstrip(), "" if number else "bold"))


def show_json(value: object, *, indent: int | None = 2) -> None:
    """Print a record as JSON, which keeps every character. Without an indent it takes one line."""
    ascii_only = (sys.stdout.encoding or "").lower() != "utf-8"
    text = json.dumps(document(value), indent=indent, ensure_ascii=ascii_only)
    print(_ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", text), flush=True)


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total) that draws a bar on stderr, if that is a terminal."""
    from rich.progress import Progress

    with Progress(console=err, transient=True, disable=not err.is_terminal, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _print(console: Console, parts: Sequence[Part], end: str) -> None:
    if console.is_terminal:
        console.print(styled(*parts), end=end)
    else:
        plain = "".join([harmless(text) for text, _ in map(_with_style, parts)])
        print(plain, end=end, file=console.file, flush=True)


def _with_style(part: Part) -> tuple[str, str]:
    return (part, "") if isinstance(part, str) else part
